// When to start a task that a depth-first walk has passed over.
//
// Such a start keeps the task from starving, but may open a second path through
// a tree, whose parents all hold stacks. So the more these starts have cost,
// the rarer they become. Every task still starts, and an endless tree gains
// stacks only with the logarithm of time.

#ifndef WEFT_RUNTIME_SCHED_AGING_H_
#define WEFT_RUNTIME_SCHED_AGING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/sched/policy.h"
#include "runtime/wait/clock.h"

namespace weft::internal {

class Aging {
 public:
  // What the worker holds. Only an open path makes both numbers grow.
  struct Load {
    std::ptrdiff_t started;
    std::ptrdiff_t unstarted;
  };

  // For when no task is being passed over.
  void Reset(Clock::time_point now) {
    last_start_ = now;
    first_ = kNone;
  }

  // Whether the starts so far have cost next to nothing.
  bool IsCheap(Load load) const { return Doublings(load) == 0; }

  bool IsDue(Clock::time_point now, Load load) const {
    return now - last_start_ >
           kAgingPeriod * (std::int64_t{1} << Doublings(load));
  }

  void NoteStart(Clock::time_point now, Load load) {
    last_start_ = now;
    first_ = {std::min(first_.started, load.started),
              std::min(first_.unstarted, load.unstarted)};
  }

 private:
  static constexpr Load kNone = {PTRDIFF_MAX / 2, PTRDIFF_MAX / 2};
  static constexpr std::ptrdiff_t kMostDoublings = 32;  // Over a year.

  std::ptrdiff_t Doublings(Load load) const {
    const std::ptrdiff_t cost = std::min(load.started - first_.started,
                                         load.unstarted - first_.unstarted);
    return std::clamp<std::ptrdiff_t>(cost / kStacksPerDoubling, 0,
                                      kMostDoublings);
  }

  Clock::time_point last_start_;
  Load first_ = kNone;  // The least at any of these starts.
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_AGING_H_
