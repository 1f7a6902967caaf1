// Something that happens once, for the layers that cannot use a WaitGroup.

#ifndef WEFT_RUNTIME_WAIT_LATCH_H_
#define WEFT_RUNTIME_WAIT_LATCH_H_

#include <mutex>

#include "runtime/wait/wait.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

class Latch {
 public:
  void Open() noexcept {
    lock_.lock();
    open_ = true;
    Registration* waiters = ClaimAll(waiters_);
    lock_.unlock();
    UnparkAll(waiters);
  }

  WaitStatus Wait(const WaitLimit& limit, const char* what) noexcept {
    ListWaiter waiter(&limit);
    {
      const std::lock_guard guard(lock_);
      if (open_) return WaitStatus::kOk;
      ClaimIfLate(waiter);
      waiters_.PushBack(waiter);
    }
    return ParkWithLimit(waiter, what, waiters_, lock_);
  }

 private:
  SpinLock lock_;
  bool open_ = false;
  WaitList waiters_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_LATCH_H_
