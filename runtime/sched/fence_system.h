// The part of FenceSystem that stays inside the library.

#ifndef WEFT_RUNTIME_SCHED_FENCE_SYSTEM_H_
#define WEFT_RUNTIME_SCHED_FENCE_SYSTEM_H_

#include "runtime/sched/policy.h"
#include "runtime/wait/clock.h"
#include "weft/internal/fork_join.h"  // IWYU pragma: export

namespace weft::internal {

// False if `time` passes first.
template <typename Condition>
bool SpinUntil(Condition condition, Clock::duration time) {
  for (const Clock::time_point end = Clock::now() + time; !condition();) {
    if (Clock::now() >= end) return false;
  }
  return true;
}

template <typename Condition>
bool FenceSystem::AwaitBriefly(Condition condition) noexcept {
  return SpinUntil(condition, kForkStealDelay);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_FENCE_SYSTEM_H_
