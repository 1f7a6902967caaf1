#include "weft/internal/thread_state.h"

#include "runtime/context/annotation.h"
#include "weft/arch/arch.h"
#include "weft/internal/stack_record.h"

// libc++abi exports this function but does not declare it in <cxxabi.h>, and
// libstdc++ declares it const, which lets a result outlive a change of thread.
weft::internal::ExceptionGlobals* CxaGetGlobals() noexcept
    asm(WEFT_SYMBOL("__cxa_get_globals"));

namespace weft::internal {

WEFT_OPAQUE ThreadState* PrepareThread() noexcept {
  static constexpr ExceptionGlobals kNeverEmpty = {nullptr, 1};
  // No destructor, so that the destructors of other thread-locals may switch.
  static constinit thread_local ThreadState thread = {};
  thread.exceptions = CxaGetGlobals();
  thread.watched = SwitchesAreAnnotated() ? &kNeverEmpty : thread.exceptions;
  arch::SetThreadWord(&thread);
  PrepareThreadForOverflow();
  return &thread;
}

}  // namespace weft::internal
