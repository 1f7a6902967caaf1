// Where a thread sleeps.

#ifndef WEFT_RUNTIME_SCHED_DOORBELL_H_
#define WEFT_RUNTIME_SCHED_DOORBELL_H_

#include <condition_variable>
#include <mutex>
#include <utility>

#include "runtime/sched/clock.h"

namespace weft::internal {

class Doorbell {
 public:
  virtual ~Doorbell() = default;

  // From any thread. Once the ring is heard, the bell may be destroyed.
  virtual void Ring() noexcept = 0;
  // Whether it rang. It may give false before the deadline.
  virtual bool Wait(Clock::time_point deadline) noexcept = 0;

  void WaitForRing() noexcept {
    while (!Wait(kNever)) {
    }
  }
};

class PlainDoorbell final : public Doorbell {
 public:
  void Ring() noexcept override {
    const std::lock_guard lock(mutex_);
    rang_ = true;
    changed_.notify_one();
  }

  bool Wait(Clock::time_point deadline) noexcept override {
    std::unique_lock lock(mutex_);
    if (!rang_ && deadline == kNever) {
      changed_.wait(lock);
    } else if (!rang_) {
      changed_.wait_until(lock, deadline);
    }
    return std::exchange(rang_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rang_ = false;
};

// A doorbell that also unparks the tasks whose descriptors become ready.
class Poller : public Doorbell {
 public:
  // Does not block, and leaves a ring to be heard by Wait.
  virtual void Poll() noexcept = 0;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_DOORBELL_H_
