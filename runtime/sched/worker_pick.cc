// Which task a worker runs next.
//
// It serves the highest priority that has work. There, ready tasks go round in
// order, and once in each round the stealable queues have their turn:
//
//   1. The migratable tasks that were ready resume.
//   2. One task that has been passed over starts, if one is due.
//   3. The next task of the newest family starts, or else one from outside.
//   4. Each time a task stops, its first child or else its next sibling starts.
//   5. Without either, steps 3 and 4 happen once more, and the turn is over. So
//      parents whose children have ended get to end too, before the walk has
//      entered many other subtrees.

#include "runtime/sched/worker_pick.h"

#include <cstddef>
#include <utility>

#include "runtime/sched/aging.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/run_queue.h"
#include "runtime/sched/time_source.h"
#include "runtime/sched/turn.h"
#include "runtime/sched/worker.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

Worker::Worker(Pool& pool, std::size_t index, TimeSource& time)
    : pool_(pool),
      thread_of_(index == Scheduler::kLentWorker ? nullptr : &pool),
      index_(index),
      alone_(lent() || pool.thread_count() == 1),
      time_(time),
      neighbour_(index),
      event_(time.NewEvent()),
      queues_{{{!alone_, pool.InjectedFor(*this, 0)},
               {!alone_, pool.InjectedFor(*this, 1)},
               {!alone_, pool.InjectedFor(*this, 2)}}},
      inbox_(*event_) {
  serving_ = queues_.data();
}

Worker::~Worker() {
  for (FreeRecord* list : free_records) {
    while (list) ::operator delete(std::exchange(list, list->next));
  }
}

std::size_t Worker::CountUnstarted() const {
  std::size_t count = 0;
  for (const RunQueue& queue : queues_) {
    count += queue.spawned.size() + queue.accepted.size();
  }
  return count;
}

// For what other threads have put into the queues.
void Worker::QueueTurns() {
  for (RunQueue& queue : queues_) {
    if (queue.HasStealable()) QueueTurn(queue);
  }
}

void Worker::SpawnSlowly(TaskRecord& task) {
  RunQueue& queue = QueueOf(task);
  SpawnStack& stack = queue.spawned;
  if (!stack.Push(task) && !(stack.Grow() && stack.Push(task))) {
    queue.accepted.Push(task);
  }
  QueueTurn(queue);
  pool_.NotifyNewWork();
}

TaskRecord* Worker::PickSlowly(Cause cause) {
  if (serving_->HasOnlyMigratable()) {
    if (TaskRecord* task = serving_->migratable.PopAsOwner()) return task;
  }
  for (;; --serving_) {
    if (TaskRecord* task = PickFrom(*serving_, cause)) return task;
    if (serving_ == queues_.data()) return nullptr;
  }
}

TaskRecord* Worker::PickFrom(RunQueue& queue, Cause cause) {
  while (queue.is_turn()) {
    if (TaskRecord* task = PickInTurn(queue, cause)) return task;
    queue.ready.Pop();
    queue.turn.End();
    if (queue.HasStealable()) QueueTurn(queue);
  }
  return queue.ready.Pop();
}

// Null at the end of the turn.
WEFT_ALWAYS_INLINE TaskRecord* Worker::PickInTurn(RunQueue& queue,
                                                  Cause cause) {
  Turn& turn = queue.turn;
  if (turn.stage() == Turn::Stage::kQueued) {
    turn.BeginResuming(queue.migratable.size());
  }
  if (turn.stage() == Turn::Stage::kResuming) {
    if (turn.AdmitResume()) {
      if (TaskRecord* task = queue.migratable.PopAsOwner()) return task;
    }
    turn.BeginStarting();
    if (TaskRecord* task = PopPassedOver(queue)) return task;
  }
  return PickUnstarted(queue, cause);
}

WEFT_ALWAYS_INLINE TaskRecord* Worker::PickUnstarted(RunQueue& queue,
                                                     Cause cause) {
  SpawnStack& spawned = queue.spawned;
  // A parent that has ended holds no stack, so its children are in no hurry.
  const bool child = spawned.has_new_family() && cause == Cause::kWait;
  // Tasks from outside count as siblings of one another.
  const bool sibling = !spawned.has_new_family() &&
                       (spawned.has_siblings() ||
                        (queue.started_outside && spawned.size() == 0));
  const bool adds_stack = cause != Cause::kEnd && !child;
  if (!queue.turn.AdmitStart(child || sibling, adds_stack)) return nullptr;
  const bool stays = std::exchange(joining_, false) || alone_;
  for (;;) {
    TaskRecord* task = spawned.Pop();
    queue.started_outside = !task;
    if (!task && !(task = PopOutside(queue))) return nullptr;
    // An idle worker gains more by stealing an older family than from this
    // task, unless that must be set apart from one that has just started here.
    const bool leaves_better_work =
        spawned.has_older_family() && !pinned_.HasNewcomer(recent_time);
    if (stays || leaves_better_work || !PlaceElsewhere(*task, child))
      return task;
    if (!spawned.has_siblings() && !queue.started_outside) return nullptr;
  }
}

WEFT_ALWAYS_INLINE TaskRecord* Worker::PopPassedOver(RunQueue& queue) {
  const Aging::Load load = {live_tasks(),
                            static_cast<std::ptrdiff_t>(queue.spawned.size())};
  TaskRecord* task = nullptr;
  // A new family alone has passed nothing over.
  if (queue.spawned.size() <= queue.spawned.new_family_size()) {
    queue.spawned_aging.Reset(recent_time);
  } else if (queue.spawned_aging.IsDue(recent_time, load) &&
             queue.spawned.CheckPassedOver()) {
    queue.spawned_aging.NoteStart(recent_time, load);
    task = queue.spawned.PopBottom();
  }
  // Tasks from outside have no order to keep, so they need not wait.
  if (load.unstarted == 0 || !queue.HasOutsideTasks()) {
    queue.outside_aging.Reset(recent_time);
  } else if (!task && (queue.outside_aging.IsCheap(load) ||
                       queue.outside_aging.IsDue(recent_time, load))) {
    queue.outside_aging.NoteStart(recent_time, load);
    task = PopOutside(queue);
  }
  return task && !PlaceElsewhere(*task, false) ? task : nullptr;
}

TaskRecord* Worker::PopOutside(RunQueue& queue) {
  if (queue.accepted.size() == 0 && queue.injected.size() > 0) {
    TakeFrom(queue.injected, pool_.thread_count(), kBatch);
  }
  return queue.accepted.PopAsOwner();
}

}  // namespace weft::internal
