// A queue of tasks that other threads may steal from.

#ifndef WEFT_RUNTIME_SCHED_TASK_QUEUE_H_
#define WEFT_RUNTIME_SCHED_TASK_QUEUE_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

inline constexpr std::size_t kCacheLine = 64;

class alignas(kCacheLine) TaskQueue {
 public:
  // A queue that only one thread uses takes no lock.
  explicit TaskQueue(bool shared) : shared_(shared) {}

  // Without the lock, these two are only hints.
  std::size_t size() const { return size_.load(std::memory_order_relaxed); }
  // Changes whenever a task leaves.
  unsigned progress() const { return pops_.load(std::memory_order_relaxed); }

  // If this gives false, the next thread to push will see the caller's earlier
  // seq_cst stores, such as the one that says that it is going to sleep.
  bool MayHaveTasks() const { return lock_.held() || size() > 0; }

  WEFT_ALWAYS_INLINE void Push(TaskRecord* task) { Push({&task, 1}); }

  WEFT_ALWAYS_INLINE void Push(std::span<TaskRecord* const> tasks) {
    const Guard guard(*this);
    if (size() + tasks.size() > capacity_) [[unlikely]] {
      Grow(size() + tasks.size());
    }
    Append(tasks);
  }

  // Push, if that needs neither the lock nor more memory.
  WEFT_ALWAYS_INLINE bool PushIfUnshared(TaskRecord* task) {
    if (shared_ || size() == capacity_) return false;
    Append({&task, 1});
    return true;
  }

  // For a queue that only its owner pushes to: whether the owner has done so
  // since the last PopLatestRun.
  bool has_new_run() const { return run_ > 0; }

  // The oldest task of the latest run of pushes. A tree of tasks is then walked
  // depth first, which needs few stacks, and siblings start in order.
  WEFT_ALWAYS_INLINE TaskRecord* PopLatestRun() {
    if (size() == 0) return nullptr;
    const Guard guard(*this);
    const std::size_t size = this->size();
    if (size == 0) return nullptr;
    if (run_ > 0) {
      std::size_t low = size - std::min(std::exchange(run_, 0), size);
      passed_over_ = low > 0;
      for (std::size_t high = size - 1; low < high; ++low, --high) {
        std::swap(At(low), At(high));
      }
    }
    ShrinkTo(size - 1);
    return At(size - 1);
  }

  // Whether PopLatestRun has gone past older tasks since the last call.
  bool CheckPassedOver() { return std::exchange(passed_over_, false); }

  TaskRecord* PopOldest() {
    TaskRecord* task = nullptr;
    PopOldest({&task, 1}, 1);
    return task;
  }

  // Takes the oldest 1/`parts` of the tasks, rounded up, but no more than
  // `room` holds.
  std::span<TaskRecord*> PopOldest(std::span<TaskRecord*> room,
                                   std::size_t parts) {
    if (size() == 0) return {};
    const Guard guard(*this);
    const std::size_t count =
        std::min(room.size(), (size() + parts - 1) / parts);
    for (std::size_t i = 0; i < count; ++i) room[i] = At(i);
    first_ += count;
    ShrinkTo(size() - count);
    return room.first(count);
  }

 private:
  struct Guard {
    explicit Guard(TaskQueue& locked) : queue(locked) {
      if (queue.shared_) queue.lock_.lock();
    }
    ~Guard() { queue.lock_.unlock(); }
    TaskQueue& queue;
  };

  TaskRecord*& At(std::size_t index) {
    return slots_[(first_ + index) & (capacity_ - 1)];
  }

  WEFT_ALWAYS_INLINE void Append(std::span<TaskRecord* const> tasks) {
    std::size_t size = this->size();
    for (TaskRecord* task : tasks) At(size++) = task;
    size_.store(size, std::memory_order_relaxed);
    run_ += tasks.size();
  }

  void ShrinkTo(std::size_t size) {
    size_.store(size, std::memory_order_relaxed);
    pops_.store(progress() + 1, std::memory_order_relaxed);
  }

  WEFT_COLD WEFT_NOINLINE void Grow(std::size_t needed) {
    std::size_t capacity = 64;
    while (capacity < needed) capacity *= 2;
    std::unique_ptr<TaskRecord*[]> slots(new (std::nothrow)
                                             TaskRecord*[capacity]);
    if (!slots) Die("no memory is left for a scheduler's queue");
    for (std::size_t i = 0; i < size(); ++i) slots[i] = At(i);
    slots_ = std::move(slots);
    capacity_ = capacity;
    first_ = 0;
  }

  SpinLock lock_;
  const bool shared_;
  bool passed_over_ = false;
  std::atomic<unsigned> pops_ = 0;
  std::atomic<std::size_t> size_ = 0;
  std::size_t first_ = 0;
  std::size_t run_ = 0;
  std::size_t capacity_ = 0;  // A power of two.
  std::unique_ptr<TaskRecord*[]> slots_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TASK_QUEUE_H_
