// One thread of a scheduler.
//
// A task that stops picks its successor and switches straight to it. The
// thread's own stack runs only when there is nothing to pick.
//
// worker_pick.cc decides what runs next, worker_switch.cc goes there,
// worker_tick.cc serves timers and descriptors between tasks, worker_share.cc
// moves tasks between workers, and worker_idle.cc searches and sleeps.
// fork_join.cc makes tasks of the forks of weft/parallel.h.

#ifndef WEFT_RUNTIME_SCHED_WORKER_H_
#define WEFT_RUNTIME_SCHED_WORKER_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <system_error>
#include <utility>

#include "runtime/sched/inbox.h"
#include "runtime/sched/pinned_tasks.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/poller.h"
#include "runtime/sched/run_queue.h"
#include "runtime/sched/spare_fibers.h"
#include "runtime/sched/time_source.h"
#include "runtime/sched/timers.h"
#include "runtime/sched/trace_buffer.h"
#include "weft/internal/fork_join.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_record.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"
#include "weft/scheduler.h"

namespace weft::internal {

class Pool;

class Worker final : public ForkingWorker {
 public:
  // `index` may be Scheduler::kLentWorker.
  Worker(Pool& pool, std::size_t index, TimeSource& time);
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
  bool lent() const { return index_ == Scheduler::kLentWorker; }
  // Whether this is one of the threads that `pool` has started.
  bool IsThreadOf(const Pool& pool) const { return thread_of_ == &pool; }

  // From any thread.

  void Wake(Waiter& waiter) noexcept override;
  bool inherited() const noexcept override;
  // Queues a task that only this worker may run.
  void Post(TaskRecord& task) { inbox_.Post(task); }
  void Alert() { inbox_.Alert(); }
  bool asleep() const { return inbox_.asleep(); }
  // Whether it searches or sleeps.
  bool idle() const { return idle_.load(std::memory_order_relaxed); }
  bool busy() const { return lent() ? being_lent_ && !asleep() : !idle(); }
  bool halted() const { return halted_.load(); }
  // Changes at the first switch after Alert, and at some others.
  std::size_t progress() const { return progress_.get(); }
  bool MayHaveStealable() const;
  // Whether a task of its own could run. Only a hint unless it is stuck.
  bool HasWaitingTasks(Clock::time_point now) const;
  Clock::time_point next_timer() const {
    return std::min(pinned_timers_.next(), migratable_timers_.next());
  }
  // The system's number for its thread.
  int thread_number() const { return thread_number_.get(); }
  TraceBuffer& trace() { return trace_; }
  // Summed over all workers, this is the number of tasks that have started and
  // not ended. One worker's share may be negative, as tasks migrate.
  std::ptrdiff_t live_tasks() const { return live_tasks_.get(); }
  std::size_t CountUnstarted() const;
  Poller* poller() const { return poller_.load(std::memory_order_acquire); }

  // On the worker's own thread.

  void Run();
  // For the lent worker: runs its tasks on the calling thread until `awaited`
  // is done, or if that is null, until the pool has finished.
  void RunLent(const TaskState* awaited);

  inline void Spawn(TaskRecord& task);
  PendingSwitch Park(Waiter& waiter, const char* what) noexcept override;
  void ParkUntil(Clock::time_point deadline, Waiter& waiter,
                 const char* what) noexcept override;
  PendingSwitch Reschedule() noexcept override;
  bool SliceIsOver() noexcept override;
  // For a task that is about to wait for other tasks to end. It cannot run
  // beside them, so its first child may take its place on this thread.
  inline void ExpectJoin();
  // For a task that has run out of the work of a parallel call. More is likely
  // to turn up within microseconds, and the next search allows for that.
  void ExpectForks(const Job& job) {
    search_after_ = job.shared.caller_is_thread ? SearchAfter::kCallOfThread
                                                : SearchAfter::kCallOfTask;
  }
  // False if the running task neither handles nor throws an exception.
  bool may_have_exceptions() const { return NeedsSlowPath(*thread_); }
  // Whether a task of lower priority than the running one waits for its turn.
  bool HasWorkBelow() const {
    return std::any_of(queues_.begin(), queues_.begin() + current->priority,
                       [](const RunQueue& queue) {
                         return queue.ready.front() || queue.HasStealable();
                       });
  }
  void SetPoller(std::unique_ptr<Poller> poller);

