// The part of waiting that stays inside the library. weft/internal/waiter.h
// describes the protocol.

#ifndef WEFT_RUNTIME_WAIT_WAIT_H_
#define WEFT_RUNTIME_WAIT_WAIT_H_

#include <atomic>
#include <chrono>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/scope_exit.h"
#include "runtime/wait/wait_list.h"  // IWYU pragma: export
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// How long exit() waits for tasks that show no sign of ending.
inline constexpr std::chrono::seconds kExitPatience{2};

// The limit for a Waiter at a cancellation point. A plain thread always gets
// one, since being cancelled is then just another way to reach it.
inline const WaitLimit* CancellableLimit(const WaitLimit* limit,
                                         const WaitLimit& endless) noexcept {
  return limit || CurrentTask(CurrentWorker()) ? limit : &endless;
}

// Call before the waiter enters a list. If its limit is reached already, this
// ends the wait, so that nobody else can claim it and it need not park.
inline bool ClaimIfLate(Waiter& waiter) noexcept {
  const WaitStatus reached =
      waiter.limit ? waiter.limit->Check() : WaitStatus::kOk;
  if (reached == WaitStatus::kOk) return false;
  waiter.winner = nullptr;
  waiter.verdict.store(static_cast<unsigned>(reached),
                       std::memory_order_relaxed);
  return true;
}

// Whether the wait was ended by its limit, so that Leave is still due.
inline bool GaveUp(const Waiter& waiter) noexcept {
  return waiter.status() == WaitStatus::kTimedOut ||
         waiter.status() == WaitStatus::kCancelled;
}

// Takes out all waiters that can be claimed, as a chain for UnparkAll.
inline Registration* ClaimAll(WaitList& list,
                              WaitStatus status = WaitStatus::kOk) noexcept {
  Registration* chain = nullptr;
  for (Registration** end = &chain;
       (*end = list.ClaimOne(status)) != nullptr;) {
    end = &(*end)->next;
  }
  return chain;
}

// Parks a waiter that has a limit, with `deadline` in place of the limit's. A
// plain thread may be cancelled here, and its waiter then has a verdict too.
void ParkUntil(Clock::time_point deadline, Waiter& waiter, const char* what);

// Parks a waiter that is registered. `leave` runs once the wait has a verdict,
// even if the thread is cancelled, and must call Leave for each registration
// that did not win.
template <typename Leave>
WEFT_ALWAYS_INLINE WaitStatus Park(Waiter& waiter, const char* what,
                                   const Leave& leave) {
  const bool late = GaveUp(waiter);
  {
    const ScopeExit guard([&leave] { leave(); });
    if (!waiter.limit) {
      Perform(BeginPark(waiter, what));
    } else if (!late) {
      ParkUntil(waiter.limit->deadline(), waiter, what);
    }
  }
  // This comes last, since the list may be gone once other tasks have run.
  if (late) GiveWay();
  return waiter.status();
}

// Parks a waiter that has a limit and is in `list`, and leaves it out of it.
WaitStatus ParkWithLimit(ListWaiter& waiter, const char* what, WaitList& list,
                         SpinLock& lock) noexcept;

// The calling task's worker. Null if a wait would block the thread.
inline WorkerBase* WorkerOfTask() noexcept {
  WorkerBase* worker = CurrentWorker();
  return CurrentTask(worker) ? worker : nullptr;
}

// For a call that may wait while `worker.thread_locks` is set. Stops the
// process if the call could suspend a task.
WEFT_COLD void RefuseWaitUnderThreadLock(WorkerBase& worker) noexcept;

// Gives way, or yields the processor on a plain thread.
void Reschedule() noexcept;

// For calls that may nest to any depth. Gives `function` at least 64 KiB of
// stack, or what is left here if there is no memory for another stack.
void CallWithRoom(void (*function)(void*), void* argument) noexcept;

// Ends the wait of a waiter that has a callback.
void RunCallback(Waiter& waiter) noexcept;

// For a plain thread, with the same contract as ParkUntil.
void ParkThread(Waiter& waiter, Clock::time_point deadline);
// What ParkThread sleeps on, if not null. A wait for descriptors sets one that
// also polls them. Its Wait gives true as well if it has claimed the waiter.
class WakeEvent;
WakeEvent*& ThreadEvent() noexcept;
void UnparkThread(Waiter& waiter) noexcept;
void YieldThread() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_WAIT_H_
