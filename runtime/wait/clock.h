// The scheduler's clock.

#ifndef WEFT_RUNTIME_WAIT_CLOCK_H_
#define WEFT_RUNTIME_WAIT_CLOCK_H_

#include <chrono>

#include "weft/wait_limit.h"

namespace weft::internal {

using Clock = WaitLimit::Clock;
inline constexpr Clock::time_point kNever = WaitLimit::kNever;

// Busy-waits without touching memory that other threads use.
inline void SpinFor(std::chrono::nanoseconds time) {
  const Clock::time_point end = Clock::now() + time;
  while (Clock::now() < end) {
  }
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_CLOCK_H_