 private:
  // Why a successor is being picked.
  enum class Cause { kWait, kEnd, kIdle };

  // Whether a parallel call was the worker's last work, and whose it was.
  enum class SearchAfter { kOtherWork, kCallOfTask, kCallOfThread };

  // A number that other threads read, and only the worker writes.
  template <typename T>
  class Published {
   public:
    WEFT_ALWAYS_INLINE T get() const {
      return value_.load(std::memory_order_relaxed);
    }
    WEFT_ALWAYS_INLINE void Set(T value) {
      value_.store(value, std::memory_order_relaxed);
    }
    WEFT_ALWAYS_INLINE void Add(T change) { Set(get() + change); }

   private:
    std::atomic<T> value_ = 0;
  };

  struct Body;
  struct CleanupBody;
  class Search;

  // worker_pick.h and .cc
  RunQueue& QueueOf(const TaskRecord& task) { return queues_[task.priority]; }
  inline void Serve(RunQueue& queue);
  inline void MakeReady(TaskRecord& task);
  inline void AnnounceMigratable(RunQueue& queue);
  inline void MakeMigratableReady(TaskRecord& task);
  inline void QueueTurn(RunQueue& queue);
  void QueueTurns();
  void SpawnSlowly(TaskRecord& task);
  inline bool TickIsDue() const;
  inline void TickIfDue();
  inline TaskRecord* PickQuickly();
  inline TaskRecord* Pick(Cause cause);
  inline TaskRecord* PickAfterEnd();
  TaskRecord* PickSlowly(Cause cause);
  TaskRecord* PickFrom(RunQueue& queue, Cause cause);
  inline TaskRecord* PickInTurn(RunQueue& queue, Cause cause);
  inline TaskRecord* PickUnstarted(RunQueue& queue, Cause cause);
  inline TaskRecord* PopPassedOver(RunQueue& queue);
  TaskRecord* PopOutside(RunQueue& queue);

  // worker_tick.cc
  void Tick(const char* waits_for);
  void TickIfCountedDown();
  void BeginTracedRun();
  void TickAt(Clock::time_point now);
  void ReadInbox();
  [[noreturn]] void Halt();
  void TickWithin(int picks);
  bool ServeLowerPriority(Clock::time_point now);
  void FireTimers(Clock::time_point now);
  void PrefetchReady();
  // When it last looked beyond its own queues.
  Clock::time_point last_poll() const {
    return Clock::time_point(Clock::duration(polled_at_.get()));
  }

  // worker_share.cc
  void WakeMigratable(TaskRecord& task);
  void WakeElsewhere(Waiter& waiter);
  bool PlaceElsewhere(TaskRecord& task, bool is_first_child);
  bool InLongTask(Clock::time_point now) const;
  template <typename Queue>
  std::size_t TakeFrom(Queue& source, std::size_t parts, std::size_t most);
  template <typename Queue>
  std::size_t StealHalf(Worker& victim, Queue& source);
  void TraceSteal(const Worker& victim, std::size_t count) {
    if (count > 0 && trace_.is_on()) trace_.AddSteal(victim.index_, count);
  }
  bool FireTimersOf(Worker& other, Clock::time_point now);
  void HelpNeighbour(Clock::time_point now);

