#include "weft/internal/countdown.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// Only a WaitGroup passes on a user's numbers, so the messages name it.
void Countdown::Add(std::ptrdiff_t change) noexcept {
  for (std::ptrdiff_t count = count_.load(std::memory_order_relaxed);;) {
    if (change > PTRDIFF_MAX - count) {
      Die("the count of a WaitGroup overflowed");
    }
    const std::ptrdiff_t next = count + change;
    if (next < 0) Die("the count of a WaitGroup went below zero");
    if (next > 0 ? count_.compare_exchange_weak(count, next)
                 : ReachZeroFrom(count)) {
      return;
    }
  }
}

// If the count is no longer `count`, updates that and gives false.
WEFT_NOINLINE bool Countdown::ReachZeroFrom(std::ptrdiff_t& count) noexcept {
  lock_.lock();
  const bool reached = count_.compare_exchange_strong(count, 0);
  Registration* waiters = reached ? ClaimAll(waiters_) : nullptr;
  lock_.unlock();
  if (waiters) UnparkAll(waiters);
  return reached;
}

// False if the count is zero.
bool Countdown::Enlist(Registration& entry) noexcept {
  const std::lock_guard guard(lock_);
  if (zero()) return false;
  waiters_.PushBack(entry);
  return true;
}

void Countdown::Leave(Registration& entry) noexcept {
  const std::lock_guard guard(lock_);
  waiters_.Leave(entry);
}

WaitStatus Countdown::Wait(const WaitLimit* limit, const char* what) {
  RescheduleIfDue();
  return AsCancellationPoint([&] {
    if (zero()) return WaitStatus::kOk;
    const WaitLimit endless;
    ListWaiter waiter(CancellableLimit(limit, endless));
    ClaimIfLate(waiter);
    if (!Enlist(waiter)) return WaitStatus::kOk;
    return Park(waiter, what, [&] {
      if (GaveUp(waiter)) Leave(waiter);
    });
  });
}

void Countdown::WaitWithoutCancellation(const char* what) noexcept {
  if (zero()) return;
  ListWaiter waiter(nullptr);
  if (Enlist(waiter)) Perform(BeginPark(waiter, what));
}

bool CountdownArm::Ready() noexcept { return countdown_.zero(); }

bool CountdownArm::Enlist(Waiter& waiter) noexcept {
  entry_.waiter = &waiter;
  return countdown_.Enlist(entry_);
}

bool CountdownArm::Leave(Waiter& waiter) noexcept {
  if (waiter.winner == &entry_) return true;
  countdown_.Leave(entry_);
  return false;
}

}  // namespace weft::internal
