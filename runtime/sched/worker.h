// One thread of a scheduler.
//
// A task that stops picks its successor and switches straight to it. The
// thread's own stack runs only when there is nothing to pick.
//
// worker_pick.cc decides what runs next, worker_switch.cc goes there,
// worker_maintenance.cc serves timers and descriptors between tasks, and
// worker_idle.cc steals and sleeps.

#ifndef WEFT_RUNTIME_SCHED_WORKER_H_
#define WEFT_RUNTIME_SCHED_WORKER_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <system_error>
#include <utility>

#include "runtime/sched/inbox.h"
#include "runtime/sched/poller.h"
#include "runtime/sched/spare_fibers.h"
#include "runtime/sched/task_queue.h"
#include "runtime/sched/timers.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_record.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

class Pool;

class Worker final : public WorkerBase {
 public:
  Worker(Pool& pool, std::size_t index, bool alone);
  ~Worker();

  // Call before Run. Sets `error` and gives false on failure.
  bool CreateReserveFiber(std::error_code& error);

  static Worker* Current() { return static_cast<Worker*>(CurrentWorker()); }
  // Null unless the caller is a task.
  static Worker* OfTask() {
    Worker* worker = Current();
    return worker && worker->current && MayLeaveThread(*worker->thread_)
               ? worker
               : nullptr;
  }

  Pool& pool() const { return pool_; }
  std::size_t index() const { return index_; }

  // From any thread.

  // Queues a task that only this worker may run.
  void Post(TaskRecord& task) { inbox_.Post(task); }
  // Queues a migratable task that last ran here.
  void PostMigratable(TaskRecord& task);
  void Wake() { inbox_.Wake(); }
  bool asleep() const { return inbox_.asleep(); }
  bool halted() const { return halted_.load(); }
  bool MayHaveStealable() const;
  // Summed over all workers, this is the number of tasks that have started and
  // not ended. One worker's share may be negative, as tasks migrate.
  std::ptrdiff_t live_tasks() const {
    return pinned_count_.get() + migratable_count_.get();
  }
  std::size_t unstarted_tasks() const {
    return spawned_.size() + accepted_.size();
  }

  // On the worker's own thread.

  void Run();
  inline void Spawn(TaskRecord& task);
  void MakeReady(TaskRecord& task) {
    task.next = nullptr;
    *std::exchange(ready_end_, &task.next) = &task;
  }
  void MakeMigratableReady(TaskRecord& task) { Offer(migratable_, task); }
  PendingSwitch Park(const char* what) noexcept override;
  void ParkUntil(Clock::time_point deadline, Waiter& waiter,
                 const char* what) noexcept override;
  PendingSwitch Reschedule() noexcept override;
  bool SliceIsOver() noexcept override { return slice = {64, 64}, false; }
  void Wake(TaskRecord& task) noexcept override;
  bool inherited() const noexcept override;
  // False if the running task neither handles nor throws an exception.
  bool may_have_exceptions() const { return NeedsSlowPath(*thread_); }

  // Brings the next look at the clock closer, for a task that sets a timer.
  void ShortenMaintenanceInterval();
  Timers& timers() { return timers_; }
  Poller* poller() const { return poller_.get(); }
  void SetPoller(std::unique_ptr<Poller> poller);

 private:
  // Why a successor is being picked.
  enum class Cause { kPark, kReschedule, kEnd };

  // A count that other threads read, and only the worker writes.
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
  struct CleanupBody;
  class Search;

  // worker_pick.h and .cc
  inline void MaintainIfDue();
  inline TaskRecord* Pick(Cause cause);
  inline TaskRecord* PickAfterEnd();
  inline TaskRecord* PopReady();
  inline void QueueTurn();
  // Queues `task` here, where other workers may steal it.
  void Offer(TaskQueue& queue, TaskRecord& task) noexcept;
  TaskRecord* PickInTurn(Cause cause);
  inline TaskRecord* PopUnstarted(Cause cause);
  TaskRecord* TakeFrom(TaskQueue& source, std::size_t parts);
  bool PlaceElsewhere(TaskRecord& task, Cause cause);
  bool HasQueued() const;

