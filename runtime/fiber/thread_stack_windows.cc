#include <windows.h>

#include <cstddef>

#include "runtime/fiber/thread_stack.h"

namespace weft::internal {

ThreadStack FindThreadStack() noexcept {
  ULONG_PTR lowest = 0;
  ULONG_PTR highest = 0;
  GetCurrentThreadStackLimits(&lowest, &highest);
  // The system reports an overflow before the end is reached: it keeps the
  // thread's guarantee for the handlers, and a few guard pages.
  constexpr ULONG_PTR kGuardBytes = 32 << 10;
  ULONG guarantee = 0;  // Passing zero only asks.
  SetThreadStackGuarantee(&guarantee);
  lowest += guarantee + kGuardBytes;
  if (lowest >= highest) return {};
  return {{reinterpret_cast<std::byte*>(lowest), highest - lowest},
          !IsThreadAFiber()};
}

}  // namespace weft::internal
