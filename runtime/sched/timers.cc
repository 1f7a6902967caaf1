#include "runtime/sched/timers.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>

#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {
namespace {

std::uint64_t CountOf(Clock::time_point time) {
  return std::max<Clock::rep>(time.time_since_epoch().count(), 0);
}

std::unique_lock<SpinLock> LockIf(bool is_shared, SpinLock& lock) {
  return is_shared ? std::unique_lock(lock) : std::unique_lock<SpinLock>();
}

}  // namespace

Timers::Place Timers::PlaceOf(Step deadline) const {
  const int level =
      static_cast<int>(std::bit_width((deadline ^ present_) | 1) - 1) /
      kDigitBits;
  return {level, static_cast<int>((deadline >> level * kDigitBits) % kSlots)};
}

Timers::Place Timers::FirstPlace() const {
  int level = 0;
  while (level < kLevels && occupied_[level] == 0) ++level;
  return {level, level < kLevels ? std::countr_zero(occupied_[level]) : 0};
}

void Timers::Link(TaskRecord& task) {
  TaskRecord::Timer& timer = task.timer;
  const auto [level, digit] = PlaceOf(timer.deadline);
  Slot& slot = slots_[level][digit];
  const std::uint64_t bit = std::uint64_t{1} << digit;
  if ((occupied_[level] & bit) == 0) {
    occupied_[level] |= bit;
    slot = {&task, timer.deadline};
    timer.next = timer.previous = &task;
    return;
  }
  slot.earliest = std::min(slot.earliest, timer.deadline);
  timer.next = slot.first;
  timer.previous = std::exchange(slot.first->timer.previous, &task);
  timer.previous->timer.next = &task;
}

void Timers::Unlink(TaskRecord& task) {
  TaskRecord::Timer& timer = task.timer;
  const auto [level, digit] = PlaceOf(timer.deadline);
  Slot& slot = slots_[level][digit];
  if (timer.next == &task) occupied_[level] &= ~(std::uint64_t{1} << digit);
  if (slot.first == &task) slot.first = timer.next;
  timer.previous->timer.next = timer.next;
  timer.next->timer.previous = timer.previous;
  timer.next = nullptr;
}

TaskRecord* Timers::PopDue(Step now) {
  for (;;) {
    const auto [level, digit] = FirstPlace();
    if (level == kLevels) return nullptr;
    const Slot slot = slots_[level][digit];
    if (slot.earliest > now) return nullptr;
    present_ = slot.earliest;
    if (level == 0) {
      Unlink(*slot.first);
      return slot.first;
    }
    occupied_[level] &= ~(std::uint64_t{1} << digit);
    slot.first->timer.previous->timer.next = nullptr;
    for (TaskRecord* task = slot.first; task;) {
      Link(*std::exchange(task, task->timer.next));
    }
  }
}

void Timers::PublishNext() {
  const auto [level, digit] = FirstPlace();
  const std::uint64_t never = CountOf(kNever);
  const std::uint64_t next =
      level == kLevels ? never : slots_[level][digit].earliest << kStepBits;
  next_.store(static_cast<Clock::rep>(next), std::memory_order_relaxed);
}

void Timers::Add(Clock::time_point deadline, Waiter& waiter) {
  // Rounded up, so that no timer is early.
  const Step step = std::min((CountOf(deadline) >> kStepBits) + 1,
                             CountOf(kNever) >> kStepBits);
  TaskRecord& task = *waiter.task;
  const auto guard = LockIf(shared_, lock_);
  task.timer.waiter = &waiter;
  task.timer.deadline = std::max(step, present_);
  Link(task);
  if (deadline < next()) PublishNext();
}

void Timers::Cancel(TaskRecord& task) {
  const auto guard = LockIf(shared_, lock_);
  if (!task.timer.next) return;
  Unlink(task);
  PublishNext();
}

void Timers::MakeNextExact() {
  const auto guard = LockIf(shared_, lock_);
  const auto [level, digit] = FirstPlace();
  if (level == kLevels) return;
  Slot& slot = slots_[level][digit];
  slot.earliest = slot.first->timer.deadline;
  for (const TaskRecord* task = slot.first->timer.next; task != slot.first;
       task = task->timer.next) {
    slot.earliest = std::min(slot.earliest, task->timer.deadline);
  }
  PublishNext();
}

std::span<TaskRecord*> Timers::ClaimDue(Clock::time_point now,
                                        std::span<TaskRecord*> room) {
  const auto guard = LockIf(shared_, lock_);
  // In two passes, so that the cache misses on the waiters' stacks overlap.
  std::size_t due = 0;
  while (due < room.size() && (room[due] = PopDue(CountOf(now) >> kStepBits))) {
    WEFT_PREFETCH_FOR_WRITE(room[due++]->timer.waiter);
  }
  PublishNext();
  std::size_t claimed = 0;
  for (TaskRecord* task : room.first(due)) {
    if (task->timer.waiter->Claim(WaitStatus::kTimedOut)) {
      room[claimed++] = task;
    }
  }
  return room.first(claimed);
}

}  // namespace weft::internal
