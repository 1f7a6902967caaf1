#include "weft/sync.h"

#include <atomic>
#include <cstddef>
#include <mutex>

#include "weft/internal/fatal.h"
#include "weft/internal/parking.h"
#include "weft/wait_limit.h"

namespace weft {
namespace {

// A waiter that was woken this often in vain is handed the mutex.
constexpr int kMostLosses = 8;

struct MutexWaiter : internal::Waiter {
  using Waiter::Waiter;
  bool inherits = false;
};

}  // namespace

// Unlocking clears kMustWake, so that a busy owner stays on the fast path. The
// waiter that it wakes sets the flag again, whether it wins or loses.
WaitStatus Mutex::Contend(const WaitLimit* limit) noexcept {
  for (int losses = 0;; ++losses) {
    MutexWaiter waiter(limit);
    waiter.inherits = losses >= kMostLosses;
    {
      const std::lock_guard guard(lock_);
      if ((state_.exchange(kHeld | kMustWake) & kHeld) == 0) {
        if (waiters_.empty()) state_.store(kHeld, std::memory_order_relaxed);
        return WaitStatus::kOk;
      }
      losses > 0 ? waiters_.PushFront(waiter) : waiters_.PushBack(waiter);
    }
    const WaitStatus status = Park(waiter, "a mutex", waiters_, lock_);
    // The waiter that the last unlock woke may still be behind a busy task.
    if (status == WaitStatus::kTimedOut && try_lock()) return WaitStatus::kOk;
    if (status != WaitStatus::kOk || waiter.inherits) return status;
  }
}

void Mutex::UnlockAndWake() noexcept {
  if ((state_.load(std::memory_order_relaxed) & kHeld) == 0) {
    internal::Die("a Mutex was unlocked that is not locked");
  }
  lock_.lock();
  auto* waiter = static_cast<MutexWaiter*>(waiters_.ClaimOne());
  if (!waiter || !waiter->inherits) state_.store(0, std::memory_order_release);
  lock_.unlock();
  if (waiter) Unpark(*waiter);
}

void ConditionVariable::Enlist(internal::Waiter& waiter) noexcept {
  const std::lock_guard guard(lock_);
  waiters_.PushBack(waiter);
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
  if (count_ != 0) waiters_.PushBack(waiter);
  return count_ != 0;
}

}  // namespace weft
