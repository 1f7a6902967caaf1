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
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/countdown.h"
#include "weft/internal/fatal.h"
#include "weft/internal/permits.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/promise.h"     // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {
namespace internal {

// The standard's two timed calls, for a mutex that has Lock(limit).
template <typename Derived>
class TimedLockable {
 public:
  template <typename Rep, typename Period>
  bool try_lock_for(std::chrono::duration<Rep, Period> timeout) noexcept {
    return LockWithin(timeout);
  }
  template <typename Clock, typename Duration>
  bool try_lock_until(std::chrono::time_point<Clock, Duration> time) noexcept {
    return LockWithin(time);
  }

 private:
  bool LockWithin(const WaitLimit& limit) noexcept {
    return static_cast<Derived*>(this)->Lock(limit) == WaitStatus::kOk;
  }
};

}  // namespace internal

// Meets TimedLockable, and may be held across any wait. Not recursive. A new
// caller may take it ahead of a waiter, but a waiter that has been woken in
// vain a few times is handed the lock.
class WEFT_API Mutex : public internal::TimedLockable<Mutex> {
 public:
  constexpr Mutex() = default;
  ~Mutex() { internal::RequireNoWaiters(waiters_, lock_, "Mutex"); }

  void lock() noexcept {
    internal::RescheduleIfDue();
    if (!try_lock()) [[unlikely]] {
      Contend(nullptr);
    }
  }
  [[nodiscard]] WaitStatus Lock(const WaitLimit& limit) noexcept {
    internal::RescheduleIfDue();
    return try_lock() ? WaitStatus::kOk : Contend(&limit);
  }

  bool try_lock() noexcept {
    return (state_.fetch_or(kHeld, std::memory_order_acquire) & kHeld) == 0;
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
  // The worker whose pinned tasks have waited here: null if none has, and
  // `this` if several have. Guarded by `lock_`.
  const void* waiters_worker_ = nullptr;
};

// A Mutex that its owner may lock again, and must then unlock as often. The
// owner is the calling task on whichever thread it runs, or else the thread.
class WEFT_API RecursiveMutex : public internal::TimedLockable<RecursiveMutex> {
 public:
  constexpr RecursiveMutex() = default;

  void lock() noexcept;
  [[nodiscard]] WaitStatus Lock(const WaitLimit& limit) noexcept;

  bool try_lock() noexcept;

  // Stops the process if the caller is not the owner.
  void unlock() noexcept;

 private:
  template <typename Take>
  WaitStatus Enter(Take take) noexcept;

  Mutex mutex_;
  std::atomic<const void*> owner_ = nullptr;
  std::size_t depth_ = 0;
};

// Meets SharedTimedLockable. Callers get it in order of arrival, and readers
// that arrive one after another get it together, so neither kind starves. A
// reader that locks it a second time may therefore wait for ever, behind a
// writer that waits for the reader.
class SharedMutex : public internal::TimedLockable<SharedMutex> {
 public:
  constexpr SharedMutex() = default;
  ~SharedMutex() { permits_.RequireNoWaiters("SharedMutex"); }

  void lock() noexcept { permits_.Take(kAll, nullptr, kWhat); }
  [[nodiscard]] WaitStatus Lock(const WaitLimit& limit) noexcept {
    return permits_.Take(kAll, &limit, kWhat);
  }
  bool try_lock() noexcept { return permits_.TryTake(kAll); }
  void unlock() noexcept {
    permits_.Give(kAll, 0, "a SharedMutex was unlocked that no writer holds");
  }

  void lock_shared() noexcept { permits_.Take(1, nullptr, kWhat); }
  [[nodiscard]] WaitStatus LockShared(const WaitLimit& limit) noexcept {
    return permits_.Take(1, &limit, kWhat);
  }
  bool try_lock_shared() noexcept { return permits_.TryTake(1); }
  template <typename Rep, typename Period>
  bool try_lock_shared_for(
      std::chrono::duration<Rep, Period> timeout) noexcept {
    return LockShared(timeout) == WaitStatus::kOk;
  }
  template <typename Clock, typename Duration>
  bool try_lock_shared_until(
      std::chrono::time_point<Clock, Duration> time) noexcept {
    return LockShared(time) == WaitStatus::kOk;
  }
  void unlock_shared() noexcept {
    permits_.Give(1, 1, "unlock_shared on a SharedMutex that no reader holds");
  }

