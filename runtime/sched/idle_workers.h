// Which of a pool's workers search for tasks, sleep, or watch.
//
// An idle worker first searches, then sleeps. New work wakes a sleeper only if
// nobody searches. So that none is missed, a worker that stops searching first
// records that, and then looks at every queue once more.
//
// A busy worker cannot look at its timers and descriptors, and offers some work
// without a fence. So while any worker is busy, one idle worker is the watcher,
// which sleeps only briefly.

#ifndef WEFT_RUNTIME_SCHED_IDLE_WORKERS_H_
#define WEFT_RUNTIME_SCHED_IDLE_WORKERS_H_

#include <atomic>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/sched/inbox.h"
#include "weft/internal/spin_lock.h"

namespace weft::internal {

// A worker is known by its inbox.
class IdleWorkers {
 public:
  // All begin as searchers.
  explicit IdleWorkers(std::size_t workers)
      : workers_(workers), searchers_(workers) {
    sleepers_.reserve(workers);
  }

  // Whether some worker sleeps, and none searches.
  bool wake_needed() const { return wake_needed_.load(); }
  const std::atomic<bool>& wake_needed_flag() const { return wake_needed_; }
  // A hint.
  bool any() const { return any_.load(std::memory_order_relaxed); }

  // Wakes a sleeper to search, if that is needed.
  void WakeOne() {
    std::unique_lock guard(lock_);
    if (!wake_needed()) return;
    Inbox* sleeper = TakeSleeper();
    guard.unlock();
    sleeper->Alert();
  }

  void BeginSearch() {
    const std::lock_guard guard(lock_);
    SetSearchers(searchers_ + 1);
  }

  // For a searcher that has found a task.
  void BecomeBusy(const Inbox& worker) {
    std::unique_lock guard(lock_);
    SetSearchers(searchers_ - 1);
    was_busy_ = true;
    if (watcher_ == &worker) watcher_ = nullptr;
    if (watcher_ || !wake_needed()) return;
    Inbox* sleeper = TakeSleeper();
    watcher_ = sleeper;
    guard.unlock();
    sleeper->Alert();
  }

  // For a searcher whose inbox is asleep. Gives whether it is the watcher.
  // EndSleep follows, and makes it a searcher again.
  bool BeginSleep(Inbox& worker) {
    const std::lock_guard guard(lock_);
    sleepers_.push_back(&worker);
    SetSearchers(searchers_ - 1);
    const bool any_busy = searchers_ + sleepers_.size() < workers_;
    if (!watcher_ && any_busy) watcher_ = &worker;
    // It stays on through short pauses, or each burst of work would wake it.
    if (watcher_ == &worker && !std::exchange(was_busy_, false) && !any_busy) {
      watcher_ = nullptr;
    }
    return watcher_ == &worker;
  }

  void EndSleep(Inbox& worker) {
    const std::lock_guard guard(lock_);
    // If it was chosen to wake, it counts as a searcher already.
    if (std::erase(sleepers_, &worker) > 0) SetSearchers(searchers_ + 1);
  }

  // Whether all sleep and `condition` holds. None can take a task meanwhile.
  template <typename Condition>
  bool AllAsleepAnd(Condition condition) {
    const std::lock_guard guard(lock_);
    return sleepers_.size() == workers_ && condition();
  }

 private:
  Inbox* TakeSleeper() {
    Inbox* sleeper = sleepers_.back();
    sleepers_.pop_back();
    SetSearchers(searchers_ + 1);
    return sleeper;
  }

  // Busy workers read these flags often, so they are written only to change.
  void SetSearchers(std::size_t searchers) {
    searchers_ = searchers;
    const bool needed = searchers == 0 && !sleepers_.empty();
    if (needed != wake_needed()) wake_needed_.store(needed);
    const bool some = searchers > 0 || needed;
    if (some != any()) any_.store(some, std::memory_order_relaxed);
  }

  alignas(kCacheLine) std::atomic<bool> wake_needed_ = false;
  std::atomic<bool> any_ = true;

  alignas(kCacheLine) SpinLock lock_;
  bool was_busy_ = false;  // Since the watcher last fell asleep.
  const std::size_t workers_;
  std::size_t searchers_;
  std::vector<Inbox*> sleepers_;
  const Inbox* watcher_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_IDLE_WORKERS_H_
