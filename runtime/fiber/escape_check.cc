// Notices code that has left a fiber without suspending or ending it. Neither
// longjmp nor a Context switch tells this layer, so the next call that depends
// on the running fiber looks at which stack it is called on.
//
// A fiber may well run on other stacks than its own, through contexts and
// CallOnStack. It never runs on the stack of a resumer that waits for it.

#include <cstddef>
#include <span>

#include "runtime/base/system_stack.h"
#include "runtime/stack/lookup.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {
namespace {

using Bytes = std::span<const std::byte>;

Bytes OwnStack(FiberRecord& fiber) {
  if (fiber.kind != FiberKind::kThread) {
    return {StackOf(fiber).limit, StackOf(fiber).top};
  }
  return TrustedSystemStack();
}

// The stack around `here`, if the resumer of `fiber` waits on it. Else empty.
Bytes ResumersStackAt(const FiberRecord& fiber, const std::byte* here) {
  Bytes stack = OwnStack(*fiber.parent);
  const auto* frame = static_cast<const std::byte*>(fiber.resumer.frame);
  if (!Holds(stack, here) && !Holds(stack, frame)) {
    // The resumer is a Context, or inside CallOnStack.
    if (const StackRecord* record = FindPooledStack(frame)) {
      stack = {record->limit, record->top};
    }
  }
  return Holds(stack, here) ? stack : Bytes();
}

// `here` is where code runs that is taken to be inside `innermost`.
void RequireInside(FiberRecord& innermost, const std::byte* here) {
  if (Holds(OwnStack(innermost), here)) return;
  // No frame means that a signal handler has interrupted a switch.
  for (FiberRecord* fiber = &innermost;
       fiber->kind != FiberKind::kThread && fiber->resumer.frame;
       fiber = fiber->parent) {
    const Bytes stack = ResumersStackAt(*fiber, here);
    // A local array of the resumer may serve as a Stack or a signal stack.
    if (!stack.empty() && !IsOnStackWithin(stack, here) &&
        AlternateStackInUse().empty()) {
      DieAbout(*fiber,
               "was left by longjmp or by a Context switch, but must suspend "
               "or end instead");
    }
  }
}

}  // namespace

void RequireCallerOnRunningFiber() noexcept {
  FiberRecord* fiber = RunningSlot();
  // Guest fibers and their host calls may use any stack, the thread's too.
  if (!fiber || Thread().attachment) return;
  RequireInside(*fiber, static_cast<std::byte*>(WEFT_FRAME_ADDRESS()));
  // The caller may be about to suspend the fiber around a generator.
  for (; fiber->kind == FiberKind::kCoroutine && fiber->resumer.frame;
       fiber = fiber->parent) {
    RequireInside(*fiber->parent,
                  static_cast<std::byte*>(fiber->resumer.frame));
  }
}

}  // namespace weft::internal
