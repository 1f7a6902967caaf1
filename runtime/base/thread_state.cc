#include "weft/internal/thread_state.h"

#include "weft/arch/arch.h"

namespace weft::internal {

WEFT_OPAQUE ThreadState* BeginThread() noexcept {
  static constexpr ExceptionGlobals kNeverEmpty = {nullptr, 1};
  // No destructor, so that the destructors of other thread-locals may switch.
  static constinit thread_local ThreadState thread = {};
  thread.watched = &kNeverEmpty;
  thread.exceptions = nullptr;
  arch::SetThreadWord(&thread);
  return &thread;
}

}  // namespace weft::internal
