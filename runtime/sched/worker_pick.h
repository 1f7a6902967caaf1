// The fast paths of queueing a task and choosing the next one.

#ifndef WEFT_RUNTIME_SCHED_WORKER_PICK_H_
#define WEFT_RUNTIME_SCHED_WORKER_PICK_H_

#include <cstddef>

#include "runtime/sched/pool.h"
#include "runtime/sched/run_queue.h"
#include "runtime/sched/task_list.h"
#include "runtime/sched/turn.h"
#include "runtime/sched/worker.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

// The most tasks that move between two queues at once.
inline constexpr std::size_t kBatch = 128;

WEFT_ALWAYS_INLINE void Worker::Serve(RunQueue& queue) {
  if (&queue > serving_) [[unlikely]] {
    serving_ = &queue;
  }
}

WEFT_ALWAYS_INLINE void Worker::MakeReady(TaskRecord& task) {
  RunQueue& queue = QueueOf(task);
  queue.ready.PushBack(task);
  Serve(queue);
}

WEFT_ALWAYS_INLINE void Worker::QueueTurn(RunQueue& queue) {
  if (queue.turn.stage() != Turn::Stage::kNone) return;
  queue.turn.Queue();
  queue.ready.PushBack(queue.turn_marker);
  Serve(queue);
}

WEFT_ALWAYS_INLINE void Worker::AnnounceMigratable(RunQueue& queue) {
  QueueTurn(queue);
  // An idle worker first takes one itself.
  if (!idle()) pool_.NotifyNewWork();
}

WEFT_ALWAYS_INLINE void Worker::MakeMigratableReady(TaskRecord& task) {
  RunQueue& queue = QueueOf(task);
  queue.migratable.PushAsOwner(task);
  AnnounceMigratable(queue);
}

WEFT_ALWAYS_INLINE void Worker::Spawn(TaskRecord& task) {
  RunQueue& queue = QueueOf(task);
  if (!queue.spawned.Push(task)) [[unlikely]] {
    return SpawnSlowly(task);
  }
  QueueTurn(queue);
  if (!alone_) pool_.NotifyNewWork();
}

WEFT_ALWAYS_INLINE void Worker::ExpectJoin() {
  joining_ = serving_->spawned.has_new_family();
  pinned_.ForgetNewcomer();
}

WEFT_ALWAYS_INLINE bool Worker::TickIsDue() const {
  return picks_until_tick < 0 || inbox_.has_news();
}

// Call before each Pick.
WEFT_ALWAYS_INLINE void Worker::TickIfDue() {
  --picks_until_tick;
  if (TickIsDue()) [[unlikely]] {
    Tick(nullptr);
  }
}

// Null unless the next task is simply the first in its queue.
WEFT_ALWAYS_INLINE TaskRecord* Worker::PickQuickly() {
  RunQueue& queue = *serving_;
  if (!queue.is_turn()) return queue.ready.Pop();
  return queue.HasOnlyMigratable() ? queue.migratable.PopLoneAsOwner()
                                   : nullptr;
}

// Null if the worker has nothing of its own.
WEFT_ALWAYS_INLINE TaskRecord* Worker::Pick(Cause cause) {
  TaskRecord* task = PickQuickly();
  return task ? task : PickSlowly(cause);
}

// Pick(Cause::kEnd), with a short cut for a row of siblings.
WEFT_ALWAYS_INLINE TaskRecord* Worker::PickAfterEnd() {
  RunQueue& queue = *serving_;
  if (queue.turn.stage() == Turn::Stage::kStarting && queue.is_turn() &&
      queue.spawned.has_siblings() && !queue.spawned.has_new_family()) {
    if (TaskRecord* task = queue.spawned.Pop()) return task;
  }
  return Pick(Cause::kEnd);
}

// Moves tasks of one kind and priority into this worker's own queue for them.
template <typename Queue>
std::size_t Worker::TakeFrom(Queue& source, std::size_t parts,
                             std::size_t most) {
  TaskList tasks;
  const std::size_t count = source.Take(tasks, parts, most);
  if (count == 0) return 0;
  RunQueue& queue = QueueOf(*tasks.front());
  (tasks.front()->fiber ? queue.migratable : queue.accepted).Push(tasks, count);
  QueueTurn(queue);
  if (count > 1 && !idle()) pool_.NotifyNewWork();
  return count;
}

template <typename Queue>
std::size_t Worker::StealHalf(Worker& victim, Queue& source) {
  const std::size_t count = TakeFrom(source, 2, kBatch);
  // It may have been expecting one of them.
  if (count > 0) victim.pinned_.Expect(0);
  TraceSteal(victim, count);
  return count;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_WORKER_PICK_H_
