// The part of waiting that Channel and Task::Join run inline. The rest is in
// runtime/sched/wait.h.
//
// Tasks and plain threads wait in the same way. A Waiter enters a WaitList
// under the list's lock, releases the lock, and parks. A waker, the waiter's
// timer and its stop token race to claim it. The winner calls Unpark exactly
// once, perhaps before the waiter has parked. parking.pml is a model of this.

#ifndef WEFT_INTERNAL_PARKING_H_
#define WEFT_INTERNAL_PARKING_H_

#include <atomic>

#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_record.h"
#include "weft/internal/thread_state.h"
#include "weft/wait_limit.h"

namespace weft::internal {

struct Waiter {
  // The verdict is kUnclaimed or a WaitStatus. A claim that loses the race adds
  // kContested to it.
  static constexpr unsigned kUnclaimed = ~0U, kContested = 0x100;

  // `ends_at` may be null.
  WEFT_ALWAYS_INLINE explicit Waiter(const WaitLimit* ends_at) noexcept
      : worker(CurrentWorker()), task(CurrentTask(worker)), limit(ends_at) {}

  // Whether the caller is the one to end the wait. A waiter without a limit can
  // be claimed only under its list's lock, so there is no race to decide.
  bool Claim(WaitStatus status) noexcept {
    if (limit) return ClaimAtomically(status);
    verdict.store(static_cast<unsigned>(status), std::memory_order_relaxed);
    return true;
  }
  WEFT_API bool ClaimAtomically(WaitStatus status) noexcept;

  // Takes back a Claim(kOk). False if the limit was reached in between.
  WEFT_API bool Unclaim() noexcept;

  WaitStatus status() const noexcept {
    return static_cast<WaitStatus>(verdict.load(std::memory_order_relaxed) %
                                   kContested);
  }

  Waiter* next;
  Waiter* previous;
  WorkerBase* worker;
  TaskRecord* const task;  // Null for a plain thread.
  const WaitLimit* const limit;
  std::atomic<unsigned> verdict = kUnclaimed;
  // For a plain thread: null, then the event that it sleeps on, and the address
  // of this waiter once it is unparked.
  std::atomic<void*> event = nullptr;
};

// A queue of waiters, which its owner locks.
class WaitList {
 public:
  bool empty() const noexcept { return first_ == nullptr; }
  const Waiter& front() const noexcept { return *first_; }

  void PushBack(Waiter& waiter) noexcept {
    if (!first_) {
      first_ = waiter.next = waiter.previous = &waiter;
      return;
    }
    waiter.next = first_;
    waiter.previous = first_->previous;
    first_->previous = waiter.previous->next = &waiter;
  }

  void PushFront(Waiter& waiter) noexcept {
    PushBack(waiter);
    first_ = &waiter;
  }

  void Remove(Waiter& waiter) noexcept {
    if (waiter.next == &waiter) {
      first_ = nullptr;
      return;
    }
    if (first_ == &waiter) first_ = waiter.next;
    waiter.previous->next = waiter.next;
    waiter.next->previous = waiter.previous;
  }

  // Takes out the first waiter that can be claimed, or gives null. One that
  // has reached its limit goes to the back, and later removes itself.
  WEFT_ALWAYS_INLINE Waiter* ClaimOne(
      WaitStatus status = WaitStatus::kOk) noexcept {
    Waiter* const start = first_;
    if (!start) return nullptr;
    Waiter* waiter = start;
    while (!waiter->Claim(status)) {
      first_ = waiter = waiter->next;
      if (waiter == start) return nullptr;
    }
    Remove(*waiter);
    return waiter;
  }

 private:
  Waiter* first_ = nullptr;
};

// The waiter may be gone as soon as this starts.
WEFT_API void Unpark(Waiter& waiter) noexcept;
// The same for each waiter of a chain that is linked by `next`.
WEFT_API void UnparkAll(Waiter* chain) noexcept;

// A switch that the scheduler has decided on, and leaves to its caller. If the
// library's function switched, the processor would mispredict its return.
struct PendingSwitch {
  void** save;
  void* to;  // Null if the caller just goes on.
};

WEFT_ALWAYS_INLINE void Perform(PendingSwitch pending) noexcept {
  if (pending.to) SwitchAndPublish(Thread(), pending.save, pending.to, nullptr);
}

// Parks a waiter that has no limit. `what` is a static text for DumpFibers. A
// plain thread blocks inside this call.
WEFT_API PendingSwitch BeginPark(Waiter& waiter, const char* what) noexcept;

// Parks a waiter that has a limit and is in `list`, and leaves it out of it.
WEFT_API WaitStatus ParkWithLimit(Waiter& waiter, const char* what,
                                  WaitList& list, SpinLock& lock) noexcept;

// Lets the worker's other tasks run, unless a NoSuspendScope forbids it. A wait
// whose limit is reached from the start calls this, or a loop of such waits
// would starve them. The task stays on its thread.
WEFT_API void GiveWay() noexcept;

// For the destructor of `owner`. Lets waiters that have been woken leave the
// list, and stops the process if any other remains.
WEFT_API void RequireNoWaiters(WaitList& list, SpinLock& lock,
                               const char* owner) noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_PARKING_H_
