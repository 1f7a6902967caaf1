// Thread exit with POSIX threads, which MinGW and Emscripten have too.

#include <pthread.h>

#include <utility>

#include "runtime/base/modules.h"
#include "runtime/base/process.h"
#include "weft/arch/attributes.h"

namespace weft::internal::os {
namespace {

// A key's destructor, unlike a thread_local's, runs even if it is set from
// another such destructor.
pthread_key_t exit_key;
constinit bool has_exit_key = false;

void RunHooks(void* first) {
  for (auto* hook = static_cast<ThreadExitHook*>(first); hook;) {
    ThreadExitHook* current = std::exchange(hook, hook->next);
    current->run(current);
  }
}

// Done at load time, so that no signal handler waits here for its own thread.
// An earlier static constructor may need the key sooner.
void MakeExitKey() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    has_exit_key = pthread_key_create(&exit_key, RunHooks) == 0;
  });
}
WEFT_RUN_AT_LOAD(MakeExitKey);

// Ending threads, fault handlers and workers call into Weft long after a
// dlclose. This runs at load time, since a later call could wait for the
// dynamic linker's lock while its holder waits for Weft.
void StayLoaded() { PinModule(); }
WEFT_RUN_AT_LOAD(StayLoaded);

}  // namespace

bool AtThreadExit(ThreadExitHook* hook) noexcept {
  MakeExitKey();
  if (!has_exit_key) return false;
  hook->next = static_cast<ThreadExitHook*>(pthread_getspecific(exit_key));
  return pthread_setspecific(exit_key, hook) == 0;
}

}  // namespace weft::internal::os
