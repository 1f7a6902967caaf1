// Host calls in a signal handler.
//
// A handler on an alternate stack cannot simply move to another stack: the
// system would take the alternate one for free, and put the next signal on top
// of the handler's frames. So each thread has one host stack for handlers, and
// that is the thread's alternate stack for as long as the call takes.

#ifndef WEFT_RUNTIME_GUEST_SIGNAL_STACK_H_
#define WEFT_RUNTIME_GUEST_SIGNAL_STACK_H_

#include <atomic>
#include <cstddef>
#include <span>

#include "runtime/guest/host_stack.h"

namespace weft::guest::internal {

struct SignalStack {
  std::atomic<HostStack*> stack;  // Null until a handler needs it.
  // Whether it stands in for the host's own alternate stack, described below.
  // That outlasts the call if the handler is left by a jump.
  volatile bool is_installed;
  std::span<std::byte> displaced;
  int displaced_flags;
};

// Calls `function` on `signal.stack`, which the caller is not on.
void CallOnSignalStack(SignalStack& signal, void (*function)(void*),
                       void* argument);

// Puts the host's alternate stack back after a jump out of such a call.
void RestoreAlternateStack(SignalStack& signal);

// For the end of the thread, when the host's alternate stack may be gone.
void FreeSignalStack(SignalStack& signal);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_SIGNAL_STACK_H_