  // worker_maintenance.cc
  void RunMaintenance();
  void RunDueMaintenance(Clock::time_point now);
  [[noreturn]] void Halt();
  void FireTimers(Clock::time_point now);
  void PrefetchReady();
  void EmptyInbox();

  // worker_switch.cc
  inline PendingSwitch Suspend(TaskRecord* next, const char* what);
  inline void* Prepare(TaskRecord& task);
  inline void EnterTask(TaskRecord& task, void* loop);
  inline void* RecordSwitch(FiberRecord& fiber, TaskRecord* next);
  inline bool Start(TaskState& task);
  FiberRecord* NewFiberFor(TaskState& task);
  bool StartCleanup(TaskState& task);
  [[noreturn]] void CleanUpFailedTasks(FiberRecord& fiber);
  inline void EndTask(TaskState& task, TaskRecord& stand_in);
  [[noreturn]] static inline void RunTasks(FiberRecord& fiber);
  [[noreturn]] inline void LeaveFor(TaskRecord* next, FiberRecord& fiber,
                                    bool migratable, bool reusable);
  void RunFromLoop(TaskRecord& task);

  // worker_idle.cc
  TaskRecord* AwaitTask();

  Pool& pool_;
  const std::size_t index_;
  // The thread's own variables. Looking them up may take a call, for which the
  // switching paths would have to save registers.
  int* errno_ = nullptr;
  FiberRecord** running_ = nullptr;
  const ThreadState* thread_ = nullptr;

  // Tasks that only this worker may run, in order. `turn_` is no task, but
  // a marker in this list: when it reaches the front, the worker serves its
  // three stealable queues for a while.
  TaskRecord* ready_ = nullptr;
  TaskRecord** ready_end_ = &ready_;
  TaskRecord turn_;
  enum class Turn { kNone, kQueued, kOpen } turn_state_ = Turn::kNone;
  std::size_t turn_resumes_ = 0;  // Migratable tasks that it may still run.
  int turn_starts_ = 0;  // New tasks that it may still start after a wait.
  Clock::duration turn_time_{};  // How much longer it may start new tasks.

  int maintenance_interval_ = 1;
  // Each makes the next start take the oldest task of its queue.
  bool spawned_is_aged_ = false;
  bool accepted_is_aged_ = false;
  unsigned spawning_ends_ = 0;  // Tasks that ended just after spawning.
  std::size_t neighbour_ = 0;   // The last worker that was offered a task.
  std::size_t last_steal_size_ = 0;
  bool spin_pays_ = false;  // The last search found work soon.
  Clock::time_point stole_at_;
  Clock::time_point polled_at_;
  Clock::time_point aged_at_;

  // A task that was picked but could not be entered. The thread's own stack
  // tries it again.
  TaskRecord* deferred_ = nullptr;
  SpareFibers spares_;
  // Stands by for cleaning up after a task that gets no stack. Null while it is
  // in use. Further such tasks then queue here, if no other fiber can be had.
  FiberPtr reserve_;
  TaskRecord* failed_ = nullptr;
  Timers timers_;
  std::unique_ptr<Poller> poller_;
  // Tasks that started here less those that ended here, by whether they
  // migrate.
  Count pinned_count_;
  Count migratable_count_;
  std::atomic<bool> halted_ = false;

  TaskQueue spawned_;     // Unstarted, from this worker's tasks.
  TaskQueue accepted_;    // Unstarted, from elsewhere.
  TaskQueue migratable_;  // Started, migratable and ready.
  Inbox inbox_;
};

// Opaque, because a task may have changed threads since it last used errno, and
// the compiler would keep the old address.
void SetErrno(int value) noexcept;

// Keeps the running task on its thread, even if it is migratable.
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