  // worker_switch.cc
  inline void StopCurrent(TaskRecord::State state);
  PendingSwitch ParkSlowly(Waiter& waiter, const char* what);
  PendingSwitch RescheduleSlowly();
  inline PendingSwitch PickAndSuspend(const char* what);
  PendingSwitch PickSlowlyAndSuspend(const char* what);
  PendingSwitch Suspend(TaskRecord* next, const char* what);
  inline PendingSwitch BeginSwitch(TaskRecord* next, const char* what);
  inline void* Prepare(TaskRecord& task);
  inline void MakeCurrent(TaskRecord& task);
  inline void EnterTask(TaskRecord& task, void* loop);
  inline void* RecordSwitch(FiberRecord& fiber, TaskRecord* next);
  inline bool Start(TaskState& task);
  FiberRecord* NewFiberFor(TaskState& task);
  bool StartCleanup(TaskState& task);
  [[noreturn]] void CleanUpFailedTasks(FiberRecord& fiber);
  inline void EndTask(TaskState& task, TaskRecord& stand_in);
  [[noreturn]] static inline void RunTasks(FiberRecord& fiber);
  [[noreturn]] inline void LeaveFor(TaskRecord* next, FiberRecord& fiber,
                                    bool keep_fiber);
  void RunFromLoop(TaskRecord& task);
  void AttachToThread();

  // fork_join.cc
  bool StealFork(Worker& victim);
  void SpawnForks();
  void GiveWayAndKeepForks();

  // worker_idle.cc
  bool HasOwnWork(Clock::time_point now) const;
  template <typename Condition>
  bool SpinForReply(Condition has_come);
  bool AwaitReply(Waiter& waiter);
  TaskRecord* AwaitPromptTask();
  TaskRecord* AwaitTask();

  // Constant while the worker runs, so other threads read them cheaply.
  alignas(kCacheLine) Pool& pool_;
  const Pool* const thread_of_;  // Null for the lent worker.
  const std::size_t index_;
  const bool alone_;  // No other worker takes its tasks, or gives it any.
  TimeSource& time_;
  // The thread's own variables. Looking them up may take a call, for which the
  // switching paths would have to save registers.
  int* errno_ = nullptr;
  FiberRecord** running_ = nullptr;
  const ThreadState* thread_ = nullptr;

  // No queue above this one has a task or a turn in its ready list.
  alignas(kCacheLine) RunQueue* serving_;
  RunQueue* aged_ = nullptr;  // The last tick let one of its tasks go first.
  bool joining_ = false;      // See ExpectJoin.
  // The last time that it had nothing to do, another thread soon woke a task.
  bool expects_reply_ = false;
  int picks_per_tick_ = 1;
  // Timers up to this time are being fired, in steps. kNever in between.
  Clock::time_point firing_until_ = kNever;
  Clock::time_point slice_began_;
  std::size_t neighbour_;  // The last worker that HelpNeighbour looked at.
  std::size_t last_steal_size_ = 0;
  Clock::time_point stole_at_;
  SearchAfter search_after_ = SearchAfter::kOtherWork;
  bool spin_pays_ = false;  // The last search found work soon.

  // A task that was picked but could not be entered. The thread's own stack
  // tries it again.
  TaskRecord* deferred_ = nullptr;
  SpareFibers spares_;
  // Stands by for cleaning up after a task that gets no stack. Null while it is
  // in use. Further such tasks then queue here, if no other fiber can be had.
  FiberPtr reserve_;
  TaskRecord* failed_ = nullptr;
  Published<std::ptrdiff_t> live_tasks_;  // Started here, less ended here.
  Published<std::size_t> progress_;
  const std::unique_ptr<WakeEvent> event_;
  std::unique_ptr<Poller> owned_poller_;

  // What idle workers keep reading.
  alignas(kCacheLine) std::atomic<bool> idle_ = true;
  std::atomic<bool> halted_ = false;
  std::atomic<bool> being_lent_ = false;
  std::atomic<Poller*> poller_ = nullptr;
  Published<Clock::rep> polled_at_;

  std::array<RunQueue, kPriorities> queues_;  // Lowest first.
  Inbox inbox_;
  PinnedTasks pinned_;
  Timers pinned_timers_{/*shared=*/false};
  Timers migratable_timers_{/*shared=*/true};

  Published<int> thread_number_;
  // While tracing, each pick goes through Tick, and the countdown waits here.
  std::int64_t picks_put_aside_ = 0;
  TraceBuffer trace_;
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
