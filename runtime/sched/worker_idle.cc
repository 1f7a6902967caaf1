// What a worker does when it has no task: spin, steal, and sleep.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

#include "runtime/backtrace/thread_backtrace.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/run_queue.h"
#include "runtime/sched/spinning_waiter.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

// One search for work. The pool counts the worker as idle throughout.
class Worker::Search {
 public:
  explicit Search(Worker& worker) : worker_(worker), pool_(worker.pool_) {}

  // Null when the pool has finished.
  TaskRecord* Run() {
    if (LastStealDidNotPay()) Nap();
    Clock::time_point rest_at = worker_.spin_pays_ ? now_ + kTick / 2 : now_;
    while (!pool_.finished()) {
      if (worker_.HasOwnWork(now_) || Steal()) {
        if (TaskRecord* task = TakeOwn()) return task;
      } else if (now_ < rest_at) {
        // The thread that made the call may be waiting for this processor.
        if (after_ == SearchAfter::kCallOfThread) YieldThread();
        SpinFor(after_ == SearchAfter::kOtherWork ? kStealDelay
                                                  : kForkStealDelay);
      } else {
        std::exchange(saw_work_, false) ? Nap() : Sleep();
      }
    }
    return nullptr;
  }

 private:
  // Gives true as soon as there is work of the worker's own.
  bool SpinFor(Clock::duration time) {
    const Clock::time_point end = now_ + time;
    if (Poller* poller = worker_.poller()) poller->Poll(now_);
    while (!worker_.HasOwnWork(now_)) {
      if ((now_ = worker_.time_.Now()) >= end) return false;
    }
    return true;
  }

  TaskRecord* TakeOwn() {
    if (worker_.inbox_.has_news()) worker_.ReadInbox();
    worker_.spin_pays_ = now_ - began_ < kTick;
    // After a sleep, the speed of earlier tasks says nothing about the next.
    if (!worker_.spin_pays_) worker_.picks_per_tick_ = 1;
    // A server that spun between requests would use a whole processor at a
    // small part of its capacity.
    Poller* poller = worker_.poller();
    if (poller && poller->TakeActivity()) worker_.spin_pays_ = false;
    worker_.joining_ = false;
    worker_.TickAt(now_);
    if (worker_.trace_.is_on()) worker_.BeginTracedRun();
    TaskRecord* task = worker_.Pick(Cause::kIdle);
    if (task) pool_.NextStamp();
    return task;
  }

  // True if the worker may have work of its own now.
  bool Steal() {
    const auto workers = pool_.workers();
    const bool polls = now_ >= polled_others_at_ + kTick;
    if (polls) polled_others_at_ = now_;
    for (int priority = kPriorities - 1; priority >= 0; --priority) {
      for (std::size_t step = 1; step < workers.size(); ++step) {
        Worker& victim = *workers[(worker_.index_ + step) % workers.size()];
        if (priority == kPriorities - 1 && TakeDue(victim, polls)) return true;
        if (StealFrom(victim, victim.queues_[priority])) return true;
        if (victim.HasForksOf(priority) && StealFork(victim)) return true;
      }
    }
    return false;
  }

  // Takes the tasks whose timers and descriptors `victim` is too busy to see.
  bool TakeDue(Worker& victim, bool polls) {
    if (victim.idle()) return false;
    Poller* poller = victim.poller();
    if (polls && poller && now_ - victim.last_poll() > kTick) {
      poller->PollForBusyOwner(now_);
    }
    return worker_.FireTimersOf(victim, now_) || worker_.HasOwnWork(now_);
  }

  bool StealFrom(Worker& victim, RunQueue& queue) {
    if (StealFrom(victim, queue.migratable)) return true;
    if (queue.accepted.size() + queue.spawned.size() == 0) return false;
    // A task that has just started here and waits may soon want this thread.
    // Its siblings are better off with the victim, if that is free before long.
    if (worker_.pinned_.HasNewcomer(now_)) {
      saw_work_ = true;
      return false;
    }
    return StealFrom(victim, queue.accepted) ||
           StealFrom(victim, queue.spawned);
  }

  template <typename Queue>
  bool StealFrom(Worker& victim, Queue& queue) {
    if (queue.size() == 0) return false;
    saw_work_ = true;
    // An idle worker has been woken for its tasks, and will run them itself.
    if (victim.idle()) return false;
    const unsigned progress = queue.progress();
    if (SpinFor(kStealDelay)) return true;
    // A queue that holds one task, but a different one each time, belongs to
    // tasks that wake each other. Stealing would only separate them.
    if (queue.size() < 2 && queue.progress() != progress) return false;
    worker_.stole_at_ = now_;
    worker_.last_steal_size_ = worker_.StealHalf(victim, queue);
    return worker_.last_steal_size_ > 0;
  }

  bool StealFork(Worker& victim) {
    saw_work_ = true;
    const unsigned generation = victim.forks.generation();
    if (SpinFor(kForkStealDelay)) return true;
    if (victim.forks.generation() != generation ||
        !victim.forks.MayHaveWork() || !worker_.StealFork(victim)) {
      return false;
    }
    // However long this search was, more forks are likely to follow soon.
    began_ = now_;
    return true;
  }

  bool LastStealDidNotPay() {
    const auto stolen =
        static_cast<int>(std::exchange(worker_.last_steal_size_, 0));
    return stolen > 1 &&
           began_ - worker_.stole_at_ < stolen * kMigrationCost + kStealDelay;
  }

