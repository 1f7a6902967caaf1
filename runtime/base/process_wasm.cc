#include "runtime/base/process.h"

namespace weft::internal::os {

// By default Emscripten runs no destructors at exit.
bool IsExiting() noexcept { return false; }

bool SetCancellable(bool /*enabled*/) noexcept { return false; }

void AroundFork(void (*)(), void (*)(), void (*)()) noexcept {}

}  // namespace weft::internal::os
