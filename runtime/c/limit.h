// From the limits of the C interface to those of C++, and back to a status.

#ifndef WEFT_RUNTIME_C_LIMIT_H_
#define WEFT_RUNTIME_C_LIMIT_H_

#include <chrono>
#include <cstdint>
#include <stop_token>

#include "weft/c_scheduler.h"
#include "weft/wait_limit.h"
#include "weft/weft.h"

struct weft_stop {
  std::stop_source source;
};

namespace weft::internal {

inline std::stop_token TokenOf(const weft_stop* stop) {
  return stop ? stop->source.get_token() : std::stop_token();
}

inline WaitLimit::Clock::time_point TimeOf(std::int64_t time) {
  if (time == INT64_MAX) return WaitLimit::kNever;
  return WaitLimit::Clock::time_point(
      std::chrono::ceil<WaitLimit::Clock::duration>(
          std::chrono::nanoseconds(time < 0 ? 0 : time)));
}

inline WaitLimit FromC(const weft_limit& limit) {
  return {limit.deadline == 0 ? WaitLimit::kNever : TimeOf(limit.deadline),
          TokenOf(limit.stop)};
}

inline weft_status StatusOf(WaitStatus status) {
  switch (status) {
    case WaitStatus::kOk:
      return WEFT_OK;
    case WaitStatus::kTimedOut:
      return WEFT_ERROR_TIMED_OUT;
    case WaitStatus::kCancelled:
      return WEFT_ERROR_CANCELLED;
    default:
      return WEFT_ERROR_CLOSED;
  }
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_LIMIT_H_
