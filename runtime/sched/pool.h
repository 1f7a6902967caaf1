// A scheduler's workers, from their start to their end.

#ifndef WEFT_RUNTIME_SCHED_POOL_H_
#define WEFT_RUNTIME_SCHED_POOL_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "runtime/base/process.h"
#include "runtime/sched/blocking_pool.h"
#include "runtime/sched/idle_workers.h"
#include "runtime/sched/monitor.h"
#include "runtime/sched/os.h"
#include "runtime/sched/pinned_tasks.h"
#include "runtime/sched/shared_queue.h"
#include "runtime/sched/time_source.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/wait.h"
#include "weft/internal/countdown.h"
#include "weft/internal/fatal.h"
#include "weft/scheduler.h"

namespace weft::internal {

class Pool {
 public:
  // Sets `error` and gives null on failure.
  static std::unique_ptr<Pool> Create(const SchedulerOptions& options,
                                      std::error_code& error,
                                      TimeSource& time = TimeSource::Real());
  Pool(const SchedulerOptions& options, TimeSource& time);
  // Waits for all tasks.
  ~Pool();

  // The Scheduler that owns `pool`.
  static std::unique_ptr<Scheduler> Wrap(std::unique_ptr<Pool> pool);
  Scheduler* owner() const { return owner_; }
  void SetOwner(Scheduler& owner);
  static Pool& Of(Scheduler& owner) { return *owner.pool_; }
  // Both as for Scheduler::Spawn.
  void Submit(TaskState& task) { owner_->Submit(task); }
  bool all_migratable() const { return owner_->all_migratable_; }

  bool OwnsThisThread() const;
  // Such a pool is a local of a destructor or an atexit handler, and no static.
  bool made_during_exit() const { return made_during_exit_; }

  // These two are for exit(). The first waits for the tasks as long as their
  // number keeps falling, and gives whether all have ended.
  bool DrainAtExit();
  // Stops the other workers for good at their next switch, before the statics
  // that their tasks use are destroyed. The pool must never be destroyed then.
  void Halt();
  bool MustHalt(const Worker& worker) const {
    return halting_.load() && &worker != exiting_worker_;
  }

  // Shared, because a failure may be reported after the pool has gone.
  const std::shared_ptr<const SchedulerOptions>& options() const {
    return options_;
  }
  std::span<const std::unique_ptr<Worker>> workers() const { return workers_; }
  Worker& lent_worker() { return *lent_worker_; }
  Monitor& monitor() { return monitor_; }
  std::size_t thread_count() const { return thread_count_; }
  // Whether there are fewer workers than processors.
  bool leaves_a_processor() const { return thread_count_ < processors_; }
  IdleWorkers& idle_workers() { return idle_workers_; }
  BlockingPool& blocking_pool() { return blocking_pool_; }
  // That of the thread which created the pool. All its threads start with it.
  const os::SignalMask& signal_mask() const { return signal_mask_; }

  // Queues a task for any worker. For threads that are not among them.
  void Inject(TaskRecord& task);
  bool HasInjectedTasks() const;
  // Where `worker` finds those.
  SharedQueue& InjectedFor(const Worker& worker, int priority) {
    return worker.lent() ? never_filled_ : injected_[priority];
  }

  // For a task whose options name a worker.
  void PostTo(Worker& worker, TaskRecord& task);
  void PostToLentWorker(TaskRecord& task);
  void EndAddressedTask(const Worker& worker);
  // Runs the lent worker on the calling thread until `task` is done.
  void Lend(const TaskState& task);

  // See PinnedTasks. It advances only where placement may depend on it, since
  // busy workers would otherwise fight over it.
  PinnedTasks::Stamp stamp() const {
    return stamp_.load(std::memory_order_relaxed);
  }
  PinnedTasks::Stamp NextStamp() {
    return stamp_.fetch_add(1, std::memory_order_relaxed) + 1;
  }

  bool inherited() const { return fork_generation_ != os::fork_generation; }
  void RefuseIfInherited() const {
    if (inherited()) {
      Die("a Scheduler from before fork() was used in the child");
    }
  }

  // Call after queueing a task that other workers may take.
  void NotifyNewWork() {
    if (idle_workers_.wake_needed()) [[unlikely]] {
      WakeOne();
    }
  }

  // Keeps the pool alive while another thread queues a task. That task may run
  // and let the pool be destroyed before the call has returned.
  class OutsideCall {
   public:
    explicit OutsideCall(Pool& pool) : pool_(pool) { ++pool_.outside_calls_; }
    OutsideCall(const OutsideCall&) = delete;
    OutsideCall& operator=(const OutsideCall&) = delete;
    ~OutsideCall() { --pool_.outside_calls_; }

   private:
    Pool& pool_;
  };

  // For a searcher that has found a task.
  void EndSearch(const Inbox& worker);
  // For a worker that has begun to sleep. False if it should not after all.
  bool MaySleep();

  // Whether the workers are to exit.
  bool finished() const { return finished_.load(); }

 private:
  void WakeOne();
  void BeginClose();
  void Finish();
  std::size_t CountUnfinished() const;
  bool MayHaveStealable() const;
  bool IsDrained() const;

  const std::shared_ptr<const SchedulerOptions> options_;
  const std::size_t processors_ = os::UsableProcessors();
  const std::size_t thread_count_;
  const std::uint16_t fork_generation_ = os::fork_generation;
  const bool made_during_exit_ = os::IsExiting();
  const os::SignalMask signal_mask_ = os::CurrentSignalMask();
  Scheduler* owner_ = nullptr;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<Worker> lent_worker_;
  std::vector<std::unique_ptr<os::Thread>> threads_;
  std::atomic<bool> closing_ = false;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> halting_ = false;
  // The destructor is waiting, on a thread that it cannot lend.
  std::atomic<bool> lending_is_over_ = false;
  const Worker* exiting_worker_ = nullptr;

  IdleWorkers idle_workers_;
  std::array<SharedQueue, kPriorities> injected_;
  SharedQueue never_filled_;

  alignas(kCacheLine) std::atomic<PinnedTasks::Stamp> stamp_ = 1;
  alignas(kCacheLine) std::atomic<std::size_t> outside_calls_ = 0;
  std::atomic<std::size_t> addressed_tasks_ = 0;
  std::atomic<std::size_t> lent_tasks_ = 0;  // Among those.
  Countdown drained_{1};
  BlockingPool blocking_pool_;
  Monitor monitor_{*this};
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_POOL_H_
