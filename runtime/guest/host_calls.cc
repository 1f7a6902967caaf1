// Calls from a guest's stack to a host stack and back. They are switches, since
// only a switch tells exactly how much of the stack it leaves is in use. They
// share floating-point control, as calls do.
//
// A guest may leave such a call by longjmp or by its own unwinder, which Weft
// does not see. The call's stack is then taken back by the next host call that
// can tell, or with the fiber's frames.

#include "runtime/guest/host_calls.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/base/system_stack.h"
#include "runtime/guest/faults.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "runtime/guest/signal_stack.h"
#include "runtime/guest/stack_lookup.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"

namespace weft::guest {
namespace internal {
namespace {

using enum HostCallPhase;
using Marker = const HostStack* volatile;

// A signal handler that finds this set leaves the list and the spare alone.
WEFT_ALWAYS_INLINE void SetEditing(GuestThread& thread, bool editing) {
  SignalFence();
  thread.editing_host_calls = editing;
  SignalFence();
}

// Whether code at `position`, on the guest's `stack`, can only be there because
// it has jumped out of `call`. The stack is empty if its bounds are unknown.
bool WasJumpedOutOf(const HostStack& call, std::span<std::byte> stack,
                    const volatile void* position) {
  // A sanitizer still takes the thread to be in the call, so it must stay.
  if (call.to_host.annotation || call.phase == kChangingStacks) return false;
  if (!Contains(stack, call.marker)) return call.marker == position;
  // A callback runs below the marker, and leaves it intact.
  return call.phase == kOnHostStack ||
         ToAddress(call.marker) <= ToAddress(position) || *call.marker != &call;
}

void ReclaimJumpedOutOf(GuestThread& thread, const Marker* position) {
  if (!HostCallsOf(thread)) return;
  const void* const here = const_cast<const HostStack**>(position);
  std::span<std::byte> stack = GuestStackAt(thread, here);
  if (stack.empty()) stack = StackBelowRunAt(thread, here);
  for (HostStack** link = &HostCallsOf(thread); *link;) {
    if (WasJumpedOutOf(**link, stack, position)) {
      ReleaseHostStack(*std::exchange(*link, (*link)->earlier));
    } else {
      link = &(*link)->earlier;
    }
  }
}

// Needs room.
bool EnsureSpare(GuestThread& thread) {
  HostStack*& spare = thread.spare_host_stack;
  if (IsLargeEnough(spare)) return true;
  if (spare) ReleaseHostStack(*spare);
  spare = AcquireHostStack();
  return spare != nullptr;
}

WEFT_ALWAYS_INLINE HostStack& BeginCall(GuestThread& thread, HostStack*& calls,
                                        const Marker* marker) {
  HostStack& stack = *std::exchange(thread.spare_host_stack, nullptr);
  stack.phase = kChangingStacks;
  stack.marker = marker;
  stack.earlier = calls;
  SignalFence();
  calls = &stack;
  return stack;
}

WEFT_NOINLINE void EndCall(HostStack*& calls, HostStack& stack) {
  GuestThread& thread = *ThreadForQueries();  // Perhaps another one by now.
  SetEditing(thread, true);
  HostStack** link = &calls;
  while (*link != &stack) link = &(*link)->earlier;
  *link = stack.earlier;
  if (!thread.spare_host_stack) [[likely]] {
    thread.spare_host_stack = &stack;
  } else {
    WithRoom([&stack] { return ReleaseHostStack(stack), SCE_OK; });
  }
  SetEditing(thread, false);
}

template <StackCall HostStack::* kCall, HostCallPhase kPhase>
[[noreturn]] void Arrive(void* /*data*/, void* caller, void* argument) {
  HostStack& stack = *static_cast<HostStack*>(argument);
  StackCall& call = stack.*kCall;
  call.link.frame = caller;
  stack.phase = kPhase;
  call.function(call.argument);
  stack.phase = kChangingStacks;
  Leave<arch::Fp::kShared>(Thread(), caller, nullptr);
}

template <StackCall HostStack::* kCall, HostCallPhase kPhase>
WEFT_ALWAYS_INLINE void MakeCall(HostStack& stack,
                                 const arch::StackExtent& extent,
                                 void (*function)(void*), void* argument) {
  StackCall& call = stack.*kCall;
  call.function = function;
  call.argument = argument;
  const ThreadState& state = Thread();
  const auto primed = Prime(state, extent, Arrive<kCall, kPhase>, &stack,
                            arch::kDefaultFpControl, &call.link);
  call.annotation = primed.annotation;
  Switch<arch::Fp::kShared>(state, primed.frame, nullptr);
  weft::internal::Retire(std::exchange(call.annotation, nullptr));
}

WEFT_NOINLINE std::int32_t CallInHandler(GuestThread& thread,
                                         void (*function)(void*),
                                         void* argument) {
  SignalStack& signal = thread.signal_stack;
  if (!signal.stack) {
    HostStack* const stack = AcquireHostStack();
    if (!stack) return SCE_FIBER_ERROR_AGAIN;
    // Another handler may have interrupted this one.
    HostStack* none = nullptr;
    if (!signal.stack.compare_exchange_strong(none, stack)) {
      ReleaseHostStack(*stack);
    }
  }
  CallOnSignalStack(signal, function, argument);
  return SCE_OK;
}

// Readies the spare when the usual path cannot be taken.
WEFT_NOINLINE std::int32_t PrepareCall(GuestThread& thread,
                                       const Marker* marker) {
  return WithRoom([&thread, marker] {
    RestoreAlternateStack(thread.signal_stack);
    ReclaimJumpedOutOf(thread, marker);
    return EnsureSpare(thread) ? SCE_OK : SCE_FIBER_ERROR_AGAIN;
  });
}

enum class Route { kInPlace, kHostStack, kSignalStack };

WEFT_ALWAYS_INLINE Route ChooseRoute(GuestThread* thread, const void* here) {
  if (!thread) return Route::kInPlace;
  if (GuestStackAt(*thread, here).empty()) {
    if (HostCallAt(*thread, here) || IsOnSignalStack(*thread, here) ||
        (!thread->running && thread->declared_stack.empty())) {
      return Route::kInPlace;
    }
    if (!weft::internal::AlternateStackInUse().empty())
      return Route::kSignalStack;
    if (!thread->running) return Route::kInPlace;
  }
  return thread->editing_host_calls ? Route::kSignalStack : Route::kHostStack;
}

WEFT_ALWAYS_INLINE std::int32_t CallOnHost(void (*function)(void*),
                                           void* argument) {
  GuestThread* const thread = ThreadForQueries();
  const Route route = ChooseRoute(thread, WEFT_FRAME_ADDRESS());
  if (route == Route::kInPlace) return function(argument), SCE_OK;
  if (route == Route::kSignalStack) [[unlikely]] {
    return CallInHandler(*thread, function, argument);
  }
  Marker marker = nullptr;
  HostStack*& calls = HostCallsOf(*thread);
  SetEditing(*thread, true);
  if (calls || !IsLargeEnough(thread->spare_host_stack) ||
      thread->signal_stack.is_installed) [[unlikely]] {
    if (const std::int32_t error = PrepareCall(*thread, &marker)) {
      SetEditing(*thread, false);
      return error;
    }
  }
  HostStack& stack = BeginCall(*thread, calls, &marker);
  marker = &stack;
  SetEditing(*thread, false);
  MakeCall<&HostStack::to_host, kOnHostStack>(stack, stack.memory.extent,
                                              function, argument);
  EndCall(calls, stack);
  return SCE_OK;
}

}  // namespace

void* DivertToHostStack(GuestThread& thread, void* caller, arch::Entry entry,
                        void* argument) {
  SetEditing(thread, true);
  HostStack* const stack =
      EnsureSpare(thread) ? &BeginCall(thread, HostCallsOf(thread), nullptr)
                          : nullptr;
  SetEditing(thread, false);
  if (!stack) return nullptr;
  StackCall& call = stack->to_host;
  const auto primed = Prime(Thread(), stack->memory.extent, entry, argument,
                            arch::kDefaultFpControl, &call.link);
  call.link.frame = caller;
  call.annotation = primed.annotation;
  stack->phase = kOnHostStack;  // With no marker it never counts as left.
  return primed.frame;
}

bool IsInHostCall(const Record& fiber) {
  const void* const frame = FrameOf(StateOf(fiber));
  const std::span<std::byte> context = ContextOf(fiber);
  for (const HostStack* call = NativeDetailsOf(fiber).host_calls; call;
       call = call->earlier) {
    if (!Contains(context, frame) || !WasJumpedOutOf(*call, context, frame)) {
      return true;
    }
  }
  return false;
}

void CallOnHostStackOrDie(void (*function)(void*), void* argument) {
  if (CallOnHost(function, argument) != SCE_OK) DieOfNoHostStack();
}

void CallOnGuestStack(void (*function)(void*), void* argument) {
  GuestThread* const thread = Locals().thread;
  HostStack* const stack =
      thread ? HostCallAt(*thread, WEFT_FRAME_ADDRESS()) : nullptr;
  if (!stack || stack->phase == kChangingStacks) return function(argument);
  stack->phase = kChangingStacks;
  void* const caller = stack->to_host.link.frame;
  const std::span<std::byte> context =
      thread->running ? ContextOf(*thread->running) : std::span<std::byte>();
  const arch::StackExtent extent =
      Contains(context, caller)
          ? arch::StackExtent{context.data(), context.data(), FreeBelow(caller)}
          : ExtentBelow(caller, thread->declared_stack);
  MakeCall<&HostStack::to_guest, kInCallback>(*stack, extent, function,
                                              argument);
  if (extent.parent) NoteGrowthBelow(caller);
  stack->phase = kOnHostStack;
}

}  // namespace internal

std::int32_t TryCallOnHostStack(void (*function)(void*), void* argument) {
  return internal::CallOnHost(function, argument);
}

}  // namespace weft::guest
