#include <dlfcn.h>
#include <pthread.h>

#include <cstdint>
#include <cstdlib>

#include "runtime/base/errno_saver.h"
#include "runtime/base/exit_address.h"
#include "runtime/base/process.h"

namespace weft::internal::os {
namespace {

// In a program that is not position-independent, `&exit` may be a stub. This is
// null in a static program, which has none.
const void* const kExitInLibrary = [] {
  const ErrnoSaver errno_saver;
  const void* address = dlsym(RTLD_NEXT, "exit");
  if (!address) dlerror();  // Clears the error.
  return address;
}();

}  // namespace

std::uintptr_t ExitAddress() noexcept {
  return kExitInLibrary ? reinterpret_cast<std::uintptr_t>(kExitInLibrary)
                        : reinterpret_cast<std::uintptr_t>(&std::exit);
}

bool SetCancellable(bool enabled) noexcept {
  int before = PTHREAD_CANCEL_DISABLE;
  pthread_setcancelstate(
      enabled ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, &before);
  return before == PTHREAD_CANCEL_ENABLE;
}

void AroundFork(void (*before)(), void (*in_parent)(),
                void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace weft::internal::os
