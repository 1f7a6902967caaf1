#include "runtime/sched/wait.h"

#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "runtime/sched/cancellation.h"
#include "runtime/sched/clock.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/arch/attributes.h"
#include "weft/internal/parking.h"
#include "weft/internal/spin_lock.h"
#include "weft/scheduler.h"

namespace weft::internal {
namespace {

WEFT_NOINLINE void UnparkSlowly(Waiter& waiter) {
  if (!waiter.task) return UnparkThread(waiter);
  TaskRecord& task = *waiter.task;
  auto& home = static_cast<Worker&>(*waiter.worker);
  Worker* here = Worker::Current();
  home.pool().RefuseIfInherited();
  // After a wait with a limit, a task must go back to its worker, to take
  // itself out of that worker's timers or poller.
  if (!task.migratable || waiter.limit) {
    here == &home ? home.MakeReady(task) : home.Post(task);
  } else if (here && &here->pool() == &home.pool()) {
    here->MakeMigratableReady(task);
  } else {
    home.PostMigratable(task);
  }
}

WEFT_ALWAYS_INLINE void UnparkOne(Waiter& waiter) {
  TaskRecord* task = waiter.task;
  if (task && waiter.worker == CurrentWorker() && !task->migratable)
      [[likely]] {
    static_cast<Worker*>(waiter.worker)->MakeReady(*task);
  } else {
    UnparkSlowly(waiter);
  }
}

}  // namespace

bool Waiter::ClaimAtomically(WaitStatus status) noexcept {
  const auto wanted = static_cast<unsigned>(status);
  unsigned seen = kUnclaimed;
  while (!verdict.compare_exchange_weak(
      seen, seen == kUnclaimed ? wanted : seen | kContested)) {
  }
  return seen == kUnclaimed;
}

bool Waiter::Unclaim() noexcept {
  auto claimed = static_cast<unsigned>(WaitStatus::kOk);
  return verdict.compare_exchange_strong(claimed, kUnclaimed);
}

void Unpark(Waiter& waiter) noexcept { UnparkOne(waiter); }

void UnparkAll(Waiter* chain) noexcept {
  while (chain) UnparkOne(*std::exchange(chain, chain->next));
}

void ParkUntil(Clock::time_point deadline, Waiter& waiter, const char* what) {
  const std::stop_callback cancel(waiter.limit->stop_token(), [&waiter] {
    if (waiter.Claim(WaitStatus::kCancelled)) Unpark(waiter);
  });
  if (!waiter.task) return ParkThread(waiter, deadline);
  if (deadline == kNever) return Perform(BeginPark(waiter, what));

  auto& worker = static_cast<Worker&>(*waiter.worker);
  worker.ShortenMaintenanceInterval();
  Timers& timers = worker.timers();
  const Timers::Id timer = timers.Add(deadline, waiter);
  Perform(BeginPark(waiter, what));
  if (waiter.status() != WaitStatus::kTimedOut) timers.Cancel(timer, waiter);
}

WaitStatus ParkWithLimit(Waiter& waiter, const char* what, WaitList& list,
                         SpinLock& lock) noexcept {
  const NoCancelScope no_cancel(!waiter.task);
  return Park(waiter, what, [&] {
    if (!GaveUp(waiter)) return;
    const std::lock_guard guard(lock);
    list.Remove(waiter);
  });
}

void GiveWay() noexcept {
  const Worker* worker = Worker::OfTask();
  if (!worker || !worker->may_suspend()) return;
  const PinScope pin(*worker->current);
  this_fiber::Reschedule();
}

WaitStatus Sleep(const WaitLimit& limit) {
  return AsCancellationPoint([&] {
    if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
      // Otherwise a loop of short sleeps would keep the worker to itself.
      this_fiber::Reschedule();
      return reached;
    }
    Waiter waiter(&limit);
    ParkUntil(limit.deadline(), waiter, "the end of a sleep");
    return waiter.status();
  });
}

void RequireNoWaiters(WaitList& list, SpinLock& lock,
                      const char* owner) noexcept {
  // A plain thread leaves the list without the help of this worker. Waiting for
  // it must not suspend the caller, which may hold a std::mutex.
  bool awaits_task = false;
  for (WaitLimit patience;;
       awaits_task ? this_fiber::Reschedule() : std::this_thread::yield()) {
    const std::lock_guard guard(lock);
    if (list.empty()) return;
    awaits_task = list.front().task != nullptr;
    if (os::IsExiting()) {
      // A static object may well have waiters now. They are never woken.
      ClaimAll(list);
      if (patience.deadline() == kNever) patience = kExitPatience;
      if (list.empty() || patience.Check() != WaitStatus::kOk) return;
    } else if (const Waiter* waiter = list.ClaimOne()) {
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
