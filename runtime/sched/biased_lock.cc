#include "runtime/sched/biased_lock.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "runtime/sched/fence_system.h"
#include "runtime/wait/back_off.h"

namespace weft::internal {

bool BiasedLock::Revoke() noexcept {
  const auto is_plain = [this] {
    return mode_.load(std::memory_order_acquire) == Mode::kPlain;
  };
  if (is_plain()) return true;
  Mode biased = Mode::kBiased;
  mode_.compare_exchange_strong(biased, Mode::kRevoking);
  if (FenceSystem::AwaitBriefly(is_plain)) return true;
  if (!FenceSystem::FenceAllThreads()) return false;
  for (unsigned round = 0;
       steps_.load(std::memory_order_acquire) % kStepsPerUse != 0; ++round) {
    BackOff(round);
  }
  EndBias();
  return true;
}

void BiasedLock::Review(unsigned least_uses) noexcept {
  const unsigned steps =
      progress() - std::exchange(steps_at_review_, progress());
  const bool pays =
      steps >= least_uses * kStepsPerUse && FenceSystem::CanFenceAllThreads();
  // Thieves keep reading this cache line, so it is written only to change.
  const Mode mode = mode_.load(std::memory_order_relaxed);
  if (pays && mode == Mode::kPlain) {
    const std::lock_guard guard(*this);
    mode_.store(Mode::kBiased, std::memory_order_relaxed);
  } else if (!pays && mode != Mode::kPlain) {
    EndBias();
  }
}

}  // namespace weft::internal
