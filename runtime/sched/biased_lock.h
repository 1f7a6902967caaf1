// The lock of a queue that one worker owns and others steal from.
//
// A lock's atomic exchange is a fifth of what a quick task costs. So while the
// owner takes tasks at a high rate, the lock is biased: the owner only notes
// that it is inside. A thief must first revoke the bias, and the two meet as in
// weft/internal/fork_list.h:
//
//   owner: make `steps_` odd       thief: store kRevoking in `mode_`
//          no fence                       fence on every thread
//          load `mode_`                   wait until `steps_` is even
//
// An owner that is still busy with the queue soon sees kRevoking and says so,
// which spares the thief that system call.

#ifndef WEFT_RUNTIME_SCHED_BIASED_LOCK_H_
#define WEFT_RUNTIME_SCHED_BIASED_LOCK_H_

#include <atomic>

#include "runtime/sched/fence_system.h"
#include "weft/arch/attributes.h"
#include "weft/internal/spin_lock.h"

namespace weft::internal {

// Its lock() excludes the owner only after Revoke.
class BiasedLock : public SpinLock {
 public:
  explicit BiasedLock(bool biased = false)
      : mode_(biased ? Mode::kBiased : Mode::kPlain) {}

  // From any thread. Changes whenever the owner has been inside.
  unsigned progress() const { return steps_.load(std::memory_order_relaxed); }

  // For a thief that holds the lock. False if the owner may still be inside,
  // because a sandbox has begun to refuse the fence. The bias then ends the
  // next time that the owner locks.
  bool Revoke() noexcept;

  // The rest is for the owner.

  // Gives true only if the lock is biased. LeaveBiased must then follow.
  WEFT_ALWAYS_INLINE bool EnterIfBiased() {
    const unsigned steps = progress();
    steps_.store(steps + 1, std::memory_order_relaxed);
    FenceSystem::CompilerFence();
    if (mode_.load(std::memory_order_relaxed) == Mode::kBiased) [[likely]] {
      return true;
    }
    steps_.store(steps, std::memory_order_release);
    return false;
  }
  WEFT_ALWAYS_INLINE void LeaveBiased() {
    steps_.store(progress() + 1, std::memory_order_release);
  }

  // The same as lock(), but answers a thief that waits in Revoke.
  WEFT_ALWAYS_INLINE void LockAsOwner() {
    if (mode_.load(std::memory_order_relaxed) == Mode::kRevoking) [[unlikely]] {
      EndBias();
    }
    steps_.store(progress() + kStepsPerUse, std::memory_order_release);
    lock();
  }

  // Locks in the cheaper way, for a scope.
  class OwnerGuard {
   public:
    WEFT_ALWAYS_INLINE explicit OwnerGuard(BiasedLock& lock)
        : lock_(lock), is_biased_(lock.EnterIfBiased()) {
      if (!is_biased_) lock_.LockAsOwner();
    }
    OwnerGuard(const OwnerGuard&) = delete;
    OwnerGuard& operator=(const OwnerGuard&) = delete;
    WEFT_ALWAYS_INLINE ~OwnerGuard() {
      is_biased_ ? lock_.LeaveBiased() : lock_.unlock();
    }

   private:
    BiasedLock& lock_;
    const bool is_biased_;
  };

  // Biases the lock if the owner has used it at least `least_uses` times since
  // the last call, and otherwise ends the bias.
  void Review(unsigned least_uses) noexcept;

 private:
  enum class Mode : unsigned { kPlain, kBiased, kRevoking };
  static constexpr unsigned kStepsPerUse = 2;

  void EndBias() { mode_.store(Mode::kPlain, std::memory_order_release); }

  // Only the owner stores kBiased, and only while it holds the lock.
  std::atomic<Mode> mode_;
  // Odd while the owner is inside without the lock.
  std::atomic<unsigned> steps_ = 0;
  unsigned steps_at_review_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_BIASED_LOCK_H_
