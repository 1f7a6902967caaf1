// A count that can be waited on to reach zero. WaitGroup, Promise and TaskGroup
// are made of it.

#ifndef WEFT_INTERNAL_COUNTDOWN_H_
#define WEFT_INTERNAL_COUNTDOWN_H_

#include <atomic>
#include <cstddef>

#include "weft/arch/attributes.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

class CountdownArm;

class WEFT_API Countdown {
 public:
  using DoneArm = CountdownArm;

  constexpr explicit Countdown(std::ptrdiff_t count = 0) noexcept
      : shared_(static_cast<std::size_t>(count)) {}

  // Stops the process if the count goes below zero, or overflows.
  void Add(std::ptrdiff_t change) noexcept;

  // Add(1) without an atomic read-modify-write. Only one party may ever use it.
  void AddOneAlone() noexcept {
    added_alone_.store(added_alone_.load(std::memory_order_relaxed) + 1,
                       std::memory_order_relaxed);
  }

  bool zero() const noexcept {
    return CountWith(shared_.load(std::memory_order_acquire)) == 0;
  }
  // `limit` may be null. `what` is a static text for DumpFibers. This is a
  // cancellation point.
  WaitStatus Wait(const WaitLimit* limit, const char* what);
  void WaitWithoutCancellation(const char* what) noexcept;

  // The owner's destructor must call one of these. Both wait for the Add that
  // reached zero to let go of the lock. The first is cheaper, but only for a
  // count that is known to be zero, and so to have no waiters.
  void AwaitLastAdd() noexcept {
    if (lock_.held()) lock_.lock(), lock_.unlock();
  }
  void RequireNoWaiters(const char* owner) noexcept {
    internal::RequireNoWaiters(waiters_, lock_, owner);
  }

 private:
  friend class CountdownArm;

  // `shared` must have been read first, with acquire order. Then each addition
  // whose subtraction it holds is seen too, and the count is never too low.
  std::ptrdiff_t CountWith(std::size_t shared) const noexcept {
    return static_cast<std::ptrdiff_t>(
        shared + added_alone_.load(std::memory_order_relaxed));
  }
  bool ChangeUnderLock(std::size_t& shared, std::size_t next) noexcept;
  bool Enlist(Registration& entry) noexcept;
  void Leave(Registration& entry) noexcept;

  // The count is their sum, which may wrap. It becomes zero only under `lock_`.
  std::atomic<std::size_t> shared_;
  std::atomic<std::size_t> added_alone_ = 0;
  SpinLock lock_;
  WaitList waiters_;
};

class WEFT_API CountdownArm : public EventArm {
 public:
  explicit CountdownArm(Countdown* countdown) noexcept
      : countdown_(*countdown) {}

  bool Ready() noexcept override;
  bool Enlist(Waiter& waiter) noexcept override;
  bool Leave(Waiter& waiter) noexcept override;

 private:
  Countdown& countdown_;
  Registration entry_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_COUNTDOWN_H_
