// The pages of a fiber's stack: moving them to the heap, with those of the
// fibers nested in it, and measuring them.

#include "runtime/fiber/fiber_hibernation.h"

#include <atomic>
#include <cstddef>
#include <span>
#include <system_error>

#include "runtime/base/errno_saver.h"
#include "runtime/base/message.h"
#include "runtime/base/system_stack.h"
#include "runtime/stack/pages.h"
#include "weft/arch/attributes.h"
#include "weft/fiber.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {
namespace {

const std::byte* LowestLiveByte(const void* frame) {
  return static_cast<const std::byte*>(frame) - kLiveBytesBelowFrame;
}

// Where `fiber`, which is suspended at `frame`, stopped on its own stack. One
// that waits for a nested fiber did so at that one's resumer frame.
void* OwnFrame(const FiberRecord& fiber, void* frame) {
  for (auto* inner = fiber.innermost; inner != &fiber; inner = inner->parent) {
    frame = inner->resumer.frame;
  }
  return frame;
}

// One that cannot hibernate stays as it is.
void HibernateNested(const FiberRecord& fiber, void* frame) {
  for (auto* inner = fiber.innermost; inner != &fiber; inner = inner->parent) {
    HibernateStack(StackOf(*inner), LowestLiveByte(frame));
    frame = inner->resumer.frame;
  }
}

}  // namespace

std::error_code Hibernate(std::span<FiberRecord* const> fibers) noexcept {
  struct {
    FiberRecord* fiber;
    void* frame;
  } claimed[kHibernationBatch];
  StackRecord* stacks[kHibernationBatch];
  std::size_t count = 0;
  std::error_code first_error;
  for (FiberRecord* fiber : fibers) {
    StackRecord& stack = StackOf(*fiber);
    if (fiber->progress == Progress::kDone || stack.hibernation) continue;
    void* frame = WEFT_ATOMIC_EXCHANGE(&fiber->frame, nullptr, ACQUIRE);
    if (!frame) DieAbout(*fiber, "was told to hibernate while it is running");
    if (const std::error_code error =
            CopyStackToHeap(stack, LowestLiveByte(OwnFrame(*fiber, frame)))) {
      WEFT_ATOMIC_STORE(&fiber->frame, frame, RELEASE);
      if (!first_error) first_error = error;
      continue;
    }
    claimed[count] = {fiber, frame};
    stacks[count++] = &stack;
  }

  const std::error_code error = SealStacks({stacks, count});
  for (const auto& [fiber, frame] : std::span(claimed, count)) {
    if (StackOf(*fiber).hibernation) {
      HibernateNested(*fiber, frame);
      WEFT_ATOMIC_STORE(&fiber->hibernation, frame, RELEASE);
    } else {
      WEFT_ATOMIC_STORE(&fiber->frame, frame, RELEASE);
    }
  }
  return first_error ? first_error : error;
}

void MeasureStack(FiberRecord& fiber) noexcept {
  if (StateOf(fiber) != FiberState::kFresh) {
    DieAbout(fiber,
             "can start measuring its stack only before its first Resume");
  }
  // Under a sanitizer, a fiber on too little memory starts on a substitute.
  StackRecord& stack = StackOf(fiber);
  const bool is_on_stack = Holds({stack.limit, stack.top}, fiber.frame);
  StartHighWater(stack,
                 is_on_stack ? LowestLiveByte(fiber.frame) : stack.limit);
}

std::size_t HighWater(FiberRecord& fiber) noexcept {
  static constinit std::atomic<bool> has_warned = false;
  const HighWaterMark mark = HighWater(StackOf(fiber));
  if (mark.may_be_too_high && !has_warned.exchange(true)) {
    const ErrnoSaver errno_saver;
    Message()
        .FiberName(fiber.name.view())
        .Text(
            " has no exact high-water mark, only an upper bound: call "
            "MeasureStack or weft_fiber_measure_stack before a fiber starts")
        .Print();
  }
  return mark.bytes;
}

void* Wake(FiberRecord& fiber, std::error_code& error) noexcept {
  void* frame = WEFT_ATOMIC_EXCHANGE(&fiber.hibernation, nullptr, ACQUIRE);
  if (!frame) return nullptr;
  for (FiberRecord* inner = fiber.innermost;; inner = inner->parent) {
    error = WakeStack(StackOf(*inner));
    if (error) {
      WEFT_ATOMIC_STORE(&fiber.hibernation, frame, RELEASE);
      return nullptr;
    }
    if (inner == &fiber) return frame;
  }
}

}  // namespace weft::internal
