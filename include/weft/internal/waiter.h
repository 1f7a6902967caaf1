// The part of waiting that inline code needs. The rest is in runtime/wait.
//
// Every wait is one Waiter, on the stack of whoever waits:
//
//   1. It puts a Registration into the WaitList of each thing that it waits
//      for, under that list's lock, and then parks.
//   2. Wakers, its timer and its stop token race to claim it. The winner gives
//      the verdict and calls Unpark exactly once, perhaps before it has parked.
//   3. It calls Leave, under the list's lock, for each registration that did
//      not win. Only then may its memory go, since until then a waker may be
//      looking at it.

#ifndef WEFT_INTERNAL_WAITER_H_
#define WEFT_INTERNAL_WAITER_H_

#include <atomic>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_record.h"
#include "weft/internal/thread_state.h"
#include "weft/wait_limit.h"

namespace weft::internal {

struct Registration;

struct Waiter {
  using Callback = void (*)(Waiter& waiter) noexcept;

  // The verdict is kUnclaimed or a WaitStatus. A claim that loses the race adds
  // kContested to it.
  static constexpr unsigned kUnclaimed = ~0U, kContested = 0x100;

  // For the calling task or thread. `ends_at` may be null only if the waiter
  // has one registration, and so cannot be claimed by two parties at once.
  WEFT_ALWAYS_INLINE explicit Waiter(const WaitLimit* ends_at) noexcept
      : worker(CurrentWorker()), task(CurrentTask(worker)), limit(ends_at) {}
  // Never parks: Unpark calls `on_end`, on the waker's thread.
  Waiter(const WaitLimit* ends_at, Callback on_end) noexcept
      : worker(nullptr), task(nullptr), limit(ends_at), callback(on_end) {}

  // Whether the caller is the one to end the wait. `by` is null for a limit.
  bool Claim(WaitStatus status, Registration* by = nullptr) noexcept {
    if (limit) return ClaimAtomically(status, by);
    verdict.store(static_cast<unsigned>(status), std::memory_order_relaxed);
    return true;
  }
  WEFT_API bool ClaimAtomically(WaitStatus status, Registration* by) noexcept;

  // Takes back a Claim(kOk). False if another claim failed in between: that
  // party will not try again, so the caller must still call Unpark.
  WEFT_API bool Unclaim() noexcept;

  WaitStatus status() const noexcept {
    return static_cast<WaitStatus>(verdict.load(std::memory_order_relaxed) %
                                   kContested);
  }

  WorkerBase* worker;
  TaskRecord* const task;  // Null for a plain thread or a callback.
  const WaitLimit* const limit;
  // Set with the verdict if there is a limit: the registration that won, or
  // null if the limit did.
  Registration* winner;
  std::atomic<unsigned> verdict = kUnclaimed;
  const Callback callback = nullptr;
  // For a plain thread: null, then the event that it sleeps on, and the address
  // of this waiter once it is unparked. For a task: not null while it spins.
  std::atomic<void*> event = nullptr;
};

// Room for a Waiter on the caller's stack. The library constructs it only if
// the caller has to wait.
union WaiterRoom {
  WaiterRoom() noexcept {}
  Waiter waiter;
};

struct Registration {
  Registration() = default;
  explicit Registration(Waiter& owner) noexcept : waiter(&owner) {}

  Registration* next;
  Registration* previous;  // Null once its list has dropped it.
  Waiter* waiter;
};

// A waiter for one thing.
struct ListWaiter : Registration, Waiter {
  WEFT_ALWAYS_INLINE explicit ListWaiter(const WaitLimit* ends_at) noexcept
      : Registration(static_cast<Waiter&>(*this)), Waiter(ends_at) {}
};

// A queue of registrations, which its owner locks. Only the library operates on
// it: runtime/wait/wait_list.h defines and explains these functions.
class WaitList {
 public:
  inline bool empty() const noexcept;
  inline bool unused() const noexcept;
  inline bool awaits_task() const noexcept;
  inline Registration& front() const noexcept;

  inline void PushBack(Registration& entry) noexcept;
  inline void PushFront(Registration& entry) noexcept;
  inline Registration* ClaimOne(WaitStatus status = WaitStatus::kOk) noexcept;
  inline Registration* ClaimFront(WaitStatus status = WaitStatus::kOk) noexcept;
  inline void ExpectLeave(Registration& entry) noexcept;
  inline void Leave(Registration& entry) noexcept;

 private:
  inline void Unlink(Registration& entry) noexcept;

  Registration* first_ = nullptr;
  // Those whose Leave is still to come.
  std::uint32_t dropped_tasks_ = 0;
  std::uint32_t dropped_others_ = 0;
};

// The waiter may be gone as soon as this starts.
WEFT_API void Unpark(Waiter& waiter) noexcept;
// The same for the waiter of each registration of a chain, linked by `next`.
WEFT_API void UnparkAll(Registration* chain) noexcept;

WEFT_ALWAYS_INLINE void Perform(PendingSwitch pending) noexcept {
  if (pending.to) SwitchAndPublish(Thread(), pending.save, pending.to, nullptr);
}

WEFT_API void BlockThread(Waiter& waiter) noexcept;

// Parks a waiter with no timer or stop token. `what` is a static text for
// DumpFibers. A plain thread blocks inside this call.
WEFT_ALWAYS_INLINE PendingSwitch BeginPark(Waiter& waiter,
                                           const char* what) noexcept {
  if (waiter.task) [[likely]] {
    return waiter.worker->Park(waiter, what);
  }
  BlockThread(waiter);
  return {};
}

// Lets the worker's other tasks run, unless a NoSuspendScope forbids it. A wait
// whose limit is reached from the start calls this, or a loop of such waits
// would starve them.
WEFT_API void GiveWay() noexcept;

WEFT_API void GiveWayIfSliceIsOver() noexcept;

// Gives way if the task has kept its worker for a time slice. Each operation
// that could wait calls this first. The slice begins only after `free_checks`
// calls, so that a task which does a few things and then waits never pays for
// reading the clock.
WEFT_ALWAYS_INLINE void RescheduleIfDue(int free_checks = 64) noexcept {
  WorkerBase* worker = CurrentWorker();
  if (worker && --worker->slice.checks_left < -free_checks) [[unlikely]] {
    GiveWayIfSliceIsOver();
  }
}

// For the destructor of `owner`. Lets waiters that have been woken leave the
// list, and stops the process if any other remains.
WEFT_API void RequireNoWaiters(WaitList& list, SpinLock& lock,
                               const char* owner) noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_WAITER_H_
