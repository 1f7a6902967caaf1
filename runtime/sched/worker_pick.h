// The fast paths of choosing a worker's next task.

#ifndef WEFT_RUNTIME_SCHED_WORKER_PICK_H_
#define WEFT_RUNTIME_SCHED_WORKER_PICK_H_

#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

// Call before each Pick.
WEFT_ALWAYS_INLINE void Worker::MaintainIfDue() {
  if (--picks_until_tick < 0 || inbox_.has_tasks()) [[unlikely]] {
    RunMaintenance();
  }
}

WEFT_ALWAYS_INLINE TaskRecord* Worker::PopReady() {
  TaskRecord* task = ready_;
  if (task && !(ready_ = task->next)) ready_end_ = &ready_;
  return task;
}

// Null if the worker has nothing of its own.
WEFT_ALWAYS_INLINE TaskRecord* Worker::Pick(Cause cause) {
  return ready_ == &turn_ ? PickInTurn(cause) : PopReady();
}

// Pick(Cause::kEnd), with a short cut for a row of siblings.
WEFT_ALWAYS_INLINE TaskRecord* Worker::PickAfterEnd() {
  if (turn_state_ == Turn::kOpen && turn_resumes_ == 0 &&
      turn_time_.count() > 0 && !spawned_.has_new_run()) {
    if (TaskRecord* task = spawned_.PopLatestRun()) return task;
  }
  return Pick(Cause::kEnd);
}

WEFT_ALWAYS_INLINE void Worker::QueueTurn() {
  if (turn_state_ != Turn::kNone) return;
  turn_state_ = Turn::kQueued;
  MakeReady(turn_);
}

// A scheduler with one worker needs no lock and wakes nobody, so that path
// makes no call.
WEFT_ALWAYS_INLINE void Worker::Spawn(TaskRecord& task) {
  spawned_.PushIfUnshared(&task) ? QueueTurn() : Offer(spawned_, task);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_WORKER_PICK_H_
