// What a thread sleeps on, until another thread signals it.

#ifndef WEFT_RUNTIME_WAIT_WAKE_EVENT_H_
#define WEFT_RUNTIME_WAIT_WAKE_EVENT_H_

#include <condition_variable>
#include <mutex>
#include <utility>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"

namespace weft::internal {

class WakeEvent {
 public:
  virtual ~WakeEvent() = default;

  // From any thread. The sleeper may destroy the event once it has the signal.
  virtual void Signal() noexcept = 0;
  // Whether it was signalled. It may give false before the deadline. This is a
  // cancellation point.
  virtual bool Wait(Clock::time_point deadline) = 0;

  void WaitForSignal() noexcept {
    const NoCancelScope no_cancel;
    while (!Wait(kNever)) {
    }
  }
};

class ConditionEvent final : public WakeEvent {
 public:
  void Signal() noexcept override {
    const std::lock_guard lock(mutex_);
    signalled_ = true;
    changed_.notify_one();
  }

  bool Wait(Clock::time_point deadline) override {
    std::unique_lock lock(mutex_);
    if (!signalled_ && deadline == kNever) {
      changed_.wait(lock);
    } else if (!signalled_) {
      changed_.wait_until(lock, deadline);
    }
    return std::exchange(signalled_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool signalled_ = false;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_WAKE_EVENT_H_
