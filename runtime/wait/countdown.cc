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
  for (std::size_t shared = shared_.load(std::memory_order_acquire);;) {
    const std::ptrdiff_t count = CountWith(shared);
    if (change > PTRDIFF_MAX - count) {
      Die("the count of a WaitGroup overflowed");
    }
    if (count + change < 0) Die("the count of a WaitGroup went below zero");
    const std::size_t next = shared + static_cast<std::size_t>(change);
    if (count + change > 0 ? shared_.compare_exchange_weak(shared, next)
                           : ChangeUnderLock(shared, next)) {
      return;
    }
  }
}

// A compare-and-exchange that wakes the waiters if it reaches zero.
WEFT_NOINLINE bool Countdown::ChangeUnderLock(std::size_t& shared,
                                              std::size_t next) noexcept {
  lock_.lock();
  const bool changed = shared_.compare_exchange_strong(shared, next);
  // AddOneAlone may have come in between.
  Registration* waiters =
      changed && CountWith(next) == 0 ? ClaimAll(waiters_) : nullptr;
  lock_.unlock();
  if (waiters) UnparkAll(waiters);
  return changed;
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
