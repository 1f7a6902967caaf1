// The one way to wait, for tasks and plain threads alike.
//
// A Waiter joins a WaitList under the list's lock, unlocks, and parks. Whoever
// wins its Claim (a waker, its timer or its stop token) calls Unpark, exactly
// once and perhaps before Park. parking.pml is a model of this.

#ifndef WEFT_INTERNAL_PARKING_H_
#define WEFT_INTERNAL_PARKING_H_

#include <atomic>
#include <mutex>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_record.h"
#include "weft/internal/thread_state.h"
#include "weft/wait_limit.h"

namespace weft::internal {

struct Waiter {
  // The verdict is kUnclaimed or a WaitStatus, to which a claim that comes
  // second adds kContested.
  static constexpr unsigned kUnclaimed = ~0U, kContested = 0x100;

  // `ends_at` may be null.
  WEFT_ALWAYS_INLINE explicit Waiter(const WaitLimit* ends_at) noexcept
      : worker(CurrentWorker()), task(CurrentTask(worker)), limit(ends_at) {}

  // Whether the caller is the one to end the wait. Without a limit, the list's
  // lock has decided that already.
  bool Claim(WaitStatus status) noexcept {
    const auto wanted = static_cast<unsigned>(status);
    if (!limit) {
      verdict.store(wanted, std::memory_order_relaxed);
      return true;
    }
    unsigned seen = kUnclaimed;
    while (!verdict.compare_exchange_weak(
        seen, seen == kUnclaimed ? wanted : seen | kContested)) {
    }
    return seen == kUnclaimed;
  }

  // Call before it enters a list. If the limit is reached already, nobody else
  // can then claim the waiter, so it never has to park.
  bool ClaimIfLate() noexcept {
    const WaitStatus reached = limit ? limit->Check() : WaitStatus::kOk;
    if (reached == WaitStatus::kOk) return false;
    verdict.store(static_cast<unsigned>(reached), std::memory_order_relaxed);
    return true;
  }

  // Whether its limit has ended the wait.
  bool gave_up() const noexcept {
    return status() == WaitStatus::kTimedOut ||
           status() == WaitStatus::kCancelled;
  }

  // Takes back a Claim(kOk), unless the limit has tried its own since then.
  bool Unclaim() noexcept {
    auto claimed = static_cast<unsigned>(WaitStatus::kOk);
    return verdict.compare_exchange_strong(claimed, kUnclaimed);
  }

  // For one that its limit woke, to park again. Needs the list's lock.
  void Rearm() noexcept {
    doorbell = nullptr;
    verdict = kUnclaimed;
  }

  WaitStatus status() const noexcept {
    return static_cast<WaitStatus>(verdict.load(std::memory_order_relaxed) %
                                   kContested);
  }

  Waiter* next;
  Waiter* previous;
  WorkerBase* const worker;
  TaskRecord* const task;  // Null for a plain thread.
  const WaitLimit* const limit;
  std::atomic<unsigned> verdict = kUnclaimed;
  std::atomic<void*> doorbell = nullptr;  // Where a plain thread sleeps.
};

// The waiter may be gone as soon as this starts.
WEFT_API void Unpark(Waiter& waiter) noexcept;

// Unparks the result of WaitList::ClaimAll.
inline void UnparkAll(Waiter* chain) noexcept {
  while (chain) Unpark(*std::exchange(chain, chain->next));
}

// A switch that the scheduler has decided on, and leaves to its caller: a
// function that switched would return to a mispredicted address.
struct Hop {
  void** save;
  void* to;  // Null if the caller just goes on.
};

WEFT_ALWAYS_INLINE void Take(Hop hop) noexcept {
  if (hop.to) SwitchAndPublish(Thread(), hop.save, hop.to, nullptr);
}

// `what` is a static text for DumpFibers. A plain thread blocks in here.
WEFT_API Hop BeginPark(Waiter& waiter, const char* what) noexcept;
// For a waiter with a limit, whose deadline this one replaces.
WEFT_API void ParkUntil(WaitLimit::Clock::time_point deadline, Waiter& waiter,
                        const char* what) noexcept;

// For a wait whose limit is reached from the start. A loop of them would keep
// its worker, so this lets the other tasks run, unless a NoSuspendScope forbids
// it. The task stays on its thread.
WEFT_API void GiveWay() noexcept;

// A queue of waiters, which its owner locks.
class WaitList {
 public:
  bool empty() const noexcept { return first_ == nullptr; }

  void PushBack(Waiter& waiter) noexcept {
    if (!first_) {
      first_ = waiter.next = waiter.previous = &waiter;
      return;
    }
    waiter.next = first_;
    waiter.previous = first_->previous;
    first_->previous = waiter.previous->next = &waiter;
  }

  // For a waiter that goes on to Park.
  void Enlist(Waiter& waiter) noexcept {
    waiter.ClaimIfLate();
    PushBack(waiter);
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

  Waiter* ClaimAll(WaitStatus status = WaitStatus::kOk) noexcept {
    Waiter* chain = nullptr;
    for (Waiter** end = &chain; (*end = ClaimOne(status)) != nullptr;) {
      end = &(*end)->next;
    }
    return chain;
  }

 private:
  Waiter* first_ = nullptr;
};

// Parks a waiter that is in `list`, and leaves it out of it.
template <typename Lock>
WEFT_ALWAYS_INLINE WaitStatus Park(Waiter& waiter, const char* what,
                                   WaitList& list, Lock& lock) noexcept {
  if (!waiter.limit) {
    Take(BeginPark(waiter, what));
    return waiter.status();
  }
  const bool late = waiter.gave_up();
  if (!late) ParkUntil(waiter.limit->deadline(), waiter, what);
  if (waiter.gave_up()) {
    const std::lock_guard guard(lock);
    list.Remove(waiter);
  }
  // Last, since the list may be gone once others have run.
  if (late) GiveWay();
  return waiter.status();
}

// For the destructor of `owner`: lets calls that are on their way out finish,
// and stops the process if anyone still waits.
WEFT_API void Vacate(WaitList& list, SpinLock& lock,
                     const char* owner) noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_PARKING_H_
