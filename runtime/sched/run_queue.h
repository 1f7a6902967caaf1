// A worker's tasks of one priority.

#ifndef WEFT_RUNTIME_SCHED_RUN_QUEUE_H_
#define WEFT_RUNTIME_SCHED_RUN_QUEUE_H_

#include <cstddef>

#include "runtime/sched/aging.h"
#include "runtime/sched/shared_queue.h"
#include "runtime/sched/spawn_stack.h"
#include "runtime/sched/task_list.h"
#include "runtime/wait/clock.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

struct RunQueue {
  // Where the turn of the stealable queues is. worker_pick.cc explains it.
  enum class Stage { kNone, kQueued, kResuming, kStarting, kOverdue };

  RunQueue(bool has_thieves, SharedQueue& from_outside)
      : injected(from_outside), spawned(has_thieves) {}

  bool HasOutsideTasks() const { return accepted.size() + injected.size() > 0; }
  bool HasUnstarted() const { return spawned.size() > 0 || HasOutsideTasks(); }
  bool HasStealable() const { return migratable.size() > 0 || HasUnstarted(); }
  // Such tasks need no turns.
  bool HasOnlyMigratable() const {
    return ready.front() == &turn && !turn.next && !HasUnstarted();
  }

  // Tasks that only this worker may run, in order. `turn` is no task, but a
  // marker in this list: at the front, it gives the other queues their turn.
  TaskList ready;
  Stage stage = Stage::kNone;
  bool started_outside = false;  // The last task to start was no own child.
  // What is left of this turn.
  std::size_t resumes_left = 0;
  int fresh_starts_left = 0;
  int waiting_starts_left = 0;
  SharedQueue& injected;  // The pool's tasks from outside.
  TaskRecord turn;
  Clock::time_point turn_seen_at = kNever;  // At the first tick in this turn.
  Clock::time_point served_at;
  Aging spawned_aging;
  Aging outside_aging;

  SharedQueue migratable;  // Started and ready.
  SpawnStack spawned;      // Unstarted, from this worker's tasks.
  SharedQueue accepted;    // Unstarted, from elsewhere.
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_RUN_QUEUE_H_
