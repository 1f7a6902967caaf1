#include "runtime/wait/wait.h"

#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

WEFT_DEFINE_THREAD_LOCAL(WorkerBase*, weft_current_worker, nullptr)

bool Waiter::ClaimAtomically(WaitStatus status, Registration* by) noexcept {
  const auto wanted = static_cast<unsigned>(status);
  unsigned seen = kUnclaimed;
  while (!verdict.compare_exchange_weak(
      seen, seen == kUnclaimed ? wanted : seen | kContested)) {
  }
  if (seen != kUnclaimed) return false;
  winner = by;
  return true;
}

bool Waiter::Unclaim() noexcept {
  auto claimed = static_cast<unsigned>(WaitStatus::kOk);
  return verdict.compare_exchange_strong(claimed, kUnclaimed);
}

void Unpark(Waiter& waiter) noexcept {
  if (waiter.task) [[likely]] {
    return waiter.worker->Wake(waiter);
  }
  waiter.callback ? RunCallback(waiter) : UnparkThread(waiter);
}

void UnparkAll(Registration* chain) noexcept {
  // Callbacks come last, so that however long they take, no task waits for
  // them.
  Registration* callbacks = nullptr;
  for (Registration** end = &callbacks; chain;) {
    Registration& entry = *std::exchange(chain, chain->next);
    if (entry.waiter->callback) [[unlikely]] {
      entry.next = nullptr;
      *std::exchange(end, &entry.next) = &entry;
    } else {
      Unpark(*entry.waiter);
    }
  }
  while (callbacks) {
    RunCallback(*std::exchange(callbacks, callbacks->next)->waiter);
  }
}

void ParkUntil(Clock::time_point deadline, Waiter& waiter, const char* what) {
  const std::stop_callback cancel(waiter.limit->stop_token(), [&waiter] {
    if (waiter.Claim(WaitStatus::kCancelled)) Unpark(waiter);
  });
  if (!waiter.task) return ParkThread(waiter, deadline);
  if (deadline == kNever) return Perform(BeginPark(waiter, what));
  waiter.worker->ParkUntil(deadline, waiter, what);
}

WaitStatus ParkWithLimit(ListWaiter& waiter, const char* what, WaitList& list,
                         SpinLock& lock) noexcept {
  const NoCancelScope no_cancel(!waiter.task);
  return Park(waiter, what, [&] {
    if (!GaveUp(waiter)) return;
    const std::lock_guard guard(lock);
    list.Leave(waiter);
  });
}

void Reschedule() noexcept {
  WorkerBase* worker = WorkerOfTask();
  worker ? Perform(worker->Reschedule()) : YieldThread();
}

void GiveWay() noexcept {
  WorkerBase* worker = WorkerOfTask();
  if (worker && worker->may_suspend()) Perform(worker->Reschedule());
}

void GiveWayIfSliceIsOver() noexcept {
  WorkerBase& worker = *CurrentWorker();
  if (worker.thread_locks) return RefuseWaitUnderThreadLock(worker);
  if (worker.SliceIsOver()) return GiveWay();
}

void RequireNoWaiters(WaitList& list, SpinLock& lock,
                      const char* owner) noexcept {
  // A plain thread leaves the list without the help of this worker. Waiting for
  // it must not suspend the caller, which may hold a std::mutex.
  for (WaitLimit patience;;) {
    std::unique_lock guard(lock);
    if (list.unused()) return;
    if (os::IsExiting()) {
      // A static object may well have waiters now. They are never woken.
      ClaimAll(list);
      if (patience.deadline() == kNever) patience = kExitPatience;
      if (list.unused() || patience.Check() != WaitStatus::kOk) return;
    } else if (const Registration* entry = list.ClaimOne()) {
      const WorkerBase* worker = entry->waiter->worker;
      if (worker && worker->inherited()) return;  // Left by a fork.
      Message()
          .Text("a ")
          .Text(owner)
          .Text(" was destroyed under a waiter")
          .Die();
    }
    const bool awaits_task = list.awaits_task();
    guard.unlock();
    awaits_task ? Reschedule() : std::this_thread::yield();
  }
}

}  // namespace weft::internal
