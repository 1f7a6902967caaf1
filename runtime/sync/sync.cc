#include "weft/sync.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/scope_exit.h"
#include "runtime/wait/wait.h"
#include "weft/internal/fatal.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft {
namespace {

using internal::Clock;

// A waiter that was woken this often in vain is handed the mutex.
constexpr int kMostFailedWakeUps = 8;

// How long a waiter sleeps before it first tries the mutex without being woken.
constexpr std::chrono::milliseconds kFirstRetry{1};

constexpr char kWhat[] = "a mutex";

}  // namespace

struct Mutex::Contender : internal::ListWaiter {
  using ListWaiter::ListWaiter;
  // If false, being woken only means that it should try again.
  bool owns_on_return = false;
};

// Unlocking clears kMustWake, so that a busy owner stays on the fast path. The
// waiter that it wakes sets the flag again, whether it wins or loses.
bool Mutex::TakeOrAskToBeWoken() noexcept {
  return (state_.exchange(kHeld | kMustWake) & kHeld) == 0;
}

// Gives whether a waiter ahead of the caller may be kept from running while the
// caller could run. Only a task that is pinned to a worker can be, so this also
// records the worker of such a caller.
bool Mutex::MayQueueBehindOtherWorker() noexcept {
  const internal::WorkerBase* worker = internal::WorkerOfTask();
  if (worker && worker->current->migratable) worker = nullptr;
  if (worker && waiters_worker_ != worker) {
    waiters_worker_ = waiters_worker_ ? static_cast<const void*>(this) : worker;
  }
  return waiters_worker_ && waiters_worker_ != worker;
}

WaitStatus Mutex::Contend(const WaitLimit* limit) noexcept {
  for (int losses = 0;; ++losses) {
    std::unique_lock guard(lock_);
    if (TakeOrAskToBeWoken()) {
      if (waiters_.empty()) state_.store(kHeld, std::memory_order_relaxed);
      return WaitStatus::kOk;
    }
    const bool may_retry = MayQueueBehindOtherWorker();
    const WaitLimit endless;  // Only a waiter with a limit may have a timer.
    Contender waiter(may_retry && !limit ? &endless : limit);
    const bool retries = !ClaimIfLate(waiter) && may_retry;
    waiter.owns_on_return = losses >= kMostFailedWakeUps;
    losses > 0 ? waiters_.PushFront(waiter) : waiters_.PushBack(waiter);
    guard.unlock();

    WaitStatus status = WaitStatus::kOk;
    if (retries) {
      status = ParkAndRetry(waiter);
    } else if (limit) {
      status = ParkWithLimit(waiter, kWhat, waiters_, lock_);
    } else {
      Perform(BeginPark(waiter, kWhat));
    }
    if (status == WaitStatus::kTimedOut && try_lock()) return WaitStatus::kOk;
    if (status != WaitStatus::kOk || waiter.owns_on_return) return status;
  }
}

// Parks, but wakes at growing intervals to take the mutex if it is free. The
// waiter that the last unlock woke may be stuck behind a busy task, and the
// mutex would stay idle meanwhile. The caller keeps its place in the list.
WaitStatus Mutex::ParkAndRetry(Contender& waiter) noexcept {
  const internal::NoCancelScope no_cancel(!waiter.task);
  // Reading the clock would cost as much as the rest of a short wait.
  const Clock::time_point start =
      waiter.task ? waiter.worker->recent_time : Clock::now();
  for (Clock::duration delay = kFirstRetry;; delay *= 2) {
    ParkUntil(std::min(waiter.limit->deadline(), start + delay), waiter, kWhat);
    if (waiter.status() == WaitStatus::kOk) return WaitStatus::kOk;
    const std::lock_guard guard(lock_);
    const WaitStatus status = waiter.limit->Check();
    if (status != WaitStatus::kOk || TakeOrAskToBeWoken()) {
      waiters_.Leave(waiter);
      waiter.owns_on_return = true;
      return status;
    }
    if (!waiter.previous) {
      waiters_.Leave(waiter);
      waiters_.PushFront(waiter);
    }
    waiter.worker = internal::CurrentWorker();  // It may have changed threads.
    waiter.event = nullptr;
    waiter.verdict = Contender::kUnclaimed;
  }
}

void Mutex::UnlockAndWake() noexcept {
  if ((state_.load(std::memory_order_relaxed) & kHeld) == 0) {
    internal::Die("a Mutex was unlocked that is not locked");
  }
  lock_.lock();
  auto* waiter = static_cast<Contender*>(waiters_.ClaimOne());
  if (!waiter || !waiter->owns_on_return) {
    state_.store(0, std::memory_order_release);
  }
  lock_.unlock();
  if (waiter) Unpark(*waiter);
}

struct ConditionVariable::Sleeper : internal::ListWaiter {
  using ListWaiter::ListWaiter;

  // The sleeper is in the list before it calls the user's unlock(), which may
  // itself wait. An Unpark at that point would end the wrong wait, so a
  // notification that comes early is only recorded.
  enum class Stage : unsigned { kUnlocking, kNotified, kParking };

  // False if it has been notified already.
  bool BeginParking() {
    worker = internal::CurrentWorker();  // The task may have changed threads.
    return stage.exchange(Stage::kParking) != Stage::kNotified;
  }

  void Notify() {
    if (stage.load() == Stage::kParking ||
        stage.exchange(Stage::kNotified) == Stage::kParking) {
      Unpark(*this);
    }
  }

  std::atomic<Stage> stage = Stage::kUnlocking;
  // NotifyOne has chosen this plain thread, which must pass the notification on
  // if it is cancelled. It leaves the list only then, so that the
  // destructor waits for it.
  bool chosen = false;
};

WaitStatus ConditionVariable::UnlockAndPark(const AnyLock& lock,
                                            const WaitLimit* limit) {
  return internal::AsCancellationPoint([&] {
    const WaitLimit endless;
    Sleeper sleeper(internal::CancellableLimit(limit, endless));
    {
      const std::lock_guard guard(lock_);
      ClaimIfLate(sleeper);
      waiters_.PushBack(sleeper);
    }
    {
      const internal::NoCancelScope no_cancel(!sleeper.worker);
      lock.unlock(lock.object);
    }
    const auto leave = [&] {
      const std::lock_guard guard(lock_);
      waiters_.Leave(sleeper);
    };
    // As POSIX has it, a cancelled thread consumes no notification, and holds
    // the lock again while it unwinds.
    internal::ScopeExit on_cancel([&] {
      if (sleeper.chosen) {
        NotifyOne();
        leave();
      }
      lock.lock(lock.object);
    });
    if (sleeper.BeginParking()) {
      Park(sleeper, "a condition variable", [&] {
        if (GaveUp(sleeper)) leave();
      });
    }
    on_cancel.Dismiss();
    if (sleeper.chosen) leave();
    return sleeper.status();
  });
}

void ConditionVariable::NotifyOne() noexcept {
  lock_.lock();
  auto* sleeper = static_cast<Sleeper*>(waiters_.ClaimOne());
  if (sleeper && !sleeper->task) {
    sleeper->chosen = true;
    waiters_.ExpectLeave(*sleeper);
  }
  lock_.unlock();
  if (sleeper) sleeper->Notify();
}

void ConditionVariable::NotifyAll() noexcept {
  lock_.lock();
  internal::Registration* chain = ClaimAll(waiters_);
  lock_.unlock();
  while (chain) {
    static_cast<Sleeper*>(std::exchange(chain, chain->next))->Notify();
  }
}

}  // namespace weft
