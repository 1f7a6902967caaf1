// The deadlines of one worker's tasks. Only that worker's thread uses them.

#ifndef WEFT_RUNTIME_SCHED_TIMERS_H_
#define WEFT_RUNTIME_SCHED_TIMERS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/wait/clock.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

// The heap refers to waiters through a table, so that reordering it touches no
// task's stack, and cancelling is one store.
class Timers {
 public:
  using Id = std::uint32_t;

  Id Add(Clock::time_point deadline, Waiter& waiter) {
    if (free_.empty()) {
      free_.push_back(static_cast<Id>(waiters_.size()));
      waiters_.push_back(nullptr);
    }
    const Id id = free_.back();
    free_.pop_back();
    waiters_[id] = &waiter;
    heap_.push_back({deadline, id});
    std::push_heap(heap_.begin(), heap_.end());
    return id;
  }

  // Does nothing if the timer has fired, and its id is perhaps another's.
  void Cancel(Id id, const Waiter& waiter) {
    if (waiters_[id] != &waiter) return;
    waiters_[id] = nullptr;
    if (++cancelled_ > heap_.size() / 2) Sweep();
  }

  Clock::time_point next() const {
    return heap_.empty() ? kNever : heap_.front().deadline;
  }

  // A waiter whose deadline has come, or null.
  Waiter* PopDue(Clock::time_point now) {
    while (next() <= now) {
      const Id id = heap_.front().id;
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
      free_.push_back(id);
      if (waiters_[id]) return std::exchange(waiters_[id], nullptr);
      --cancelled_;
    }
    return nullptr;
  }

 private:
  struct Entry {
    // The standard heap has its greatest on top.
    bool operator<(const Entry& other) const {
      return deadline > other.deadline;
    }
    Clock::time_point deadline;
    Id id;
  };

  void Sweep() {
    std::erase_if(heap_, [this](const Entry& entry) {
      if (!waiters_[entry.id]) free_.push_back(entry.id);
      return !waiters_[entry.id];
    });
    std::make_heap(heap_.begin(), heap_.end());
    cancelled_ = 0;
  }

  std::vector<Entry> heap_;
  std::vector<Waiter*> waiters_;
  std::vector<Id> free_;
  std::size_t cancelled_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TIMERS_H_
