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
#include <memory>
#include <mutex>

#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// Meets TimedLockable, and may be held across any wait. Not recursive. A new
// caller may take it ahead of a waiter, but a waiter that has been woken in
// vain a few times is handed the lock.
class WEFT_API Mutex {
 public:
  constexpr Mutex() = default;
  ~Mutex() { internal::RequireNoWaiters(waiters_, lock_, "Mutex"); }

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
  // kMustWake means that there may be waiters, and that none of them has been
  // woken to try again.
  static constexpr unsigned kHeld = 1, kMustWake = 2;

  struct Contender;

  WaitStatus Contend(const WaitLimit* limit) noexcept;
  WaitStatus ParkAndRetry(Contender& waiter) noexcept;
  void UnlockAndWake() noexcept;
  // These two need `lock_`.
  bool TakeOrAskToBeWoken() noexcept;
  bool MayQueueBehindOtherWorker() noexcept;

  std::atomic<unsigned> state_ = 0;
  internal::SpinLock lock_;
  internal::WaitList waiters_;
  // The worker whose tasks have waited here: null if none has, and `this` if
  // several have. Guarded by `lock_`.
  const void* waiters_worker_ = nullptr;
};

// Works with any lock, as std::condition_variable_any does. It has no spurious
// wake-ups, and wakes in order of arrival.
class WEFT_API ConditionVariable {
 public:
  constexpr ConditionVariable() = default;
  ~ConditionVariable() {
    internal::RequireNoWaiters(waiters_, lock_, "ConditionVariable");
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
  struct Sleeper;

  // The caller's lock, whatever its type.
  struct AnyLock {
    void* object;
    void (*unlock)(void* object) noexcept;
    void (*lock)(void* object);
  };

  template <typename Lock>
  WaitStatus Await(Lock& lock, const WaitLimit* limit) {
    Lock* address = std::addressof(lock);
    const WaitStatus status = UnlockAndPark(
        {&address,
         [](void* p) noexcept { (*static_cast<Lock**>(p))->unlock(); },
         [](void* p) { (*static_cast<Lock**>(p))->lock(); }},
        limit);
    lock.lock();
    return status;
  }

  WaitStatus UnlockAndPark(const AnyLock& lock, const WaitLimit* limit);

  internal::SpinLock lock_;
  internal::WaitList waiters_;
};

// A count that can be waited on to reach zero, any number of times.
class WEFT_API WaitGroup {
 public:
  constexpr WaitGroup() = default;
  explicit WaitGroup(std::ptrdiff_t count) noexcept { Add(count); }
  ~WaitGroup() { internal::RequireNoWaiters(waiters_, lock_, "WaitGroup"); }

  // Stops the process if the count goes below zero, or overflows.
  void Add(std::ptrdiff_t count = 1) noexcept;
  void Done() noexcept { Add(-1); }

  void Wait() { Await(nullptr); }
  [[nodiscard]] WaitStatus Wait(const WaitLimit& limit) {
    return Await(&limit);
  }

 private:
  WaitStatus Await(const WaitLimit* limit);

  internal::SpinLock lock_;
  std::ptrdiff_t count_ = 0;
  internal::WaitList waiters_;
};

}  // namespace weft

#endif  // WEFT_SYNC_H_
