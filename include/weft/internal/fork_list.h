// The work that a running task has forked and not yet begun, and how another
// thread steals it.
//
// Forks lie on the task's stack, linked from the newest to the oldest. Their
// owner pushes and pops with plain loads and stores. A thief locks the list and
// takes from the old end. The two meet as in Dekker's algorithm:
//
//   owner: store `newest_`         thief: set kLocked in `state_`
//          fence                          fence
//          load `state_`                  load `newest_`
//
// So either the thief sees that a fork is gone, or the owner sees the lock and
// waits. The owner's fence costs nothing, because the thief supplies it, in the
// first of these ways that works:
//
//   1. The owner sees the lock, and says so with kAcknowledged.
//   2. The system runs a fence on every thread of the process.
//   3. Where it cannot, kOwnerFences makes the owner run real fences.
//
// The second way takes microseconds, and means that the owner forks seldom. So
// the owner then goes over to the third for a while.

#ifndef WEFT_INTERNAL_FORK_LIST_H_
#define WEFT_INTERNAL_FORK_LIST_H_

#include <atomic>
#include <cstddef>

#include "weft/arch/attributes.h"

namespace weft::internal {

struct Fork {
  Fork* older;
  bool is_loop = false;
  // Nothing is left in it to steal, nor in any older fork.
  bool is_taken = false;
  // Only for the owner: it has taken the fork out of the list for good.
  bool is_removed = false;
};

// The indices from `claimed` to `end` may be stolen.
struct LoopFork : Fork {
  std::atomic<std::size_t> claimed;
  std::atomic<std::size_t> end;
};

// `System` has these static members:
//   unsigned kOwnerFenceCount     how many fences such a while lasts
//   void CompilerFence()          stops only the compiler from reordering
//   void Fence()                  std::atomic_thread_fence(seq_cst)
//   bool CanFenceAllThreads()     whether the next is worth trying
//   bool FenceAllThreads()        makes each CompilerFence a Fence, or fails
//   bool AwaitBriefly(condition)  false if it stays false for a moment
//   void BackOff(round)           one round of spinning
template <typename System>
class BasicForkList {
 public:
  // From any thread. Both are hints.

  bool MayHaveWork() const noexcept {
    return newest_.load(std::memory_order_relaxed) !=
           newest_taken_.load(std::memory_order_relaxed);
  }
  // Stays the same while the oldest work in the list does.
  unsigned generation() const noexcept {
    return generation_.load(std::memory_order_relaxed);
  }

  // For the owner.

  WEFT_ALWAYS_INLINE Fork* newest() const noexcept {
    return newest_.load(std::memory_order_relaxed);
  }

  // True if there was nothing to steal before.
  WEFT_ALWAYS_INLINE bool Push(Fork& fork) noexcept {
    Fork* const older = newest();
    fork.older = older;
    newest_.store(&fork, std::memory_order_release);
    if (older != newest_taken_.load(std::memory_order_relaxed)) [[likely]] {
      return false;
    }
    generation_.store(generation() + 1, std::memory_order_relaxed);
    return true;
  }

  // Removes the newest fork. False if it has been taken.
  WEFT_ALWAYS_INLINE bool Pop(Fork& fork) noexcept {
    newest_.store(fork.older, std::memory_order_release);
    MeetThief();
    if (!fork.is_taken) [[likely]] {
      return true;
    }
    newest_taken_.store(fork.older, std::memory_order_relaxed);
    return false;
  }

  // Claims the indices of the newest fork up to `wanted`, and gives the loop's
  // end. If that is less, the others have been stolen.
  WEFT_ALWAYS_INLINE std::size_t Claim(LoopFork& loop,
                                       std::size_t wanted) noexcept {
    loop.claimed.store(wanted, std::memory_order_relaxed);
    MeetThief();
    return loop.end.load(std::memory_order_relaxed);
  }

  // Empties the list, and gives what was its newest fork. No thief will touch
  // those forks again.
  Fork* RemoveAll() noexcept {
    Fork* const removed = newest();
    newest_.store(nullptr, std::memory_order_release);
    MeetThief();
    newest_taken_.store(nullptr, std::memory_order_relaxed);
    return removed;
  }

