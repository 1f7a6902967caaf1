// For systems with no alternate signal stacks, where a handler always runs on
// the stack that it interrupts.

#include <cstddef>
#include <span>

#include "runtime/guest/host_stack.h"
#include "runtime/guest/signal_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {

void CallOnSignalStack(SignalStack& signal, void (*function)(void*),
                       void* argument) {
  arch::CallOnStack(signal.stack.load()->memory.extent, function, argument);
}

void RestoreAlternateStack(SignalStack& /*signal*/) {}

void FreeSignalStack(SignalStack& signal) {
  if (signal.stack) ReleaseHostStack(*signal.stack);
}

}  // namespace weft::guest::internal
