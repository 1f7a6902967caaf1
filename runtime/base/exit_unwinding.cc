// Looks for `exit` among the callers. A flag set by an atexit handler would
// come too late for each static that was constructed after its registration.

#include <unwind.h>

#include <cstdint>

#include "runtime/base/exit_address.h"
#include "runtime/base/exit_search.h"
#include "runtime/base/process.h"

namespace weft::internal::os {

bool IsExiting() noexcept {
  struct Walk {
    bool found = false;
    std::uintptr_t last_stack_pointer = 0;
  } walk;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* argument) {
        auto& [found, last_stack_pointer] = *static_cast<Walk*>(argument);
        found = _Unwind_GetRegionStart(frame) == ExitAddress();
        if (_Unwind_GetIP(frame)) last_stack_pointer = _Unwind_GetCFA(frame);
        return found ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &walk);
  return walk.found || HasReturnIntoExit(walk.last_stack_pointer);
}

}  // namespace weft::internal::os
