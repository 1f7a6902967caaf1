// A count from which callers take in order of arrival. Semaphore and
// SharedMutex are made of it.

#ifndef WEFT_INTERNAL_PERMITS_H_
#define WEFT_INTERNAL_PERMITS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

class WEFT_API Permits {
 public:
  static constexpr std::size_t kMost = PTRDIFF_MAX;

  constexpr explicit Permits(std::size_t count) noexcept : state_(count) {}

  // False if too few are free, or if others wait for them.
  bool TryTake(std::size_t count) noexcept;
  // `limit` may be null. `what` is a static text for DumpFibers.
  WaitStatus Take(std::size_t count, const WaitLimit* limit,
                  const char* what) noexcept;
  // Stops the process with `misuse` if fewer than `least_free` were free, or if
  // more than kMost would be.
  void Give(std::size_t count, std::size_t least_free,
            const char* misuse) noexcept;

  void RequireNoWaiters(const char* owner) noexcept {
    internal::RequireNoWaiters(waiters_, lock_, owner);
  }

 private:
  // Set while anyone may be waiting. `state_` then changes only under `lock_`.
  static constexpr std::size_t kQueued = kMost + 1;

  WaitStatus Queue(std::size_t count, const WaitLimit* limit,
                   const char* what) noexcept;
  std::size_t Lock() noexcept;
  void GrantAndUnlock(std::size_t available) noexcept;

  std::atomic<std::size_t> state_;  // The free permits, and kQueued.
  SpinLock lock_;
  WaitList waiters_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_PERMITS_H_
