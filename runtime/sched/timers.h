// The deadlines of waiting tasks, in a hierarchical timing wheel. Adding,
// cancelling and firing take constant time, and allocate nothing.
//
// Time counts in steps of about a microsecond, written in base 64. A timer is
// on the level of the highest digit in which its deadline differs from the
// wheel's present, in the slot of that digit. When a slot's time comes, its
// timers move to lower levels, so each moves at most once for each digit.

#ifndef WEFT_RUNTIME_SCHED_TIMERS_H_
#define WEFT_RUNTIME_SCHED_TIMERS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/sched/task_list.h"
#include "runtime/wait/clock.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

class alignas(kCacheLine) Timers {
 public:
  // Timers that only one thread uses take no lock.
  explicit Timers(bool shared) : shared_(shared) {}

  // From any thread. No timer is due before this.
  Clock::time_point next() const {
    return Clock::time_point(
        Clock::duration(next_.load(std::memory_order_relaxed)));
  }

  // For a waiter that is a task.
  void Add(Clock::time_point deadline, Waiter& waiter);
  // Does nothing if the timer has fired. Either way, the wheel has finished
  // with the waiter afterwards.
  void Cancel(TaskRecord& task);

  // Makes next() the time of a timer that has not been cancelled. This takes
  // time in proportion to the timers that are due at about that time.
  void MakeNextExact();

  // Claims with kTimedOut the waiters that are due, earliest first, and gives
  // their tasks, which the caller must wake. Looks at as many timers as `room`
  // holds.
  std::span<TaskRecord*> ClaimDue(Clock::time_point now,
                                  std::span<TaskRecord*> room);

 private:
  using Step = std::uint64_t;

  static constexpr int kStepBits = 10, kDigitBits = 6, kLevels = 9;
  static constexpr int kSlots = 1 << kDigitBits;

  // Valid only while its bit of `occupied_` is set, so that the wheel's pages
  // are not touched before they are needed.
  struct Slot {
    TaskRecord* first;  // Of a circular list.
    Step earliest;      // That timer may have been cancelled since.
  };
  struct Place {
    int level;
    int digit;
  };

  Place PlaceOf(Step deadline) const;
  // The level is kLevels if there are no timers.
  Place FirstPlace() const;
  void Link(TaskRecord& task);
  void Unlink(TaskRecord& task);
  TaskRecord* PopDue(Step now);
  void PublishNext();

  std::atomic<Clock::rep> next_ = kNever.time_since_epoch().count();
  SpinLock lock_;
  const bool shared_;
  Step present_ = 0;
  std::uint64_t occupied_[kLevels] = {};
  Slot slots_[kLevels][kSlots];
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TIMERS_H_
