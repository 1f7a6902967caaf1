// How runtime/io joins a worker's loop.

#ifndef WEFT_RUNTIME_SCHED_POLLER_H_
#define WEFT_RUNTIME_SCHED_POLLER_H_

#include "runtime/wait/clock.h"
#include "runtime/wait/wake_event.h"

namespace weft::internal {

// An event whose Wait also unparks the tasks whose descriptors become ready.
class Poller : public WakeEvent {
 public:
  // Unparks them without blocking. A signal is kept for the next Wait.
  virtual void Poll(Clock::time_point now) noexcept = 0;
  // The same, by an idle worker while the owner runs a long task. The owner may
  // call Poll or Wait at any moment.
  virtual void PollForBusyOwner(Clock::time_point now) noexcept = 0;
  // Whether Wait or Poll has found a ready descriptor since the last call.
  virtual bool TakeActivity() noexcept = 0;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_POLLER_H_
