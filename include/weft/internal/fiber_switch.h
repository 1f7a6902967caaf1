// Entering and leaving fibers. A word travels with each switch: null, a pointer
// to a value, or the alarm.

#ifndef WEFT_INTERNAL_FIBER_SWITCH_H_
#define WEFT_INTERNAL_FIBER_SWITCH_H_

#include <cstdint>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

// To a fiber: it is being destroyed. To its resumer: the body failed.
inline constexpr std::uintptr_t kAlarm = 1;

WEFT_ALWAYS_INLINE bool IsAlarm(const void* word) noexcept {
  return reinterpret_cast<std::uintptr_t>(word) == kAlarm;
}

// The frame of a fiber that has none at hand. Stops the process if the fiber
// cannot be resumed.
WEFT_API __attribute__((cold, returns_nonnull)) void* RecoverFrame(
    FiberRecord& fiber);

// Passes on to the resumer what ended the body of `fiber`.
[[noreturn]] WEFT_API __attribute__((cold)) void Rethrow(FiberRecord& fiber);

// Answers the alarm in the running fiber. It returns only where an exception
// would end the process; the next suspension then gets the alarm again.
WEFT_API __attribute__((cold)) void Unwind();

// The fiber that this_fiber::Suspend means, when the innermost is not kPlain.
WEFT_API FiberRecord& SuspendableFiber() noexcept;

WEFT_ALWAYS_INLINE void* PeekFrame(const FiberRecord& fiber) noexcept {
  return __atomic_load_n(&fiber.frame, __ATOMIC_ACQUIRE);
}

// The books of a Resume, on a thread that has a Running record. The caller then
// switches to the fiber's frame, publishing its own at `fiber.resumer.frame`.
WEFT_ALWAYS_INLINE void EnterAt(ThreadState& thread,
                                FiberRecord& fiber) noexcept {
  __atomic_store_n(&fiber.frame, nullptr, __ATOMIC_RELAXED);
  fiber.parent = static_cast<FiberRecord*>(thread.fiber);
  thread.fiber = fiber.innermost;
}

// The same for any fiber and thread. Gives the frame.
WEFT_ALWAYS_INLINE void* Enter(ThreadState& thread, FiberRecord& fiber) {
  void* frame = PeekFrame(fiber);
  if (!frame) [[unlikely]] {
    frame = RecoverFrame(fiber);
  }
  Running(thread);
  EnterAt(thread, fiber);
  return frame;
}

// The books of suspending `fiber` with all that is nested in it. The caller
// then switches to the frame that this gives, publishing its own at
// `fiber.frame`.
WEFT_ALWAYS_INLINE void* Exit(ThreadState& thread,
                              FiberRecord& fiber) noexcept {
  void* frame = std::exchange(fiber.resumer.frame, nullptr);
  if (!frame) [[unlikely]] {
    DieAbout(fiber, "was resumed by two threads at once");
  }
  fiber.innermost = static_cast<FiberRecord*>(thread.fiber);
  thread.fiber = fiber.parent;
  return frame;
}

// Gives the word that comes back, which may be the alarm.
WEFT_ALWAYS_INLINE void* SwitchInto(FiberRecord& fiber, void* word) {
  ThreadState& thread = Thread();
  void* frame = Enter(thread, fiber);
  return SwitchAndPublish(thread, &fiber.resumer.frame, frame, word).data;
}

WEFT_ALWAYS_INLINE void* SwitchOutOf(ThreadState& thread, FiberRecord& fiber,
                                     void* word) noexcept {
  void* frame = Exit(thread, fiber);
  return SwitchAndPublish(thread, &fiber.frame, frame, word).data;
}

// As those, but they act on an alarm and never give it.
WEFT_ALWAYS_INLINE void* Resume(FiberRecord& fiber, void* word) {
  word = SwitchInto(fiber, word);
  if (IsAlarm(word)) [[unlikely]] {
    Rethrow(fiber);
  }
  return word;
}

WEFT_ALWAYS_INLINE void* Suspend(ThreadState& thread, FiberRecord& fiber,
                                 void* word) {
  word = SwitchOutOf(thread, fiber, word);
  if (IsAlarm(word)) [[unlikely]] {
    Unwind();
    return nullptr;
  }
  return word;
}

WEFT_API __attribute__((cold)) void RequireAroundCaller(
    FiberRecord& fiber) noexcept;

// Suspends a coroutine through its handle, which the user may have taken
// anywhere.
WEFT_ALWAYS_INLINE void* SuspendCoroutine(FiberRecord& fiber, void* word) {
  ThreadState& thread = Thread();
  if (thread.fiber != &fiber) [[unlikely]] {
    RequireAroundCaller(fiber);
  }
  return Suspend(thread, fiber, word);
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FIBER_SWITCH_H_
