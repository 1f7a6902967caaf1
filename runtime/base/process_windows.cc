#include "runtime/base/process.h"

namespace weft::internal::os {

bool SetCancellable(bool /*enabled*/) noexcept { return false; }

void AroundFork(void (*)(), void (*)(), void (*)()) noexcept {}

}  // namespace weft::internal::os
