// A task whose worker has nothing else to do may spin on its Waiter before it
// parks. A waker on another thread has just written to that cache line, so this
// spares both the lines of the task's record and of the worker's inbox.

#ifndef WEFT_RUNTIME_SCHED_SPINNING_WAITER_H_
#define WEFT_RUNTIME_SCHED_SPINNING_WAITER_H_

#include <atomic>

#include "weft/internal/waiter.h"

namespace weft::internal {

inline bool IsSpinning(const Waiter& waiter) {
  return waiter.event.load(std::memory_order_acquire) != nullptr;
}

// If this gives false, the waker must queue the task as usual.
inline bool WakeIfSpinning(Waiter& waiter) {
  return IsSpinning(waiter) &&
         waiter.event.exchange(nullptr, std::memory_order_acq_rel) != nullptr;
}

inline void BeginSpinning(Waiter& waiter) {
  waiter.event.store(&waiter, std::memory_order_relaxed);
}

// Gives whether the task has been woken, and need not park.
inline bool EndSpinning(Waiter& waiter) {
  // It races its waker for the same step.
  return !WakeIfSpinning(waiter);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_SPINNING_WAITER_H_
