// One thread of a scheduler.
//
// A task that stops picks its successor and switches straight to it. The
// thread's own stack runs only when there is nothing to pick.
//
// worker_pick.cc decides what runs next, worker_switch.cc goes there,
// worker_chores.cc comes between tasks, and worker_idle.cc steals and sleeps.

#ifndef WEFT_RUNTIME_SCHED_WORKER_H_
#define WEFT_RUNTIME_SCHED_WORKER_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "runtime/sched/doorbell.h"
#include "runtime/sched/inbox.h"
#include "runtime/sched/spare_fibers.h"
#include "runtime/sched/task_queue.h"
#include "runtime/sched/timers.h"
#include "weft/internal/parking.h"
#include "weft/internal/task_record.h"
#include "weft/internal/task_state.h"

namespace weft::internal {

class Pool;

class Worker : public WorkerBase {
 public:
  Worker(Pool& pool, std::size_t index, bool alone);

  static Worker* Current() { return static_cast<Worker*>(CurrentWorker()); }
  // Null unless the caller is a task.
  static Worker* OfTask() {
    Worker* worker = Current();
    return CurrentTask(worker) ? worker : nullptr;
  }

  Pool& pool() const { return pool_; }
  std::size_t index() const { return index_; }

  // From any thread.

  // Queues a task that only this worker may run.
  void Post(TaskRecord& task) { inbox_.Post(task); }
  // Queues a migratable task that last ran here.
  void PostMigrant(TaskRecord& task);
  void Rouse() { inbox_.Rouse(); }
  bool asleep() const { return inbox_.asleep(); }
  bool MayHaveStealable() const;
  // Only the sum over all workers means anything: the tasks under way.
  std::ptrdiff_t residents() const { return pinned_.get() + roaming_.get(); }

  // On the worker's own thread.

  void Run();
  inline void Spawn(TaskRecord& task);
  void MakeReady(TaskRecord& task) {
    task.next = nullptr;
    *std::exchange(ready_end_, &task.next) = &task;
  }
  void MakeMigrantReady(TaskRecord& task) { Offer(migrants_, task); }
  inline Hop Park(const char* what);
  inline Hop Reschedule();
  void ForbidSuspension(int change);
  bool may_suspend() const { return no_suspend_scopes_ == 0; }

  // Brings the next look at the clock closer, for a task that sets a timer.
  void BecomeWatchful();
  // When the worker last looked at the clock.
  Clock::time_point recent_time() const { return chores_at_; }
  Timers& timers() { return timers_; }
  Poller* poller() const { return poller_.get(); }
  void SetPoller(std::unique_ptr<Poller> poller);

 private:
  // Why a successor is being picked.
  enum class Cause { kPark, kReschedule, kEnd };

  // Written by the worker alone.
  class Count {
   public:
    WEFT_ALWAYS_INLINE std::ptrdiff_t get() const {
      return value_.load(std::memory_order_relaxed);
    }
    WEFT_ALWAYS_INLINE void Add(std::ptrdiff_t change) {
      value_.store(get() + change, std::memory_order_relaxed);
    }

   private:
    std::atomic<std::ptrdiff_t> value_ = 0;
  };

  struct Body;
  class Search;

  // worker_pick.h and .cc
  inline void Tick();
  inline TaskRecord* Pick(Cause cause);
  inline TaskRecord* PickAfterEnd();
  inline TaskRecord* PopReady();
  inline void QueueTurn();
  // Queues `task` here, where other workers may steal it.
  void Offer(TaskQueue& queue, TaskRecord& task) noexcept;
  TaskRecord* PickInTurn(Cause cause);
  inline TaskRecord* PopUnstarted(Cause cause);
  TaskRecord* TakeFrom(TaskQueue& source, std::size_t parts);
  bool GiveAway(TaskRecord& task, Cause cause);
  bool HasQueued() const;

  // worker_chores.cc
  void DoChores();
  void DoDueChores(Clock::time_point now);
  void FireTimers(Clock::time_point now);
  void PrefetchReady();
  void EmptyInbox();

  // worker_switch.cc
  inline Hop Suspend(TaskRecord* next, const char* what);
  inline void* Prepare(TaskRecord& task);
  inline void EnterTask(FiberRecord*& running, TaskRecord& task, void* loop);
  inline void* HandOver(FiberRecord*& running, FiberRecord& fiber,
                        TaskRecord* next);
  inline bool Start(TaskState& task);
  FiberRecord* NewFiberFor(TaskState& task);
  [[noreturn]] static inline void RunTasks(FiberRecord& fiber);
  [[noreturn]] inline void LeaveFor(TaskRecord* next, FiberRecord& fiber,
                                    bool migrant, bool reusable);
  void RunFromLoop(TaskRecord& task);

  // worker_idle.cc
  TaskRecord* AwaitTask();

  Pool& pool_;
  const std::size_t index_;

  // Tasks that only this worker may run, in order. `turn_` stands among them
  // for the three queues below.
  TaskRecord* ready_ = nullptr;
  TaskRecord** ready_end_ = &ready_;
  TaskRecord turn_;
  enum class Turn { kNone, kQueued, kOpen } turn_state_ = Turn::kNone;
  std::size_t turn_migrants_ = 0;  // How many more the open turn may run.
  int turn_starts_ = 0;
  Clock::duration turn_time_{};  // What is left of it.

  int picks_to_chores_ = 0;
  int chore_interval_ = 1;
  int no_suspend_scopes_ = 0;
  // The next start takes the oldest task of that queue.
  bool spawned_is_aged_ = false;
  bool accepted_is_aged_ = false;
  unsigned spawning_ends_ = 0;
  std::size_t neighbour_ = 0;
  std::size_t last_haul_ = 0;  // The size of the last theft.
  bool spin_pays_ = false;
  Clock::time_point stole_at_;
  Clock::time_point chores_at_;
  Clock::time_point polled_at_;
  Clock::time_point aged_at_;

  // Picked, but for the thread's own stack to deal with.
  TaskRecord* deferred_ = nullptr;
  SpareFibers spares_;
  Timers timers_;
  std::unique_ptr<Poller> poller_;
  // Tasks that started here less those that ended here, by whether they
  // migrate.
  Count pinned_;
  Count roaming_;

  TaskQueue spawned_;   // Unstarted, from this worker's tasks.
  TaskQueue accepted_;  // Unstarted, from elsewhere.
  TaskQueue migrants_;  // Started, migratable and ready.
  Inbox inbox_;
};

// Keeps the running task on its thread, through waits that only that thread or
// their limit can end.
class PinScope {
 public:
  explicit PinScope(TaskRecord& task)
      : task_(task), was_migratable_(std::exchange(task.migratable, false)) {}
  PinScope(const PinScope&) = delete;
  PinScope& operator=(const PinScope&) = delete;
  ~PinScope() { task_.migratable = was_migratable_; }

 private:
  TaskRecord& task_;
  const bool was_migratable_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_WORKER_H_