  // Undoes RemoveAll, once the list is empty again.
  void Restore(Fork* removed) noexcept {
    Fork* taken = removed;
    while (taken && !taken->is_taken) taken = taken->older;
    newest_taken_.store(taken, std::memory_order_relaxed);
    newest_.store(removed, std::memory_order_release);
  }

  // For a thief. If it can, takes the oldest fork, or the upper half of what
  // the oldest loop has not claimed. It then calls take(fork, begin, end),
  // during which the fork stays alive.
  template <typename Take>
  void Steal(Take take) noexcept {
    unsigned state = state_.load(std::memory_order_relaxed);
    if ((state & kLocked) ||
        !state_.compare_exchange_strong(state, state | kLocked,
                                        std::memory_order_acquire)) {
      return;
    }
    System::Fence();
    const auto acknowledged = [this] {
      return (state_.load(std::memory_order_acquire) & kAcknowledged) != 0;
    };
    const bool has_met =
        (state & kOwnerFences) || System::AwaitBriefly(acknowledged);
    if (!has_met) state |= kFencesWanted;
    if (has_met || System::FenceAllThreads()) TakeOldest(take);
    // An exchange, so that the next thief also sees what an owner that has just
    // acknowledged did before.
    state_.exchange(state, std::memory_order_acq_rel);
  }

 private:
  static constexpr unsigned kLocked = 1, kAcknowledged = 2, kOwnerFences = 4,
                            kFencesWanted = 8;

  // On return, any thief has either finished or will see the owner's stores.
  WEFT_ALWAYS_INLINE void MeetThief() noexcept {
    System::CompilerFence();
    if (state_.load(std::memory_order_acquire) != 0) [[unlikely]] {
      MeetThiefSlowly();
    }
  }

  WEFT_NOINLINE WEFT_COLD void MeetThiefSlowly() noexcept {
    System::Fence();
    unsigned state = state_.load(std::memory_order_acquire), wanted = 0;
    if (fences_left_ > 0) --fences_left_;
    do {
      if (state & kFencesWanted) fences_left_ = System::kOwnerFenceCount;
      const bool may_stop = fences_left_ == 0 && System::CanFenceAllThreads();
      wanted = (state & kLocked) ? state | kAcknowledged
               : may_stop        ? 0
                                 : kOwnerFences;
      if (wanted == state) return;
    } while (!state_.compare_exchange_weak(
        state, wanted, std::memory_order_acq_rel, std::memory_order_acquire));
    for (unsigned round = 0;
         state_.load(std::memory_order_acquire) & kAcknowledged; ++round) {
      System::BackOff(round);
    }
  }

  template <typename Take>
  void TakeOldest(Take& take) noexcept {
    for (;;) {
      Fork* oldest = nullptr;
      for (Fork* fork = newest_.load(std::memory_order_acquire);
           fork && !fork->is_taken; fork = fork->older) {
        oldest = fork;
      }
      if (!oldest) return;
      std::size_t first = 0, begin = 0, end = 1;
      if (oldest->is_loop) {
        auto& loop = static_cast<LoopFork&>(*oldest);
        first = loop.claimed.load(std::memory_order_relaxed);
        end = loop.end.load(std::memory_order_relaxed);
        if (first > end) first = end;
        begin = first + (end - first) / 2;
        loop.end.store(begin, std::memory_order_relaxed);
      }
      if (begin == first) {
        oldest->is_taken = true;
        newest_taken_.store(oldest, std::memory_order_relaxed);
      }
      if (begin != end) return take(*oldest, begin, end);
    }
  }

  std::atomic<Fork*> newest_ = nullptr;
  std::atomic<Fork*> newest_taken_ = nullptr;
  std::atomic<unsigned> state_ = kOwnerFences;
  std::atomic<unsigned> generation_ = 0;
  unsigned fences_left_ = 0;  // Only for the owner.
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FORK_LIST_H_
