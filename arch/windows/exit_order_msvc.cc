#include "arch/windows/exit_order.h"

namespace weft::arch::internal {

// The system frees them after the last of the thread's callbacks.
bool CallBeforeThreadLocalsAreFreed(void (*)()) noexcept { return true; }

}  // namespace weft::arch::internal
