#include "runtime/io/self_poll.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <span>
#include <utility>

#include "runtime/io/pauses.h"
#include "runtime/io/system.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"

namespace weft::internal {

Clock::time_point SelfPoll::Begin(Waiter& waiter, int descriptor,
                                  IoDirection direction) noexcept {
  if (!waiter.task && !waiter.callback) {
    wanted_ = {descriptor, PollEvents(direction), 0};
    if (!ThreadEvent()) ThreadEvent() = &event_.emplace(waiter);
    if (static_cast<Event*>(ThreadEvent())->Add(*this)) return kNever;
  }
  return Clock::now() + pauses_.Take();
}

bool SelfPoll::End() noexcept {
  if (event_) ThreadEvent() = nullptr, event_.reset();
  return std::exchange(won_, false);
}

bool SelfPoll::Event::Add(SelfPoll& entry) {
  if (count_ == kMostDescriptors) return false;
  ++count_;
  entry.next_ = std::exchange(first_, &entry);
  return true;
}

void SelfPoll::Event::Signal() noexcept {
  event_ ? SignalEvent(event_.get()) : signalled_.store(true);
}

bool SelfPoll::Event::Wait(Clock::time_point deadline) {
  std::array<pollfd, kMostDescriptors + 1> entries;
  std::size_t count = 0;
  entries[count++] = {event_.get(), POLLIN, 0};
  for (SelfPoll* entry = first_; entry; entry = entry->next_) {
    entries[count++] = entry->wanted_;
  }
  const Clock::time_point soon = Clock::now() + kReadinessChecks.longest;
  const int result = PollUntil(std::span(entries).first(count),
                               event_ ? deadline : std::min(deadline, soon));
  if (result < 0 && result != -EINTR) {
    // The kernel refuses even to poll. This must not spin.
    PollUntil({}, std::min(deadline, soon));
    entries[0].revents = POLLIN;
  }
  if (event_ ? entries[0].revents != 0 && TakeSignal(event_.get())
             : signalled_.exchange(false)) {
    return true;
  }
  const pollfd* polled = &entries[1];
  for (SelfPoll* entry = first_; entry; entry = entry->next_, ++polled) {
    if (polled->revents == 0) continue;
    // If somebody else has the claim, only their signal is left to wait for.
    first_ = nullptr;
    return entry->won_ = waiter_.Claim(WaitStatus::kOk);
  }
  return false;
}

}  // namespace weft::internal
