// Keeps a stream of values between two threads from going one at a time.
//
// Waking a waiter on another thread takes ten times as long as using the
// buffer. So the side that wakes falls behind, the other runs into the end of
// the buffer and waits again, and every value then costs a wake-up. If that
// side instead leaves the channel alone for a moment, its peer catches up, and
// both go on in batches. Where pauses gain nothing, they become rare.
//
// All of these need the channel's lock.

#ifndef WEFT_RUNTIME_SYNC_BATCHING_H_
#define WEFT_RUNTIME_SYNC_BATCHING_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

// About four wake-ups.
inline constexpr std::chrono::microseconds kBatchingPause{1};
// A smaller batch would not make up for the pause.
inline constexpr std::size_t kLeastCapacityForBatching = 8;
inline constexpr int kMostSkippedPauses = 1023;

WEFT_ALWAYS_INLINE void Batching::NoteWake() noexcept {
  waking_thread_ = &Thread();
  ++wakes_;
}

WEFT_ALWAYS_INLINE bool Batching::ShouldPause() noexcept {
  if (!waking_thread_ || waking_thread_ == &Thread()) [[likely]] {
    return false;
  }
  // A migratable task does better to wait, which moves it to its peer's thread.
  const TaskRecord* task = CurrentTask(CurrentWorker());
  if (task && task->migratable) return false;
  if (skips_left_ == 0) return true;
  --skips_left_;
  return false;
}

// Lets go of `lock` meanwhile. `size` is that of the buffer.
inline void Batching::Pause(SpinLock& lock, const std::size_t& size) noexcept {
  const std::uint16_t earlier_wakes = wakes_;
  const std::size_t earlier_size = size;
  lock.unlock();
  SpinFor(kBatchingPause);
  lock.lock();
  const std::size_t moved = static_cast<std::uint16_t>(wakes_ - earlier_wakes) +
                            std::max(size, earlier_size) -
                            std::min(size, earlier_size);
  skips_left_ = skips_ = static_cast<std::uint16_t>(
      moved > 1 ? 0 : std::min(2 * skips_ + 1, kMostSkippedPauses));
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SYNC_BATCHING_H_
