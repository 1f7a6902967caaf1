// Workers that search, sleep and shut down. The record of idle workers, the
// inboxes and the queues are the library's. The loop that joins them follows
// worker_idle.cc and pool.cc, and has the names of their functions. It is much
// shorter than the real one in pool_scenarios.cc, so rare orders come up
// sooner.

#include <algorithm>
#include <atomic>
#include <chrono>

#include "conformance/scheduling/weak_memory.h"
#include "runtime/sched/idle_workers.h"
#include "runtime/sched/inbox.h"
#include "runtime/sched/shared_queue.h"
#include "runtime/sched/task_list.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/task_record.h"

namespace weft::weak_memory {
namespace {

using namespace internal;

// Two tasks must run at once: the first keeps its worker until the second has
// run. So a wake-up that is lost is a deadlock.
//
// Either both come from outside, and must not need the watcher, or the first
// offers the second without a fence, which the watcher must make up for.
template <bool kIsOffered>
class TwoTasks {
 public:
  void Run(int thread) {
    if (thread < kWorkers) return Work(workers_[thread]);
    if (thread > kWorkers) return;
    for (int i = 0; i < (kIsOffered ? 1 : 2); ++i) {
      for (unsigned steps = Choose(30); steps > 0; --steps) Yield();
      injected_.Push(tasks_[i]);
      NotifyNewWork();
    }
    if (Choose(2)) both_ran_.WaitForSignal();
    closing_ = true;
    workers_[0].inbox.Alert();
  }

  void Check() const { Expect(started_ == 2); }

 private:
  static constexpr int kWorkers = 2;

  struct Worker {
    ConditionEvent event;
    Inbox inbox{event};
  };

  void Work(Worker& worker) {
    while (!finished_) {
      if (worker.inbox.has_news()) worker.inbox.TakeAll();
      TaskList taken;
      if (injected_.Take(taken, 1, 1) || offered_.Take(taken, 1, 1)) {
        EndSearch(worker);
        RunTask(*taken.Pop());
        idle_.BeginSearch();
      } else {
        Sleep(worker);
      }
    }
  }

  void RunTask(const TaskRecord& task) {
    started_.fetch_add(1, std::memory_order_relaxed);
    if (&task == &tasks_[1]) return second_ran_.Signal();
    if (kIsOffered) {
      offered_.PushAsOwner(tasks_[1]);
      NotifyNewWork();
    }
    second_ran_.WaitForSignal();
    both_ran_.Signal();
  }

  void NotifyNewWork() {
    if (idle_.wake_needed()) idle_.WakeOne();
  }

  bool MayHaveStealable() const {
    return injected_.MayHaveTasks() || offered_.MayHaveTasks();
  }

  void EndSearch(const Worker& worker) {
    idle_.BecomeBusy(worker.inbox);
    if (idle_.wake_needed() && MayHaveStealable()) idle_.WakeOne();
  }

  void Sleep(Worker& worker) {
    if (!worker.inbox.FallAsleep()) return;
    const bool watches = idle_.BeginSleep(worker.inbox) && kIsOffered;
    const auto deadline =
        watches ? Clock::now() + std::chrono::seconds(1) : kNever;
    worker.inbox.SleepUntil(MaySleep() ? deadline : WaitLimit::kAtOnce);
    idle_.EndSleep(worker.inbox);
    Yield();  // Every store is seen in the end.
  }

  bool MaySleep() {
    const auto is_drained = [this] {
      return workers_[0].inbox.asleep() && workers_[1].inbox.asleep() &&
             !MayHaveStealable();
    };
    if (closing_ && idle_.AllAsleepAnd(is_drained) &&
        !finished_.exchange(true)) {
      for (Worker& worker : workers_) worker.inbox.Alert();
    }
    return !finished_ && !MayHaveStealable();
  }

  Worker workers_[kWorkers];
  IdleWorkers idle_{kWorkers};
  SharedQueue injected_, offered_;
  TaskRecord tasks_[2];
  ConditionEvent second_ran_, both_ran_;
  std::atomic<int> started_ = 0;
  std::atomic<bool> closing_ = false, finished_ = false;
};

const bool kHasSleeps =
    Add<TwoTasks<false>>("outside_work") && Add<TwoTasks<true>>("offered_work");

}  // namespace
}  // namespace weft::weak_memory
