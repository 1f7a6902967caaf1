// Tells which stack a position is on. Host calls and RunningStack go by the
// caller's stack pointer, and not by what was last entered: a guest may have
// jumped since, or the caller may be a signal handler.

#ifndef WEFT_RUNTIME_GUEST_STACK_LOOKUP_H_
#define WEFT_RUNTIME_GUEST_STACK_LOOKUP_H_

#include <cstddef>
#include <span>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "weft/internal/thread_state.h"

namespace weft::guest::internal {

// Host calls belong to the running fiber, so that they follow it to another
// thread, and otherwise to the thread.
WEFT_ALWAYS_INLINE HostStack*& HostCallsOf(GuestThread& thread) {
  return thread.running ? NativeDetailsOf(*thread.running).host_calls
                        : thread.host_calls;
}

// The stack of the host call that `position` is in, or null.
WEFT_ALWAYS_INLINE HostStack* HostCallAt(GuestThread& thread,
                                         const void* position) {
  HostStack* stack = HostCallsOf(thread);
  while (stack && !Contains(stack->bounds(), position)) stack = stack->earlier;
  return stack;
}

WEFT_ALWAYS_INLINE bool IsOnSignalStack(const GuestThread& thread,
                                        const void* position) {
  const HostStack* const stack = thread.signal_stack.stack.load();
  return stack && Contains(stack->bounds(), position);
}

// The context or the declared stack that holds `position`; else empty.
WEFT_ALWAYS_INLINE std::span<std::byte> GuestStackAt(const GuestThread& thread,
                                                     const void* position) {
  const Record* fiber = thread.running;
  if (!fiber && thread.returning && !IsNotRunning(StateOf(*thread.returning))) {
    fiber = thread.returning;
  }
  if (fiber && Contains(ContextOf(*fiber), position)) return ContextOf(*fiber);
  if (Contains(thread.declared_stack, position)) return thread.declared_stack;
  return {};
}

// The stack below Run that a context-less fiber has, if its end is known and it
// holds `position`; else empty. It needs room.
std::span<std::byte> StackBelowRunAt(const GuestThread& thread,
                                     const void* position);

// Shows StackBounds and EnsureStack the stacks of this layer.
WEFT_LOCAL extern const weft::internal::UpperStacks kGuestStacks;

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_STACK_LOOKUP_H_
