#include "weft/inspect.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/stack/lookup.h"
#include "runtime/stack/pages.h"
#include "weft/arch/arch.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

template <typename Visitor>
void ForEachRecord(Visitor visit) {
  ForEachStack(
      kFiberClient,
      [](StackRecord& stack, void* argument) {
        (*static_cast<Visitor*>(argument))(FiberOn(stack));
      },
      &visit);
}

// A frame is published in the record of the fiber that was entered or left,
// which need not be the fiber whose stack it is on.
void FindFrames() {
  ForEachRecord([](FiberRecord& fiber) { fiber.found_frame = nullptr; });
  ForEachRecord([](FiberRecord& fiber) {
    if (fiber.frame) fiber.innermost->found_frame = fiber.frame;
    if (fiber.hibernation) fiber.innermost->found_frame = fiber.hibernation;
    if (fiber.resumer.frame && fiber.parent->kind != FiberKind::kThread) {
      fiber.parent->found_frame = fiber.resumer.frame;
    }
  });
}

// The whole words of `stack` from `lowest` up, or all if more may be in use.
std::span<const std::byte> WordsFrom(const std::byte* lowest,
                                     const StackRecord& stack) {
  if (MayBeInUseBelow(stack, lowest)) {
    lowest = arch::LowestAccessible(stack.extent());
  }
  const auto misalignment = [](const std::byte* address) {
    return reinterpret_cast<std::uintptr_t>(address) % sizeof(void*);
  };
  return {lowest + (sizeof(void*) - misalignment(lowest)) % sizeof(void*),
          stack.top - misalignment(stack.top)};
}

bool IsInSuspendedNest(const FiberRecord& fiber) {
  const FiberRecord* outermost = &fiber;
  while (outermost->resumer.frame) outermost = outermost->parent;
  return outermost != &fiber && outermost->kind != FiberKind::kThread;
}

// `caller_frame` is the lowest live address of whatever called ForEachFiber.
FiberInfo Describe(FiberRecord& fiber, const void* caller_frame) {
  const StackRecord& stack = StackOf(fiber);
  FiberInfo info = {};
  info.name = fiber.name.view();
  info.state = StateOf(fiber);
  if (fiber.waiting_for) info.waiting_for = fiber.waiting_for;
  info.stack = {stack.limit, stack.top};
  info.stack_pointer = fiber.found_frame;
  if (stack.hibernation) {
    info.state = FiberState::kHibernated;  // Also if nested in one that is.
    info.roots = HibernatedBytes(stack);
  } else if (fiber.found_frame) {
    if (IsInSuspendedNest(fiber)) info.state = FiberState::kSuspended;
    // Compilers park pointers in floating-point registers too.
    info.roots = WordsFrom(
        static_cast<std::byte*>(fiber.found_frame) - arch::kBytesBelowFrame,
        stack);
  } else if (info.state == FiberState::kRunning) {
    info.roots = WordsFrom(static_cast<const std::byte*>(caller_frame), stack);
  }
  if (fiber.resumer.frame && fiber.parent->kind == FiberKind::kThread) {
    info.thread_stack_pointer =
        static_cast<std::byte*>(fiber.resumer.frame) - arch::kBytesBelowFrame;
  }
  return info;
}

WEFT_OPAQUE void VisitAll(void (*visit)(FiberRecord&, const FiberInfo&, void*),
                          void* argument) {
  const void* here = WEFT_FRAME_ADDRESS();
  FindFrames();
  ForEachRecord([&](FiberRecord& fiber) {
    visit(fiber, Describe(fiber, here), argument);
  });
}

}  // namespace

WEFT_OPAQUE void ForEachFiber(void (*visit)(FiberRecord&, const FiberInfo&,
                                            void*),
                              void* argument) {
  // The caller's own roots then cover its registers.
  auto visit_all = [&] { VisitAll(visit, argument); };
  arch::CallWithRegistersOnStack(
      [](void* call) { (*static_cast<decltype(visit_all)*>(call))(); },
      &visit_all);
}

}  // namespace weft::internal
