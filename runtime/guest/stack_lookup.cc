#include "runtime/guest/stack_lookup.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "runtime/base/system_stack.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/signal_stack.h"
#include "runtime/guest/thread_stack.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/attributes.h"
#include "weft/guest.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

bool RunsContextless(const GuestThread& thread) {
  return thread.running && !KeepsFrames(*thread.running);
}

// For a caller that is on no context and no host stack, and so has room.
WEFT_NOINLINE std::span<std::byte> OtherStackAt(const GuestThread& thread,
                                                std::byte* position) {
  if (const auto alternate = weft::internal::AlternateStackInUse();
      !alternate.empty()) {
    return alternate;
  }
  if (!RunsContextless(thread)) {
    // A sanitizer's frames may be on a larger stack that stands in for it.
    return NativeDetailsOf(*thread.running).annotation
               ? ContextOf(*thread.running)
               : std::span<std::byte>();
  }
  if (const auto known = StackBelowRunAt(thread, position); !known.empty()) {
    return known;
  }
  // Nobody has told Weft where this stack ends. Only what is in use is sure.
  std::byte* const top = FreeBelow(thread.run_frame);
  if (FindStackLimit(thread.run_frame, thread.declared_stack) ||
      std::less()(top, position)) {
    return {};
  }
  return {position, top};
}

weft::internal::UpperStack FindGuestStack(const void* position) {
  const GuestLocals& locals = Locals();
  GuestThread* const thread =
      locals.thread ? locals.thread : locals.in_observer;
  if (!thread) return {};
  if (HostStack* const stack = HostCallAt(*thread, position)) {
    return {stack->bounds(), &stack->extension};
  }
  if (IsOnSignalStack(*thread, position)) {
    HostStack* const stack = thread->signal_stack.stack.load();
    return {stack->bounds(), &stack->extension};
  }
  const arch::StackExtent& scratch = thread->scratch.extent;
  if (Contains({scratch.limit, scratch.top}, position)) {
    return {{scratch.limit, scratch.top}, nullptr};
  }
  return {GuestStackAt(*thread, position), nullptr};
}

bool CallWithRoom(void (*function)(void*), void* argument) {
  return TryCallOnHostStack(function, argument) == SCE_OK;
}

}  // namespace

constinit const weft::internal::UpperStacks kGuestStacks = {FindGuestStack,
                                                            CallWithRoom};

std::span<std::byte> StackBelowRunAt(const GuestThread& thread,
                                     const void* position) {
  if (!RunsContextless(thread)) return {};
  std::byte* const limit =
      FindStackLimit(thread.run_frame, thread.declared_stack);
  if (!limit) return {};
  const std::span<std::byte> stack = {limit, FreeBelow(thread.run_frame)};
  return Contains(stack, position) ? stack : std::span<std::byte>();
}

}  // namespace internal

std::span<std::byte> RunningStack() noexcept {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  GuestThread* const thread = ThreadForQueries();
  if (!thread) return {};
  auto* const here = static_cast<std::byte*>(WEFT_FRAME_ADDRESS());
  if (const HostStack* const stack = HostCallAt(*thread, here)) {
    return stack->bounds();
  }
  if (IsOnSignalStack(*thread, here)) {
    return thread->signal_stack.stack.load()->bounds();
  }
  if (!RunsContextless(*thread)) {
    const std::span<std::byte> stack = GuestStackAt(*thread, here);
    if (!stack.empty() || !thread->running) return stack;
  }
  return OtherStackAt(*thread, here);
}

std::int32_t SetThreadStack(std::span<std::byte> stack) noexcept {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  if (Locals().in_observer) return SCE_FIBER_ERROR_PERMISSION;
  GuestThread* const thread =
      Locals().thread ? Locals().thread : CreateGuestThread();
  if (!thread) return SCE_FIBER_ERROR_AGAIN;
  if (thread->running) return SCE_FIBER_ERROR_PERMISSION;
  thread->declared_stack = stack;
  Thread().latest_bounds.valid_bytes = 0;  // It may lie inside that stack.
  return SCE_OK;
}

}  // namespace weft::guest
