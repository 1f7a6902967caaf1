#include "runtime/io/owned_wait.h"

#include <algorithm>

#include "runtime/io/epoll/epoll_poller.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"

namespace weft::internal {

bool OwnedWait::Enlist(Waiter& waiter,
                       Clock::time_point& look_again_at) noexcept {
  using Enlisted = OwnedDescriptor::Enlisted;
  OwnedDescriptor& record = OwnedDescriptor::Of(id_);
  poller_ = waiter.task ? EpollPoller::OpenForTask() : nullptr;
  if (poller_ && !record.IsWatchedBy(poller_->id(), direction_)) {
    // Without the use, the number might be somebody else's by now.
    const OwnedDescriptor::Use use(id_);
    if (!use) return false;
    poller_->watches().Forget(id_.number);
  }
  // A thread may be cancelled as it wakes, which would lose the bytes.
  const IoTransfer* transfer = waiter.task ? transfer_ : nullptr;
  const Enlisted enlisted =
      record.Enlist(id_, direction_, entry_.emplace(waiter, transfer),
                    poller_ ? poller_->id() : EpollId());
  if (enlisted == Enlisted::kNo) return false;
  if (enlisted == Enlisted::kWatched) [[likely]] {
    poller_->CountWait(1);
    poller_->batch().ExpectOneLess();
    return true;
  }
  poller_ = nullptr;
  // A thread in poll keeps the file open, so Close has to wait for it. If it is
  // too late for that, Close has already claimed the waiter.
  const bool polls = !waiter.task && !waiter.callback && use_.emplace(id_);
  if (!self_poll_) self_poll_.emplace();
  look_again_at =
      self_poll_->Begin(waiter, polls ? id_.number : -1, direction_);
  return true;
}

bool OwnedWait::Leave(Waiter& waiter) noexcept {
  const bool woken = waiter.winner == &*entry_;
  if (!woken) OwnedDescriptor::Of(id_).Leave(direction_, *entry_);
  if (poller_) [[likely]] {
    poller_->CountWait(-1);
    return woken;
  }
  use_.reset();
  return self_poll_->End() || woken;
}

WaitStatus OwnedWait::Wait(const WaitLimit& limit) {
  return AsCancellationPoint([&] {
    Waiter waiter(&limit);
    if (ClaimIfLate(waiter)) return GiveWay(), waiter.status();
    Clock::time_point look_again_at = kNever;
    if (!Enlist(waiter, look_again_at)) return WaitStatus::kOk;
    const ScopeExit leave([&] { Leave(waiter); });
    const char* what = direction_ == kReading ? "a socket to be readable"
                                              : "a socket to be writable";
    const Clock::time_point end = std::min(limit.deadline(), look_again_at);
    if (waiter.task && end == kNever && !limit.stop_token().stop_possible()) {
      Perform(BeginPark(waiter, what));
    } else {
      ParkUntil(end, waiter, what);
    }
    const bool early = waiter.status() == WaitStatus::kTimedOut &&
                       look_again_at < limit.deadline();
    return early ? WaitStatus::kOk : waiter.status();
  });
}

long Pause(Clock::duration time, const WaitLimit& limit) {
  return AsCancellationPoint([&] {
    Waiter waiter(&limit);
    if (ClaimIfLate(waiter)) return GiveWay(), ResultOf(waiter.status());
    ParkUntil(std::min(limit.deadline(), Clock::now() + time), waiter,
              "the time for another attempt");
    return ResultOf(limit.Check());
  });
}

}  // namespace weft::internal