 private:
  // A reader takes one permit, and a writer takes all.
  static constexpr std::size_t kAll = internal::Permits::kMost;
  static constexpr const char* kWhat = "a shared mutex";

  internal::Permits permits_{kAll};
};

// A count of permits, as in std::counting_semaphore. Waiters get theirs in
// order of arrival, and anyone may release one.
class Semaphore {
 public:
  static constexpr std::ptrdiff_t kMostPermits = internal::Permits::kMost;

  // A count below zero or above kMostPermits stops the process, here and as the
  // outcome of Release.
  constexpr explicit Semaphore(std::ptrdiff_t count) noexcept
      : permits_(static_cast<std::size_t>(count)) {
    if (count < 0 || count > kMostPermits) internal::Die(kOutOfRange);
  }
  ~Semaphore() { permits_.RequireNoWaiters("Semaphore"); }

  void Acquire() noexcept { permits_.Take(1, nullptr, kWhat); }
  [[nodiscard]] WaitStatus Acquire(const WaitLimit& limit) noexcept {
    return permits_.Take(1, &limit, kWhat);
  }
  [[nodiscard]] bool TryAcquire() noexcept { return permits_.TryTake(1); }

  void Release(std::ptrdiff_t count = 1) noexcept {
    permits_.Give(static_cast<std::size_t>(count), 0, kOutOfRange);
  }

 private:
  static constexpr const char* kWhat = "a semaphore";
  static constexpr const char* kOutOfRange =
      "a Semaphore was given a negative count, or more than kMostPermits";

  internal::Permits permits_;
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
class WaitGroup {
 public:
  constexpr WaitGroup() = default;
  explicit WaitGroup(std::ptrdiff_t count) noexcept { Add(count); }
  ~WaitGroup() { count_.RequireNoWaiters("WaitGroup"); }

  // Stops the process if the count goes below zero, or overflows.
  void Add(std::ptrdiff_t count = 1) noexcept { count_.Add(count); }
  void Done() noexcept { Add(-1); }

  void Wait() { count_.Wait(nullptr, kWhat); }
  [[nodiscard]] WaitStatus Wait(const WaitLimit& limit) {
    return count_.Wait(&limit, kWhat);
  }

 private:
  friend struct internal::Access;

  static constexpr const char* kWhat = "a wait group";

  internal::Countdown* done_state() noexcept { return &count_; }

  internal::Countdown count_;
};

class OnceFlag {
 public:
  constexpr OnceFlag() = default;

 private:
  template <typename Function, typename... Arguments>
  friend void CallOnce(OnceFlag& flag, Function&& function,
                       Arguments&&... arguments);

  std::atomic<bool> done_ = false;
  bool running_ = false;  // Guarded by `mutex_`.
  RecursiveMutex mutex_;
};

// As std::call_once, but the function may wait. Other callers wait until it has
// returned. If it throws, the next caller runs its own function.
template <typename Function, typename... Arguments>
void CallOnce(OnceFlag& flag, Function&& function, Arguments&&... arguments) {
  internal::RescheduleIfDue();
  if (flag.done_.load(std::memory_order_acquire)) [[likely]] {
    return;
  }
  const std::lock_guard lock(flag.mutex_);
  if (flag.done_.load(std::memory_order_relaxed)) return;
  if (std::exchange(flag.running_, true)) {
    internal::Die("CallOnce was called from its own function, with that flag");
  }
  const auto clear = [](bool* running) { *running = false; };
  const std::unique_ptr<bool, decltype(clear)> guard(&flag.running_, clear);
  static_cast<void>(std::invoke(std::forward<Function>(function),
                                std::forward<Arguments>(arguments)...));
  flag.done_.store(true, std::memory_order_release);
}

}  // namespace weft

#endif  // WEFT_SYNC_H_
