#include <pthread.h>

#include "runtime/base/process.h"

namespace weft::internal::os {

void AroundFork(void (*before)(), void (*in_parent)(),
                void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace weft::internal::os
