#include "weft/internal/parking.h"

#include <mutex>
#include <stop_token>

#include "runtime/base/message.h"
#include "runtime/sched/clock.h"
#include "runtime/sched/park_thread.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/internal/spin_lock.h"
#include "weft/scheduler.h"

namespace weft::internal {
namespace {

__attribute__((noinline)) void UnparkSlowly(Waiter& waiter) {
  if (!waiter.task) return UnparkThread(waiter);
  TaskRecord& task = *waiter.task;
  auto& home = static_cast<Worker&>(*waiter.worker);
  Worker* here = Worker::Current();
  home.pool().RefuseIfInherited();
  // After a limited wait, a task has its worker's timer or poller to clean up.
  if (!task.migratable || waiter.limit) {
    here == &home ? home.MakeReady(task) : home.Post(task);
  } else if (here && &here->pool() == &home.pool()) {
    here->MakeMigrantReady(task);
  } else {
    home.PostMigrant(task);
  }
}

}  // namespace

void Unpark(Waiter& waiter) noexcept {
  TaskRecord* task = waiter.task;
  if (task && waiter.worker == CurrentWorker() && !task->migratable)
      [[likely]] {
    static_cast<Worker*>(waiter.worker)->MakeReady(*task);
  } else {
    UnparkSlowly(waiter);
  }
}

void ParkUntil(Clock::time_point deadline, Waiter& waiter,
               const char* what) noexcept {
  const std::stop_callback cancel(waiter.limit->stop_token(), [&waiter] {
    if (waiter.Claim(WaitStatus::kCancelled)) Unpark(waiter);
  });
  if (!waiter.task) return ParkThread(waiter, deadline);
  if (deadline == kNever) return Take(BeginPark(waiter, what));

  auto& worker = static_cast<Worker&>(*waiter.worker);
  worker.BecomeWatchful();
  Timers& timers = worker.timers();
  const Timers::Id timer = timers.Add(deadline, waiter);
  Take(BeginPark(waiter, what));
  if (waiter.status() != WaitStatus::kTimedOut) timers.Cancel(timer, waiter);
}

void GiveWay() noexcept {
  const Worker* worker = Worker::OfTask();
  if (!worker || !worker->may_suspend()) return;
  const PinScope pin(*worker->current);
  this_fiber::Reschedule();
}

WaitStatus Sleep(const WaitLimit& limit) noexcept {
  if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
    // Or a loop of short sleeps would keep the worker to itself.
    this_fiber::Reschedule();
    return reached;
  }
  Waiter waiter(&limit);
  ParkUntil(limit.deadline(), waiter, "the end of a sleep");
  return waiter.status();
}

void Vacate(WaitList& list, SpinLock& lock, const char* owner) noexcept {
  for (;; this_fiber::Reschedule()) {
    const std::lock_guard guard(lock);
    if (list.empty()) return;
    if (const Waiter* waiter = list.ClaimOne()) {
      const auto* worker = static_cast<Worker*>(waiter->worker);
      if (worker && worker->pool().inherited()) return;  // Left by a fork.
      Message()
          .Text("a ")
          .Text(owner)
          .Text(" was destroyed under a waiter")
          .Die();
    }
  }
}

}  // namespace weft::internal
