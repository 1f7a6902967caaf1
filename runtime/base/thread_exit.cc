// Thread exit with POSIX threads, which MinGW and Emscripten have too.

#include <pthread.h>

#include <utility>

#include "runtime/base/process.h"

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

// Threads that outlive a dlclose must not call into the unloaded code.
__attribute__((destructor)) void DeleteExitKey() {
  if (has_exit_key) pthread_key_delete(exit_key);
}

}  // namespace

bool AtThreadExit(ThreadExitHook* hook) noexcept {
  // Unlike a static's guard, pthread_once survives a fork in mid-call.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    has_exit_key = pthread_key_create(&exit_key, RunHooks) == 0;
  });
  if (!has_exit_key) return false;
  hook->next = static_cast<ThreadExitHook*>(pthread_getspecific(exit_key));
  return pthread_setspecific(exit_key, hook) == 0;
}

}  // namespace weft::internal::os
