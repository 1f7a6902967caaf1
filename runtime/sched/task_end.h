// The parts of TaskState that a worker runs inline as a task ends.

#ifndef WEFT_RUNTIME_SCHED_TASK_END_H_
#define WEFT_RUNTIME_SCHED_TASK_END_H_

#include <atomic>

#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

// Gives the other flags.
WEFT_ALWAYS_INLINE unsigned TaskState::Lock() noexcept {
  unsigned flags = flags_.load(std::memory_order_relaxed) & ~kLocked;
  return flags_.compare_exchange_strong(flags, flags | kLocked,
                                        std::memory_order_acquire)
             ? flags
             : LockSlowly();
}

// Stores `flags`, and gives whether nobody has a share in the record any more.
// The caller must then free it, and otherwise touch it only with a share.
WEFT_ALWAYS_INLINE bool TaskState::Unlock(unsigned flags) noexcept {
  flags = waiters_.unused() ? flags & ~kHasWaiters : flags | kHasWaiters;
  flags_.store(flags, std::memory_order_release);
  return flags == (kDone | kDetached);
}

WEFT_ALWAYS_INLINE bool TaskState::Finish() noexcept {
  // Without waiters there is no need for the lock, and without a handle none
  // can arrive.
  unsigned flags = Flags();
  if (flags == 0 && flags_.compare_exchange_strong(flags, kDone)) return false;
  if (flags == kDetached) return true;
  flags = Lock();
  Registration* waiters = ClaimAll(waiters_);
  const bool last = Unlock(flags | kDone);
  UnparkAll(waiters);
  return last;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TASK_END_H_
