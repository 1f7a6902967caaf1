#include <pthread.h>

#include <cstdint>
#include <cstdlib>

#include "runtime/base/exit_address.h"
#include "runtime/base/process.h"

namespace weft::internal::os {

std::uintptr_t ExitAddress() noexcept {
  return reinterpret_cast<std::uintptr_t>(&std::exit);
}

void AroundFork(void (*before)(), void (*in_parent)(),
                void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace weft::internal::os
