#include "runtime/base/process.h"

namespace weft::internal::os {

void AroundFork(void (*)(), void (*)(), void (*)()) noexcept {}

}  // namespace weft::internal::os
