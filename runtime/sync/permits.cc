#include "weft/internal/permits.h"

#include <atomic>
#include <cstddef>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {
namespace {

struct Request : ListWaiter {
  Request(std::size_t permits, const WaitLimit* ends_at) noexcept
      : ListWaiter(ends_at), count(permits) {}
  const std::size_t count;
};

}  // namespace

bool Permits::TryTake(std::size_t count) noexcept {
  std::size_t state = state_.load(std::memory_order_relaxed);
  while (state < kQueued && state >= count) {
    if (state_.compare_exchange_weak(state, state - count,
                                     std::memory_order_acquire,
                                     std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

WaitStatus Permits::Take(std::size_t count, const WaitLimit* limit,
                         const char* what) noexcept {
  RescheduleIfDue();
  return TryTake(count) ? WaitStatus::kOk : Queue(count, limit, what);
}

void Permits::Give(std::size_t count, std::size_t least_free,
                   const char* misuse) noexcept {
  const auto plus_count = [&](std::size_t available) {
    if (available < least_free || count > kMost - available) Die(misuse);
    return available + count;
  };
  std::size_t state = state_.load(std::memory_order_relaxed);
  while (state < kQueued) {
    if (state_.compare_exchange_weak(state, plus_count(state),
                                     std::memory_order_release,
                                     std::memory_order_relaxed)) {
      return;
    }
  }
  GrantAndUnlock(plus_count(Lock()));
}

WEFT_NOINLINE WaitStatus Permits::Queue(std::size_t count,
                                        const WaitLimit* limit,
                                        const char* what) noexcept {
  const std::size_t available = Lock();
  if (waiters_.empty() && available >= count) {
    GrantAndUnlock(available - count);
    return WaitStatus::kOk;
  }
  Request request(count, limit);
  ClaimIfLate(request);
  waiters_.PushBack(request);
  lock_.unlock();

  const NoCancelScope no_cancel(!request.task);
  return Park(request, what, [&] {
    if (!GaveUp(request)) return;
    // A writer that gives up may have been all that held back some readers.
    const std::size_t left = Lock();
    waiters_.Leave(request);
    GrantAndUnlock(left);
  });
}

// Takes the lock, closes the fast paths, and gives the free permits.
std::size_t Permits::Lock() noexcept {
  lock_.lock();
  const std::size_t state = state_.load(std::memory_order_relaxed);
  return (state >= kQueued ? state : state_.fetch_or(kQueued)) & kMost;
}

// Hands out `available` to the waiters, for as long as it is enough for the
// first of them, and leaves the rest free.
void Permits::GrantAndUnlock(std::size_t available) noexcept {
  Registration* granted = nullptr;
  for (Registration** end = &granted; !waiters_.empty();) {
    const std::size_t count = static_cast<Request&>(waiters_.front()).count;
    if (count > available) break;
    if (Registration* entry = waiters_.ClaimFront()) {
      available -= count;
      entry->next = nullptr;
      *end = entry;
      end = &entry->next;
    }
  }
  state_.store(waiters_.empty() ? available : available | kQueued,
               std::memory_order_release);
  lock_.unlock();
  if (granted) UnparkAll(granted);
}

}  // namespace weft::internal
