// A worker's tasks of one priority.

#ifndef WEFT_RUNTIME_SCHED_RUN_QUEUE_H_
#define WEFT_RUNTIME_SCHED_RUN_QUEUE_H_

#include "runtime/sched/aging.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/shared_queue.h"
#include "runtime/sched/spawn_stack.h"
#include "runtime/sched/task_list.h"
#include "runtime/sched/turn.h"
#include "runtime/wait/clock.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

struct RunQueue {
  RunQueue(bool has_thieves, SharedQueue& from_outside)
      : injected(from_outside), spawned(has_thieves) {}

  bool HasOutsideTasks() const { return accepted.size() + injected.size() > 0; }
  bool HasUnstarted() const { return spawned.size() > 0 || HasOutsideTasks(); }
  bool HasStealable() const { return migratable.size() > 0 || HasUnstarted(); }
  bool is_turn() const { return ready.front() == &turn_marker; }
  // Such tasks need no turns.
  bool HasOnlyMigratable() const {
    return is_turn() && !turn_marker.next && !HasUnstarted();
  }

  // For each tick of a worker that has thieves.
  void ReviewBias() {
    migratable.ReviewBias(kUsesPerTickForBias);
    spawned.ReviewBias(kUsesPerTickForBias);
  }

  // Tasks that only this worker may run, in order. `turn_marker` is no task: at
  // the front of this list, it gives the other queues their turn.
  TaskList ready;
  Turn turn;
  bool started_outside = false;  // The last task to start was no own child.
  SharedQueue& injected;         // The pool's tasks from outside.
  TaskRecord turn_marker;
  Clock::time_point served_at;
  Aging spawned_aging;
  Aging outside_aging;

  SharedQueue migratable;  // Started and ready.
  SpawnStack spawned;      // Unstarted, from this worker's tasks.
  SharedQueue accepted;    // Unstarted, from elsewhere.
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_RUN_QUEUE_H_
