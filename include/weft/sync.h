// Locks and waits that suspend a task, and block a plain thread.
//
//   weft::Mutex mutex;
//   std::lock_guard lock(mutex);
//
// One object may serve threads and the tasks of any schedulers at once.

#ifndef WEFT_SYNC_H_
#define WEFT_SYNC_H_

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <mutex>

#include "weft/arch/attributes.h"
#include "weft/internal/parking.h"
#include "weft/internal/spin_lock.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// Meets TimedLockable, and may be held across any wait. Not recursive. A
// newcomer may overtake a waiter, until that has been woken in vain a few
// times.
class WEFT_API Mutex {
 public:
  constexpr Mutex() = default;
  ~Mutex() { internal::Vacate(waiters_, lock_, "Mutex"); }

  void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      Contend(nullptr);
    }
  }
  [[nodiscard]] WaitStatus Lock(const WaitLimit& limit) noexcept {
    return try_lock() ? WaitStatus::kOk : Contend(&limit);
  }

  bool try_lock() noexcept {
    return (state_.fetch_or(kHeld, std::memory_order_acquire) & kHeld) == 0;
  }
  template <typename Rep, typename Period>
  bool try_lock_for(std::chrono::duration<Rep, Period> timeout) noexcept {
    return Lock(timeout) == WaitStatus::kOk;
  }
  template <typename Clock, typename Duration>
  bool try_lock_until(std::chrono::time_point<Clock, Duration> time) noexcept {
    return Lock(time) == WaitStatus::kOk;
  }

  void unlock() noexcept {
    unsigned state = kHeld;
    if (!state_.compare_exchange_strong(state, 0, std::memory_order_release))
        [[unlikely]] {
      UnlockAndWake();
    }
  }

 private:
  // kMustWake: there may be waiters, and none is on its way to try again.
  static constexpr unsigned kHeld = 1, kMustWake = 2;

  struct Contender;

  WaitStatus Contend(const WaitLimit* limit) noexcept;
  WaitStatus ParkAndWatch(Contender& waiter) noexcept;
  void UnlockAndWake() noexcept;
  // These two need `lock_`.
  bool TakeOrAskToBeWoken() noexcept;
  bool MayQueueBehindStranger() noexcept;

  std::atomic<unsigned> state_ = 0;
  internal::SpinLock lock_;
  internal::WaitList waiters_;
  // The one worker whose tasks have ever waited here, or null, or `this` for
  // several. Under `lock_`.
  const void* waiters_worker_ = nullptr;
};

// Works with any lock, as std::condition_variable_any does. It has no spurious
// wake-ups, and wakes in order of arrival.
class WEFT_API ConditionVariable {
 public:
  constexpr ConditionVariable() = default;
  ~ConditionVariable() {
    internal::Vacate(waiters_, lock_, "ConditionVariable");
  }

  void NotifyOne() noexcept;
  void NotifyAll() noexcept;

  template <typename Lock>
  void Wait(Lock& lock) {
    Await(lock, nullptr);
  }
  template <typename Lock>
  WaitStatus Wait(Lock& lock, const WaitLimit& limit) {
    return Await(lock, &limit);
  }

  template <typename Lock, std::predicate Predicate>
  void Wait(Lock& lock, Predicate ready) {
    while (!ready()) Wait(lock);
  }
  // kOk exactly if `ready` holds at the end.
  template <typename Lock, std::predicate Predicate>
  [[nodiscard]] WaitStatus Wait(Lock& lock, const WaitLimit& limit,
                                Predicate ready) {
    WaitStatus status = WaitStatus::kOk;
    while (!ready()) {
      if (status != WaitStatus::kOk) return status;
      status = Wait(lock, limit);
    }
    return WaitStatus::kOk;
  }

 private:
  template <typename Lock>
  WEFT_ALWAYS_INLINE WaitStatus Await(Lock& lock, const WaitLimit* limit) {
    internal::Waiter waiter(limit);
    Enlist(waiter);
    // An exception would leave the waiter in the list.
    [&]() noexcept { lock.unlock(); }();
    const WaitStatus status =
        internal::Park(waiter, "a condition variable", waiters_, lock_);
    lock.lock();
    return status;
  }

  void Enlist(internal::Waiter& waiter) noexcept;

  internal::SpinLock lock_;
  internal::WaitList waiters_;
};

// A count that can be waited on to reach zero, any number of times.
class WEFT_API WaitGroup {
 public:
  constexpr WaitGroup() = default;
  explicit WaitGroup(std::ptrdiff_t count) noexcept { Add(count); }
  ~WaitGroup() { internal::Vacate(waiters_, lock_, "WaitGroup"); }

  // Stops the process if the count goes below zero, or overflows.
  void Add(std::ptrdiff_t count = 1) noexcept;
  void Done() noexcept { Add(-1); }

  WEFT_ALWAYS_INLINE void Wait() noexcept { Await(nullptr); }
  [[nodiscard]] WaitStatus Wait(const WaitLimit& limit) noexcept {
    return Await(&limit);
  }

 private:
  WEFT_ALWAYS_INLINE WaitStatus Await(const WaitLimit* limit) noexcept {
    internal::Waiter waiter(limit);
    return Enlist(waiter)
               ? internal::Park(waiter, "a wait group", waiters_, lock_)
               : WaitStatus::kOk;
  }

  // False if the count is zero.
  bool Enlist(internal::Waiter& waiter) noexcept;

  internal::SpinLock lock_;
  std::ptrdiff_t count_ = 0;
  internal::WaitList waiters_;
};

}  // namespace weft

#endif  // WEFT_SYNC_H_
