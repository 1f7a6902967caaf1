#include <utility>

#include "runtime/context/exception_state.h"
#include "weft/arch/arch.h"
#include "weft/internal/thread_state.h"

// libc++abi exports this function but does not declare it in <cxxabi.h>, and
// libstdc++ declares it const, which lets a result outlive a change of thread.
weft::internal::ExceptionGlobals* CxaGetGlobals() noexcept
    asm(WEFT_SYMBOL("__cxa_get_globals"));

namespace weft::internal {

ExceptionGlobals* FindExceptionGlobals(ThreadState&) noexcept {
  return CxaGetGlobals();
}

ExceptionState ExchangeExceptionState(ThreadState& thread,
                                      const ExceptionState& state) noexcept {
  return {std::exchange(*thread.exceptions, state.globals)};
}

void CallOnStackWhileHandling(const arch::StackExtent& stack,
                              void (*function)(void*),
                              void* argument) noexcept {
  arch::CallOnStack(stack, function, argument);
}

}  // namespace weft::internal
