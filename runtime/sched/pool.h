// A scheduler's workers, and the books on which of them sleep.
//
// An idle worker first searches for tasks, then sleeps. New work wakes a
// sleeper only if nobody searches. In return, each worker that stops searching
// looks at every queue once more, after saying so. parking.pml is a model of
// this.

#ifndef WEFT_RUNTIME_SCHED_POOL_H_
#define WEFT_RUNTIME_SCHED_POOL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "runtime/sched/os.h"
#include "runtime/sched/side_threads.h"
#include "runtime/sched/task_queue.h"
#include "runtime/sched/worker.h"
#include "weft/internal/fatal.h"
#include "weft/internal/spin_lock.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::internal {

class Pool {
 public:
  // Sets `error` and gives null on failure.
  static std::unique_ptr<Pool> Create(const SchedulerOptions& options,
                                      std::error_code& error);
  explicit Pool(const SchedulerOptions& options);
  // Waits for all tasks.
  ~Pool();

  // A failure shares this, as it may be reported after the pool has gone.
  const std::shared_ptr<const SchedulerOptions>& options() const {
    return options_;
  }
  std::span<const std::unique_ptr<Worker>> workers() const { return workers_; }
  SideThreads& side_threads() { return side_threads_; }
  // Tasks spawned from outside.
  TaskQueue& injected() { return injected_; }

  bool inherited() const { return forks_ != os::forks; }
  void RefuseIfInherited() const {
    if (inherited()) {
      Die("a Scheduler from before fork() was used in the child");
    }
  }

  // Call after pushing to a TaskQueue.
  void Announce() {
    if (wants_notice_.load()) [[unlikely]] {
      WakeOne();
    }
  }

  // Keeps the pool alive for a thread that readies one of its tasks.
  void BeginVisit() { ++visitors_; }
  void EndVisit() { --visitors_; }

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
  void Finish();
  bool MayHaveStealable() const;
  // These two need `lock_`.
  void SetSearchers(std::size_t searchers);
  bool IsDrained() const;

  const std::shared_ptr<const SchedulerOptions> options_;
  const std::uint16_t forks_ = os::forks;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::unique_ptr<os::Thread>> threads_;
  // Some worker sleeps, and none searches.
  std::atomic<bool> wants_notice_ = false;
  std::atomic<bool> finished_ = false;

  TaskQueue injected_{/*shared=*/true};

  SpinLock lock_;
  std::size_t searchers_ = 0;
  std::vector<Worker*> sleepers_;
  bool closing_ = false;
  std::atomic<std::size_t> visitors_ = 0;
  WaitGroup drained_{1};
  SideThreads side_threads_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_POOL_H_
