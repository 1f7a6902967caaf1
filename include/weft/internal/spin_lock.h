// A lock for a few instructions. It is never held across a switch.

#ifndef WEFT_INTERNAL_SPIN_LOCK_H_
#define WEFT_INTERNAL_SPIN_LOCK_H_

#include <atomic>

#include "weft/arch/attributes.h"

#ifdef __SANITIZE_THREAD__
#define WEFT_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_THREAD_SANITIZER
#endif
#endif

#ifdef WEFT_THREAD_SANITIZER
// ThreadSanitizer reports false races unless it sees the scheduler's atomics.
// Only an instrumented library defines this symbol, so a mixed build fails to
// link.
extern "C" WEFT_API const char
    weft_scheduler_must_be_built_with_thread_sanitizer_too;
WEFT_RETAINED static const char* const kWeftLinkCheck =
    &weft_scheduler_must_be_built_with_thread_sanitizer_too;
#endif

namespace weft::internal {

class WEFT_API SpinLock {
 public:
  void lock() noexcept {
    if (held_.exchange(1)) [[unlikely]] {
      Contend();
    }
  }
  bool try_lock() noexcept { return held_.exchange(1) == 0; }
  // The store is the last access, so the next holder may destroy the lock.
  void unlock() noexcept { held_.store(0, std::memory_order_release); }

  bool held() const noexcept { return held_.load() != 0; }

 private:
  WEFT_COLD void Contend() noexcept;

  // A word, because some targets have no narrower exchange.
  std::atomic<unsigned> held_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_SPIN_LOCK_H_
