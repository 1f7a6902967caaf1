// Looks for `exit` among the callers. A flag set by an atexit handler would
// come too late for each static that was constructed after its registration.

#include <cstdint>

#include "runtime/base/exit_address.h"
#include "runtime/base/exit_search.h"
#include "runtime/base/process.h"
#include "runtime/base/unwinder.h"

namespace weft::internal::os {

bool IsExiting() noexcept {
  bool found = false;
  bool reached_bottom = false;
  std::uintptr_t last_stack_pointer = 0;
  WalkStack([&](const CallFrame& frame) {
    found = frame.function() == ExitAddress();
    reached_bottom = !frame.pc();
    if (frame.pc()) last_stack_pointer = frame.sp();
    return !found;
  });
  return found || (!reached_bottom && HasReturnIntoExit(last_stack_pointer));
}

}  // namespace weft::internal::os
