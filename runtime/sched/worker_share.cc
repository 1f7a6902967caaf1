// How tasks get from one worker to another, apart from an idle worker's search.

#include <array>
#include <cstddef>
#include <span>

#include "runtime/sched/pinned_tasks.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/run_queue.h"
#include "runtime/sched/spinning_waiter.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

// The usual cases make no call, and the others only tail calls.
void Worker::Wake(Waiter& waiter) noexcept {
  if (this != CurrentWorker()) return WakeElsewhere(waiter);
  TaskRecord& task = *waiter.task;
  if (!task.migratable) return MakeReady(task);
  RunQueue& queue = QueueOf(task);
  if (!queue.migratable.PushLoneAsOwner(task)) return WakeMigratable(task);
  AnnounceMigratable(queue);
}

WEFT_NOINLINE void Worker::WakeMigratable(TaskRecord& task) {
  MakeMigratableReady(task);
}

// A migratable task goes to the worker that wakes it, which has its data.
WEFT_NOINLINE void Worker::WakeElsewhere(Waiter& waiter) {
  Worker* const here = Current();
  const bool same_pool = here && here->IsThreadOf(pool_);
  if (!same_pool) pool_.RefuseIfInherited();
  if (WakeIfSpinning(waiter)) return;
  TaskRecord& task = *waiter.task;
  if (lent()) return pool_.PostToLentWorker(task);
  if (!task.migratable) return Post(task);
  if (same_pool) return here->MakeMigratableReady(task);
  const Pool::OutsideCall call(pool_);
  const bool was_idle = idle();
  QueueOf(task).migratable.Push(task);
  Alert();
  if (!was_idle) pool_.NotifyNewWork();
}

bool Worker::inherited() const noexcept { return pool_.inherited(); }

bool Worker::MayHaveStealable() const {
  for (const RunQueue& queue : queues_) {
    if (queue.spawned.MayHaveTasks() || queue.accepted.MayHaveTasks() ||
        queue.migratable.MayHaveTasks()) {
      return true;
    }
  }
  return forks.MayHaveWork();
}

// Its own lists are read without its knowing, which a sanitizer must not see.
WEFT_INVISIBLE bool Worker::HasWaitingTasks(Clock::time_point now) const {
  for (const RunQueue& queue : queues_) {
    const TaskRecord* first = queue.ready.PeekFront();
    if (first == &queue.turn_marker)
      first = WEFT_ATOMIC_LOAD(&queue.turn_marker.next, RELAXED);
    if (first || queue.migratable.size() > 0) return true;
  }
  return CountUnstarted() > 0 || inbox_.has_tasks() || next_timer() <= now;
}

bool Worker::InLongTask(Clock::time_point now) const {
  return !idle() && now - last_poll() > kLongTask;
}

// Sends an unstarted task to the worker that suits it best, and gives whether
// that is another. A pinned task keeps its thread, so this is the only chance
// to set it apart from tasks that it could run beside.
bool Worker::PlaceElsewhere(TaskRecord& task, bool is_first_child) {
  if (alone_ || task.migratable || task.placed) return false;
  // Tasks that wait one after another are piling up here.
  const bool even_if_busy =
      !is_first_child &&
      (pinned_.HasNewcomer(recent_time) || (idle() && pinned_.expected() > 0));
  if (!even_if_busy && !pool_.idle_workers().any()) return false;
  Worker* best = this;
  PinnedTasks::Stamp oldest = pinned_.newest();
  const auto workers = pool_.workers();
  for (std::size_t step = 1; step < workers.size() && oldest > 0; ++step) {
    Worker& other = *workers[(index_ + step) % workers.size()];
    if (!other.idle() && (!even_if_busy || other.InLongTask(recent_time))) {
      continue;
    }
    if (const auto stamp = other.pinned_.newest(); stamp < oldest) {
      best = &other;
      oldest = stamp;
    }
  }
  const PinnedTasks::Stamp stamp = pool_.NextStamp();
  if (best == this) return false;
  best->pinned_.Expect(stamp);
  task.placed = true;
  best->QueueOf(task).accepted.Push(task);
  best->Alert();
  return true;
}

// Takes the migratable tasks of `other` whose time has come.
bool Worker::FireTimersOf(Worker& other, Clock::time_point now) {
  if (other.migratable_timers_.next() > now) return false;
  std::array<TaskRecord*, kBatch> room;
  const std::span due = other.migratable_timers_.ClaimDue(now, room);
  for (TaskRecord* task : due) MakeMigratableReady(*task);
  TraceSteal(other, due.size());
  return !due.empty();
}

// A busy worker does not steal, but takes what another would leave waiting:
// work of a higher priority than its own, and whatever is behind a long task.
void Worker::HelpNeighbour(Clock::time_point now) {
  const auto workers = pool_.workers();
  do {
    if (++neighbour_ == workers.size()) neighbour_ = 0;
  } while (neighbour_ == index_);
  Worker& other = *workers[neighbour_];
  if (other.idle()) return;
  const bool stuck = other.InLongTask(now);
  if (stuck) {
    FireTimersOf(other, now);
    if (Poller* poller = other.poller()) poller->PollForBusyOwner(now);
  }
  for (int priority = kPriorities - 1; priority >= 0; --priority) {
    RunQueue& own = queues_[priority];
    RunQueue& theirs = other.queues_[priority];
    if (!stuck && &own <= serving_) return;
    if (&own > serving_ && other.HasForksOf(priority) && StealFork(other)) {
      return;
    }
    // With unstarted tasks of its own, it would only open more paths.
    if (StealHalf(other, theirs.migratable) ||
        (!own.HasUnstarted() && (StealHalf(other, theirs.accepted) ||
                                 StealHalf(other, theirs.spawned)))) {
      return;
    }
  }
}

}  // namespace weft::internal
