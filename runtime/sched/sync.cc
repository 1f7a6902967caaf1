#include "weft/sync.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>

#include "runtime/sched/clock.h"
#include "runtime/sched/worker.h"
#include "weft/internal/fatal.h"
#include "weft/internal/parking.h"
#include "weft/wait_limit.h"

namespace weft {
namespace {

using internal::Clock;

// A waiter that was woken this often in vain is handed the mutex.
constexpr int kMostLosses = 8;

constexpr std::chrono::milliseconds kFirstLook{1};

constexpr char kWhat[] = "a mutex";

}  // namespace

struct Mutex::Contender : internal::Waiter {
  using Waiter::Waiter;
  // Otherwise it is woken only to try again.
  bool owns_on_return = false;
};

// Unlocking clears kMustWake, so that a busy owner stays on the fast path. The
// waiter that it wakes sets the flag again, whether it wins or loses.
bool Mutex::TakeOrAskToBeWoken() noexcept {
  return (state_.exchange(kHeld | kMustWake) & kHeld) == 0;
}

// Notes the caller's worker, and gives whether the task of another may be ahead
// of it. A migratable task does not care, as a timer would tie it to a worker.
bool Mutex::MayQueueBehindStranger() noexcept {
  const internal::Worker* worker = internal::Worker::OfTask();
  if (worker && waiters_worker_ != worker) {
    waiters_worker_ = waiters_worker_ ? static_cast<const void*>(this) : worker;
  }
  return waiters_worker_ && waiters_worker_ != worker &&
         !(worker && worker->current->migratable);
}

WaitStatus Mutex::Contend(const WaitLimit* limit) noexcept {
  for (int losses = 0;; ++losses) {
    std::unique_lock guard(lock_);
    if (TakeOrAskToBeWoken()) {
      if (waiters_.empty()) state_.store(kHeld, std::memory_order_relaxed);
      return WaitStatus::kOk;
    }
    const bool may_watch = MayQueueBehindStranger();
    const WaitLimit endless;  // Only a waiter with a limit may have a timer.
    Contender waiter(may_watch && !limit ? &endless : limit);
    const bool watchful = !waiter.ClaimIfLate() && may_watch;
    waiter.owns_on_return = losses >= kMostLosses;
    losses > 0 ? waiters_.PushFront(waiter) : waiters_.PushBack(waiter);
    guard.unlock();

    const WaitStatus status =
        watchful ? ParkAndWatch(waiter) : Park(waiter, kWhat, waiters_, lock_);
    if (status == WaitStatus::kTimedOut && try_lock()) return WaitStatus::kOk;
    if (status != WaitStatus::kOk || waiter.owns_on_return) return status;
  }
}

// As Park, but takes the mutex if a look finds it free: the waiter that the
// last unlock woke may be behind a busy task. It stays in the list across the
// looks, which grow rarer.
WaitStatus Mutex::ParkAndWatch(Contender& waiter) noexcept {
  // Reading the clock would cost as much as the rest of a short wait.
  const Clock::time_point start =
      waiter.task ? internal::Worker::Current()->recent_time() : Clock::now();
  for (Clock::duration look = kFirstLook;; look *= 2) {
    ParkUntil(std::min(waiter.limit->deadline(), start + look), waiter, kWhat);
    if (waiter.status() == WaitStatus::kOk) return WaitStatus::kOk;
    const std::lock_guard guard(lock_);
    const WaitStatus status = waiter.limit->Check();
    if (status != WaitStatus::kOk || TakeOrAskToBeWoken()) {
      waiters_.Remove(waiter);
      waiter.owns_on_return = true;
      return status;
    }
    waiter.Rearm();
  }
}

void Mutex::UnlockAndWake() noexcept {
  if ((state_.load(std::memory_order_relaxed) & kHeld) == 0) {
    internal::Die("a Mutex was unlocked that is not locked");
  }
  lock_.lock();
  auto* waiter = static_cast<Contender*>(waiters_.ClaimOne());
  if (!waiter || !waiter->owns_on_return)
    state_.store(0, std::memory_order_release);
  lock_.unlock();
  if (waiter) Unpark(*waiter);
}

void ConditionVariable::Enlist(internal::Waiter& waiter) noexcept {
  const std::lock_guard guard(lock_);
  waiters_.Enlist(waiter);
}

void ConditionVariable::NotifyOne() noexcept {
  lock_.lock();
  internal::Waiter* waiter = waiters_.ClaimOne();
  lock_.unlock();
  if (waiter) Unpark(*waiter);
}

void ConditionVariable::NotifyAll() noexcept {
  lock_.lock();
  internal::Waiter* waiters = waiters_.ClaimAll();
  lock_.unlock();
  UnparkAll(waiters);
}

void WaitGroup::Add(std::ptrdiff_t count) noexcept {
  lock_.lock();
  if (__builtin_add_overflow(count_, count, &count_)) {
    internal::Die("the count of a WaitGroup overflowed");
  }
  if (count_ < 0) internal::Die("the count of a WaitGroup went below zero");
  internal::Waiter* waiters = count_ == 0 ? waiters_.ClaimAll() : nullptr;
  lock_.unlock();
  UnparkAll(waiters);
}

bool WaitGroup::Enlist(internal::Waiter& waiter) noexcept {
  const std::lock_guard guard(lock_);
  if (count_ != 0) waiters_.Enlist(waiter);
  return count_ != 0;
}

}  // namespace weft
