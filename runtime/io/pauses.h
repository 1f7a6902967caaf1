// How often to look for something that the kernel does not announce.

#ifndef WEFT_RUNTIME_IO_PAUSES_H_
#define WEFT_RUNTIME_IO_PAUSES_H_

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/wait/clock.h"

namespace weft::internal {

// Each is twice as long as the one before, up to a bound.
struct Pauses {
  Clock::duration Take() {
    return std::exchange(next, std::min(2 * next, longest));
  }

  Clock::duration next;
  Clock::duration longest;
};

// For a descriptor that nothing can watch, as at the process's limit.
inline constexpr Pauses kReadinessChecks = {std::chrono::microseconds(250),
                                            std::chrono::milliseconds(16)};

// The kernel tells nobody that a descriptor was closed, and drops the events
// that were pending for it. So a wait checks that its file is still there.
inline constexpr Pauses kCloseChecks = {std::chrono::milliseconds(100),
                                        std::chrono::seconds(1)};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_PAUSES_H_
