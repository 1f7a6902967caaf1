// Waiting for a descriptor where no worker's epoll instance can. A plain thread
// sleeps in poll. A task has to look again after a pause.

#ifndef WEFT_RUNTIME_IO_SELF_POLL_H_
#define WEFT_RUNTIME_IO_SELF_POLL_H_

#include <atomic>
#include <cstddef>
#include <optional>

#include "runtime/io/pauses.h"
#include "runtime/io/system.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

class SelfPoll {
 public:
  // Gives when the waiter must look again, if nothing has ended its wait.
  Clock::time_point Begin(Waiter& waiter, int descriptor,
                          IoDirection direction) noexcept;
  // Gives whether the descriptor ended the wait.
  bool End() noexcept;

 private:
  // What the thread sleeps on. One serves all the descriptors of a Select.
  class Event final : public WakeEvent {
   public:
    static constexpr std::size_t kMostDescriptors = 63;

    explicit Event(Waiter& waiter) : waiter_(waiter) {}
    bool Add(SelfPoll& entry);
    void Signal() noexcept override;
    bool Wait(Clock::time_point deadline) override;

   private:
    Waiter& waiter_;
    const PrivateDescriptor event_{OpenEvent()};
    std::atomic<bool> signalled_ = false;  // Used if `event_` is missing.
    SelfPoll* first_ = nullptr;
    std::size_t count_ = 0;
  };

  pollfd wanted_ = {};
  SelfPoll* next_ = nullptr;
  bool won_ = false;
  Pauses pauses_ = kReadinessChecks;
  std::optional<Event> event_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_SELF_POLL_H_
