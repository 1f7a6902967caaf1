#include "weft/inspect.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/fiber/local_table.h"
#include "runtime/fiber/stack_extension.h"
#include "runtime/stack/lookup.h"
#include "runtime/stack/pages.h"
#include "weft/arch/arch.h"
#include "weft/fiber_local.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

template <typename Visitor>
void ForEachStackOf(const StackClient& client, Visitor visit) {
  ForEachStack(
      client,
      [](StackRecord& stack, void* argument) {
        (*static_cast<Visitor*>(argument))(stack);
      },
      &visit);
}

template <typename Visitor>
void ForEachRecord(Visitor visit) {
  ForEachStackOf(kFiberClient,
                 [&](StackRecord& stack) { visit(FiberOn(stack)); });
}

template <typename Visitor>
void ForEachThreadRecord(Visitor visit) {
  for (auto* thread = FirstThreadWithLocals(); thread; thread = thread->later) {
    visit(*thread->record);
  }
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
  if (fiber.kind != FiberKind::kC && fiber.waiting_for) {
    info.waiting_for = fiber.waiting_for;
  }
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

void ForEachRootRange(void (*visit)(std::span<const std::byte>, void*),
                      void* argument) {
  const auto give = [&](std::span<const std::byte> range) {
    range = range.first(range.size() - range.size() % sizeof(void*));
    if (!range.empty()) visit(range, argument);
  };
  const auto give_locals = [&](const FiberRecord& fiber) {
    for (const LocalSlot& slot : SlotsOf(fiber)) {
      if (!slot.value) continue;
      give(
          {static_cast<const std::byte*>(slot.value), NodeOf(slot).type->size});
    }
  };
  const auto give_stack = [&](const StackRecord& stack) {
    give(WordsFrom(arch::LowestAccessible(stack.extent()), stack));
  };
  // Inside this call, the caller's registers are on the stack that it runs on.
  auto give_all = [&] {
    const void* here = WEFT_FRAME_ADDRESS();
    FindFrames();
    ForEachRecord([&](FiberRecord& fiber) {
      give(Describe(fiber, here).roots);
      give_locals(fiber);
      if (fiber.kind == FiberKind::kC && fiber.user_data) {
        give(std::as_bytes(std::span(&fiber.user_data, 1)));
      }
    });
    ForEachThreadRecord(give_locals);
    ForEachStackOf(kCallClient, give_stack);
    ForEachStackOf(kExtensionClient, [&](const StackRecord& stack) {
      give_stack(stack);
      give(ExtensionOn(stack).thread_frames);
    });
  };
  arch::CallWithRegistersOnStack(
      [](void* call) { (*static_cast<decltype(give_all)*>(call))(); },
      &give_all);
}

void ForEachLocalValue(std::uint64_t key, void (*visit)(void*, void*),
                       void* argument) {
  const auto give = [&](const FiberRecord& fiber) {
    const LocalSlot* slot = FindLocal(fiber, key);
    if (slot && NodeOf(*slot).is_constructed) visit(slot->value, argument);
  };
  ForEachRecord(give);
  ForEachThreadRecord(give);
}

}  // namespace weft::internal
