// Entering and leaving fibers. A word travels with each switch: null, a pointer
// to a value, or kErrorWord.

#ifndef WEFT_INTERNAL_FIBER_SWITCH_H_
#define WEFT_INTERNAL_FIBER_SWITCH_H_

#include <cstdint>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

// Sent to a fiber, it means that the fiber is being destroyed. Sent to a
// resumer, it means that the body ended with an exception or was abandoned.
inline constexpr std::uintptr_t kErrorWord = 1;

WEFT_ALWAYS_INLINE bool IsErrorWord(const void* word) noexcept {
  return reinterpret_cast<std::uintptr_t>(word) == kErrorWord;
}

// Wakes a hibernated fiber and gives its frame. Any other fiber without a frame
// is running or done, which stops the process.
WEFT_API WEFT_COLD WEFT_RETURNS_NONNULL void* RecoverFrame(FiberRecord& fiber);

// Passes on to the resumer what ended the body of `fiber`.
[[noreturn]] WEFT_API WEFT_COLD void Rethrow(FiberRecord& fiber);

// Unwinds the running fiber, which is being destroyed. It returns only where an
// exception would end the process; the next suspension then comes here again.
WEFT_API WEFT_COLD void Unwind();

// The fiber that this_fiber::Suspend means, unless that is simply the one
// whose stack the caller is on.
WEFT_API WEFT_COLD FiberRecord& SuspendableFiber() noexcept;

WEFT_ALWAYS_INLINE void* PeekFrame(const FiberRecord& fiber) noexcept {
  return WEFT_ATOMIC_LOAD(&fiber.frame, ACQUIRE);
}

// Makes `fiber` the running one. The caller then switches to the fiber's frame,
// publishing its own at `fiber.resumer.frame`.
WEFT_ALWAYS_INLINE void Enter(FiberRecord*& running,
                              FiberRecord& fiber) noexcept {
  fiber.parent = running;
  WEFT_ATOMIC_STORE(&fiber.frame, nullptr, RELAXED);
  running = fiber.innermost;
}

// Records that `fiber` is suspended, with all that is nested in it. The caller
// then switches to the frame that this gives, publishing its own at
// `fiber.frame`.
WEFT_ALWAYS_INLINE void* Exit(FiberRecord*& running,
                              FiberRecord& fiber) noexcept {
  FiberRecord* const innermost = running;
  void* frame = std::exchange(fiber.resumer.frame, nullptr);
  if (!frame) [[unlikely]] {
    DieAbout(fiber, "was resumed by two threads at once");
  }
  fiber.innermost = innermost;
  running = fiber.parent;
  return frame;
}

// Stops the process if the thread's attachment began inside `fiber`, whose
// resumer would otherwise go on under it.
WEFT_API WEFT_COLD void RequireOuterAttachment(
    const FiberRecord& fiber) noexcept;

// Gives the word that comes back, which may be kErrorWord. Here and below, kFp
// is `fiber.fp`.
template <arch::Fp kFp>
WEFT_ALWAYS_INLINE void* SwitchInto(FiberRecord& fiber, void* word) {
  void* frame = PeekFrame(fiber);
  if (!frame) [[unlikely]] {
    frame = RecoverFrame(fiber);
  }
  Enter(AdoptedSlot(), fiber);
  const ThreadState& thread = Thread();
  fiber.attachment = thread.attachment;
  return SwitchAndPublish<kFp>(thread, &fiber.resumer.frame, frame, word).data;
}

// Where kFp is kShared, `fiber` must be the running one.
template <arch::Fp kFp>
WEFT_ALWAYS_INLINE void* SwitchOutOf(FiberRecord*& running, FiberRecord& fiber,
                                     void* word) noexcept {
  const ThreadState& thread = Thread();
  if (thread.attachment) [[unlikely]] {
    RequireOuterAttachment(fiber);
  }
  void* frame = Exit(running, fiber);
  return SwitchAndPublish<kFp>(thread, &fiber.frame, frame, word).data;
}

// SwitchOutOf for a fiber that shares floating-point control, from the fiber
// itself or one nested in it, which may keep control of its own.
WEFT_API void* SwitchOutOfSharing(FiberRecord& fiber, void* word) noexcept;

// As SwitchInto, but kErrorWord becomes an exception.
template <arch::Fp kFp = arch::Fp::kKept>
WEFT_ALWAYS_INLINE void* Resume(FiberRecord& fiber, void* word) {
  word = SwitchInto<kFp>(fiber, word);
  if (IsErrorWord(word)) [[unlikely]] {
    Rethrow(fiber);
  }
  return word;
}

// Takes the word with which a suspended fiber is resumed.
WEFT_ALWAYS_INLINE void* UnwindIfAsked(void* word) {
  if (IsErrorWord(word)) [[unlikely]] {
    Unwind();
    return nullptr;
  }
  return word;
}

WEFT_API WEFT_COLD void RequireAroundCaller(FiberRecord& fiber) noexcept;

// Suspends a coroutine through its handle, which the user may have taken
// anywhere.
template <arch::Fp kFp = arch::Fp::kKept>
WEFT_ALWAYS_INLINE void* SuspendCoroutine(FiberRecord& fiber, void* word) {
  FiberRecord*& running = RunningSlot();
  if (running != &fiber) [[unlikely]] {
    RequireAroundCaller(fiber);
    if constexpr (kFp == arch::Fp::kShared) {
      return UnwindIfAsked(SwitchOutOfSharing(fiber, word));
    }
  }
  return UnwindIfAsked(SwitchOutOf<kFp>(running, fiber, word));
}

// Suspends the fiber that this_fiber means, and gives the word that comes back.
WEFT_ALWAYS_INLINE void* SwitchOutOfThisFiber() noexcept {
  FiberRecord*& running = RunningSlot();
  FiberRecord* fiber = running;
  if (!fiber || fiber->kind != FiberKind::kPlain ||
      !CallerRunsOn(StackOf(*fiber))) [[unlikely]] {
    fiber = &SuspendableFiber();
    if (fiber->fp == arch::Fp::kShared) {
      return SwitchOutOfSharing(*fiber, nullptr);
    }
  }
  return fiber->fp == arch::Fp::kShared
             ? SwitchOutOf<arch::Fp::kShared>(running, *fiber, nullptr)
             : SwitchOutOf<arch::Fp::kKept>(running, *fiber, nullptr);
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FIBER_SWITCH_H_
