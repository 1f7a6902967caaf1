// Where workers get the time and sleep. Tests put a virtual clock here.

#ifndef WEFT_RUNTIME_SCHED_TIME_SOURCE_H_
#define WEFT_RUNTIME_SCHED_TIME_SOURCE_H_

#include <memory>

#include "runtime/wait/clock.h"
#include "runtime/wait/wake_event.h"

namespace weft::internal {

class TimeSource {
 public:
  static TimeSource& Real() {
    static constinit TimeSource real;
    return real;
  }

  virtual Clock::time_point Now() noexcept { return Clock::now(); }
  virtual std::unique_ptr<WakeEvent> NewEvent() {
    return std::make_unique<ConditionEvent>();
  }

 protected:
  ~TimeSource() = default;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TIME_SOURCE_H_
