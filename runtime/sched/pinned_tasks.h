// The started tasks that cannot leave a worker, newest first. A new one goes to
// the worker whose newest is oldest, so that tasks which begin together end up
// on different threads, however many others lie waiting.

#ifndef WEFT_RUNTIME_SCHED_PINNED_TASKS_H_
#define WEFT_RUNTIME_SCHED_PINNED_TASKS_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/sched/policy.h"
#include "runtime/sched/task_list.h"
#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"

namespace weft::internal {

class alignas(kCacheLine) PinnedTasks {
 public:
  // Orders the starts of all the workers of a pool. Zero is before any.
  using Stamp = std::uint64_t;

  // Lives on its task's stack.
  struct Entry {
    Entry* older;
    Entry* newer;
    Stamp stamp;
  };

  // These three are for any thread. A task that is on its way here counts.
  Stamp newest() const {
    return std::max(started_.load(std::memory_order_relaxed), expected());
  }
  // Zero if none is on its way.
  Stamp expected() const { return expected_.load(std::memory_order_relaxed); }
  void Expect(Stamp stamp) {
    expected_.store(stamp, std::memory_order_relaxed);
  }

  WEFT_ALWAYS_INLINE void Add(Entry& entry, Stamp stamp,
                              Clock::time_point now) {
    entry = {std::exchange(newest_, &entry), nullptr, stamp};
    if (entry.older) entry.older->newer = &entry;
    started_.store(stamp, std::memory_order_relaxed);
    Expect(0);
    newcomer_since_ = now;
  }

  WEFT_ALWAYS_INLINE void Remove(Entry& entry) {
    if (entry.older) entry.older->newer = entry.newer;
    if (entry.newer) {
      entry.newer->older = entry.older;
      return;
    }
    newest_ = entry.older;
    started_.store(newest_ ? newest_->stamp : 0, std::memory_order_relaxed);
    ForgetNewcomer();
  }

  // Whether a task has just started here, and so may soon want the thread.
  bool HasNewcomer(Clock::time_point now) const {
    return now < newcomer_since_ + kLongTask;
  }
  void ForgetNewcomer() { newcomer_since_ = {}; }

 private:
  std::atomic<Stamp> started_ = 0;  // That of `newest_`.
  std::atomic<Stamp> expected_ = 0;
  Entry* newest_ = nullptr;
  Clock::time_point newcomer_since_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_PINNED_TASKS_H_