  // The pause of a thief that sees work, but none worth taking. It still counts
  // as searching, so that busy workers do not keep waking it.
  void Nap() {
    if (!worker_.inbox_.FallAsleep()) return;
    SleepUntil(pool_.finished() ? WaitLimit::kAtOnce : now_ + kTick);
  }

  void Sleep() {
    worker_.spares_.PrepareToSleep(now_);
    if (!worker_.inbox_.FallAsleep()) return;
    Clock::time_point deadline = worker_.spares_.next_trim();
    if (pool_.idle_workers().BeginSleep(worker_.inbox_)) {
      deadline = std::min(deadline, NextWatch());
    }
    SleepUntil(pool_.MaySleep() ? deadline : WaitLimit::kAtOnce);
    pool_.idle_workers().EndSleep(worker_.inbox_);
  }

  Clock::time_point NextWatch() const {
    Clock::time_point next = now_ + kLongTask / 2;
    for (const auto& other : pool_.workers()) {
      if (!other->idle())
        next = std::min(next, other->migratable_timers_.next());
    }
    return next;
  }

  void SleepUntil(Clock::time_point latest) {
    worker_.inbox_.SleepUntil(worker_.HasOwnWork(now_)
                                  ? WaitLimit::kAtOnce
                                  : std::min(latest, worker_.next_timer()));
    now_ = worker_.time_.Now();
  }

  Worker& worker_;
  Pool& pool_;
  Clock::time_point began_ = worker_.time_.Now();
  Clock::time_point now_ = began_;
  Clock::time_point polled_others_at_;
  const SearchAfter after_ =
      std::exchange(worker_.search_after_, SearchAfter::kOtherWork);
  bool saw_work_ = false;
};

bool Worker::HasOwnWork(Clock::time_point now) const {
  return inbox_.has_news() || next_timer() <= now ||
         std::ranges::any_of(queues_, [](const RunQueue& queue) {
           return queue.ready.front() || queue.HasStealable();
         });
}

// A reply from another thread often comes at once. Waiting for it here spares
// both the clock and the pool's lock. False if other work or nothing comes.
template <typename Condition>
bool Worker::SpinForReply(Condition has_come) {
  for (Clock::time_point end = kNever;;) {
    for (int look = 0; look < 512; ++look) {
      if (has_come()) return true;
    }
    const Clock::time_point now = time_.Now();
    end = std::min(end, now + kStealDelay / 2);
    if (now >= end || HasOwnWork(now)) return has_come();
  }
}

// For the current task, which is about to park. True if it has been woken.
bool Worker::AwaitReply(Waiter& waiter) {
  // The one would move to its waker, and the other has requests to submit.
  if (current->migratable || poller()) return expects_reply_ = false;
  BeginSpinning(waiter);
  expects_reply_ =
      SpinForReply([&] { return !IsSpinning(waiter) || inbox_.has_news(); });
  return EndSpinning(waiter);
}

TaskRecord* Worker::AwaitPromptTask() {
  if (Poller* own = poller()) own->Poll(recent_time);
  TickIfDue();
  if (TaskRecord* task = Pick(Cause::kIdle)) return task;
  expects_reply_ = spin_pays_ && search_after_ == SearchAfter::kOtherWork &&
                   SpinForReply([this] { return inbox_.has_news(); });
  if (!expects_reply_) return nullptr;
  TickIfDue();
  return Pick(Cause::kIdle);
}

// Null when the pool has finished.
TaskRecord* Worker::AwaitTask() {
  if (!idle()) {
    if (TaskRecord* task = AwaitPromptTask()) return task;
    idle_.store(true, std::memory_order_relaxed);
    pool_.idle_workers().BeginSearch();
  }
  TaskRecord* task = Search(*this).Run();
  if (!task) return nullptr;
  idle_.store(false, std::memory_order_relaxed);
  pool_.EndSearch(inbox_);
  return task;
}

void Worker::Run() {
  arch::ResetFpControl();  // A thread inherits that of its creator.
  AttachToThread();
  thread_number_.Set(CurrentThreadNumber());
  CurrentWorker() = this;
  for (;;) {
    TaskRecord* task = std::exchange(deferred_, nullptr);
    if (!task && !(task = AwaitTask())) break;
    RunFromLoop(*task);
  }
  spares_.Clear();
  CurrentWorker() = nullptr;
}

void Worker::RunLent(const TaskState* awaited) {
  if (being_lent_.exchange(true) ||
      (live_tasks() > 0 && thread_ != &Thread())) {
    Die("a second thread was lent to a Scheduler, or destroyed it, while tasks "
        "of the first had not ended");
  }
  const auto done = [&] {
    return awaited ? awaited->done() : pool_.finished();
  };
  idle_.store(false, std::memory_order_relaxed);
  thread_number_.Set(CurrentThreadNumber());
  CurrentWorker() = this;
  TickWithin(1);
  while (!done()) {
    TaskRecord* task = std::exchange(deferred_, nullptr);
    if (!task) TickIfDue(), task = Pick(Cause::kIdle);
    if (task) {
      AttachToThread();
      pool_.monitor().NoteBusyWorker();
      RunFromLoop(*task);
    } else if (inbox_.FallAsleep()) {
      inbox_.SleepUntil(done() ? WaitLimit::kAtOnce : next_timer());
      TickWithin(1);
    }
  }
  // From these, the monitor tells whether a task waits for the next call.
  if (deferred_) MakeReady(*std::exchange(deferred_, nullptr));
  pinned_timers_.MakeNextExact();
  spares_.Clear();
  CurrentWorker() = nullptr;
  being_lent_ = false;
}

}  // namespace weft::internal
