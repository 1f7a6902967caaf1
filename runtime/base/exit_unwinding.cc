// Looks for `exit` among the callers. A flag set by an atexit handler would
// come too late for each static that was constructed after its registration.

#include <unwind.h>

#include "runtime/base/exit_address.h"
#include "runtime/base/process.h"

namespace weft::internal::os {

bool IsExiting() noexcept {
  bool found = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* result) {
        if (_Unwind_GetRegionStart(frame) != ExitAddress()) {
          return _URC_NO_REASON;
        }
        *static_cast<bool*>(result) = true;
        return _URC_END_OF_STACK;
      },
      &found);
  return found;
}

}  // namespace weft::internal::os
