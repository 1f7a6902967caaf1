// Parking for a plain thread.

#ifndef WEFT_RUNTIME_SCHED_PARK_THREAD_H_
#define WEFT_RUNTIME_SCHED_PARK_THREAD_H_

#include "runtime/sched/clock.h"
#include "weft/internal/parking.h"

namespace weft::internal {

// Returns after Unpark, or once it has claimed the waiter at the deadline.
void ParkThread(Waiter& waiter, Clock::time_point deadline) noexcept;
void UnparkThread(Waiter& waiter) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_PARK_THREAD_H_
