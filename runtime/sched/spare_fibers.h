// The fibers of a worker's finished tasks, kept for the next ones. Bursts of
// tasks would otherwise overflow the stack pool, and pay for page faults anew.

#ifndef WEFT_RUNTIME_SCHED_SPARE_FIBERS_H_
#define WEFT_RUNTIME_SCHED_SPARE_FIBERS_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

// ForEachFiber lists only the stacks that have a client.
inline void HideFiber(FiberRecord& fiber) { StackOf(fiber).client = nullptr; }
inline void ShowFiber(FiberRecord& fiber) {
  StackOf(fiber).client = &kFiberClient;
}

// A spare is done, has no name, and is hidden.
class SpareFibers {
 public:
  // The one that was kept last, or null.
  FiberRecord* Take() {
    if (count_ == 0) return nullptr;
    unused_ = std::min(unused_, --count_);
    FiberRecord* fiber = fibers_[count_];
    ShowFiber(*fiber);
    return fiber;
  }

  // These two take the fiber that the caller is about to leave, and so cannot
  // delete it yet.
  void Keep(FiberRecord& fiber) {
    if (count_ == capacity_ && !Grow()) [[unlikely]] {
      return DeleteLater(fiber);
    }
    HideFiber(fiber);
    fibers_[count_++] = &fiber;
  }
  void DeleteLater(FiberRecord& fiber) {
    HideFiber(fiber);
    pending_delete_.reset(&fiber);
  }

  void DeletePending() { pending_delete_.reset(); }

  void Clear() {
    DeletePending();
    while (count_ > 0) DeleteFiber(Take());
  }

  // Gives back, a few at a time, those that a whole period has not needed.
  void Trim(Clock::time_point now) {
    if (now < trim_at_) return;
    for (int i = 0; i < kTrimmedAtOnce && unused_ > 0; ++i) {
      --unused_;
      DeleteFiber(Take());
    }
    if (unused_ > 0) return;
    unused_ = count_;
    trim_at_ = now + kPeriod;
  }

  // A few are quick to get again, and not worth waking up for later.
  void PrepareToSleep(Clock::time_point now) {
    count_ <= kFew ? Clear() : Trim(now);
  }

  Clock::time_point next_trim() const { return count_ > 0 ? trim_at_ : kNever; }

  bool plenty() const { return count_ >= 64; }

 private:
  static constexpr std::size_t kFew = 8;
  static constexpr int kTrimmedAtOnce = 32;
  static constexpr std::chrono::seconds kPeriod{1};

  // A std::vector would throw when memory runs out, in the middle of a switch.
  WEFT_COLD WEFT_NOINLINE bool Grow() {
    const ErrnoSaver keep_errno;
    const std::size_t capacity = std::max<std::size_t>(2 * capacity_, 64);
    std::unique_ptr<FiberRecord*[]> larger(new (std::nothrow)
                                               FiberRecord*[capacity]);
    if (!larger) return false;
    std::copy_n(fibers_.get(), count_, larger.get());
    fibers_ = std::move(larger);
    capacity_ = capacity;
    return true;
  }

  std::unique_ptr<FiberRecord*[]> fibers_;
  std::size_t count_ = 0;
  std::size_t capacity_ = 0;
  std::size_t unused_ = 0;  // The lowest count in this period.
  Clock::time_point trim_at_;
  FiberPtr pending_delete_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_SPARE_FIBERS_H_
