// A scheduler's workers, and the record of which of them sleep.
//
// An idle worker first searches for tasks, then sleeps. New work wakes a
// sleeper only if nobody searches. So that none is missed, a worker that stops
// searching first records that, and then looks at every queue once more.
// parking.pml is a model of this.

#ifndef WEFT_RUNTIME_SCHED_POOL_H_
#define WEFT_RUNTIME_SCHED_POOL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "runtime/base/process.h"
#include "runtime/sched/blocking_pool.h"
#include "runtime/sched/os.h"
#include "runtime/sched/task_queue.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/latch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/spin_lock.h"
#include "weft/scheduler.h"

namespace weft::internal {

class Pool {
 public:
  // Sets `error` and gives null on failure.
  static std::unique_ptr<Pool> Create(const SchedulerOptions& options,
                                      std::error_code& error);
  explicit Pool(const SchedulerOptions& options);
  // Waits for all tasks.
  ~Pool();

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
  BlockingPool& blocking_pool() { return blocking_pool_; }
  // That of the thread which created the pool. All its threads start with it.
  const os::SignalMask& signal_mask() const { return signal_mask_; }
  // Tasks spawned from outside.
  TaskQueue& injected() { return injected_; }

  bool inherited() const { return fork_generation_ != os::fork_generation; }
  void RefuseIfInherited() const {
    if (inherited()) {
      Die("a Scheduler from before fork() was used in the child");
    }
  }

  // Call after pushing to a TaskQueue.
  void NotifyNewWork() {
    if (wake_needed_.load()) [[unlikely]] {
      WakeOne();
    }
  }

  // Keeps the pool alive while another thread queues a task. That task may run
  // and let the pool be destroyed before the call has returned.
  void BeginOutsideCall() { ++outside_calls_; }
  void EndOutsideCall() { --outside_calls_; }

  void BeginSearch();
  void EndSearch();
  // For a searcher whose inbox is asleep. False if it should not sleep after
  // all. EndSleep follows either way, and makes it a searcher again.
  bool BeginSleep(Worker& worker);
  void EndSleep(Worker& worker);

  // Whether the workers are to exit.
  bool finished() const { return finished_.load(); }

 private:
  void WakeOne();
  void BeginClose();
  void Finish();
  std::size_t CountUnfinished() const;
  bool MayHaveStealable() const;
  // These two need `lock_`.
  void SetSearchers(std::size_t searchers);
  bool IsDrained() const;

  const std::shared_ptr<const SchedulerOptions> options_;
  const std::uint16_t fork_generation_ = os::fork_generation;
  const bool made_during_exit_ = os::IsExiting();
  const os::SignalMask signal_mask_ = os::CurrentSignalMask();
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::unique_ptr<os::Thread>> threads_;
  // Some worker sleeps, and none searches.
  std::atomic<bool> wake_needed_ = false;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> halting_ = false;
  const Worker* exiting_worker_ = nullptr;

  TaskQueue injected_{/*shared=*/true};

  SpinLock lock_;
  std::size_t searchers_ = 0;
  std::vector<Worker*> sleepers_;
  enum class Phase { kOpen, kClosing, kDrained } phase_ = Phase::kOpen;
  std::atomic<std::size_t> outside_calls_ = 0;
  Latch drained_;
  BlockingPool blocking_pool_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_POOL_H_
