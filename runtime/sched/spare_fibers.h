// The fibers of a worker's finished tasks, kept for the next ones. Bursts of
// tasks would otherwise overflow the stack pool, and pay for page faults anew.

#ifndef WEFT_RUNTIME_SCHED_SPARE_FIBERS_H_
#define WEFT_RUNTIME_SCHED_SPARE_FIBERS_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

#include "runtime/sched/clock.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

// A spare is done, has no name, and is hidden from ForEachFiber. Its `parent`
// links it to the next.
class SpareFibers {
 public:
  FiberRecord* Take() {
    FiberRecord* fiber = first_;
    if (!fiber) return nullptr;
    first_ = fiber->parent;
    unused_ = std::min(unused_, --count_);
    StackOf(*fiber).client = &kFiberClient;
    return fiber;
  }

  // These two take the fiber that the caller is about to leave.
  void Keep(FiberRecord& fiber) {
    StackOf(fiber).client = nullptr;
    fiber.parent = std::exchange(first_, &fiber);
    ++count_;
  }
  void DeleteLater(FiberRecord& fiber) {
    StackOf(fiber).client = nullptr;
    doomed_.reset(&fiber);
  }

  void DeleteDoomed() { doomed_.reset(); }

  void Clear() {
    DeleteDoomed();
    while (first_) DeleteFiber(Take());
  }

  // Gives back, a few at a time, those that a whole period has not needed.
  void Trim(Clock::time_point now) {
    if (now < trim_at_) return;
    for (int i = 0; i < kTrimmedAtOnce && unused_ > kAlwaysKept; ++i) {
      --unused_;
      DeleteFiber(Take());
    }
    if (unused_ > kAlwaysKept) return;
    unused_ = count_;
    trim_at_ = now + kPeriod;
  }

  Clock::time_point next_trim() const {
    return count_ > kAlwaysKept ? trim_at_ : kNever;
  }

  bool plenty() const { return count_ >= 64; }

 private:
  static constexpr std::size_t kAlwaysKept = 4;
  static constexpr int kTrimmedAtOnce = 32;
  static constexpr std::chrono::seconds kPeriod{1};

  FiberRecord* first_ = nullptr;
  std::size_t count_ = 0;
  std::size_t unused_ = 0;  // The lowest count in this period.
  Clock::time_point trim_at_;
  FiberPtr doomed_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_SPARE_FIBERS_H_
