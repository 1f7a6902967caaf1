// The tasks that a worker's own tasks have spawned, until they start.
//
// The tasks that one task spawns between two of its waits are a family. The
// owner starts the newest family first, and its members in order. A tree of
// tasks is then walked depth first, which needs few stacks. Thieves take from
// the other end, where the large subtrees are.

#ifndef WEFT_RUNTIME_SCHED_SPAWN_STACK_H_
#define WEFT_RUNTIME_SCHED_SPAWN_STACK_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/sched/biased_lock.h"
#include "runtime/sched/task_list.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

class alignas(kCacheLine) SpawnStack {
 public:
  // A stack that only one thread uses takes no lock.
  explicit SpawnStack(bool shared)
      : lock_(/*biased=*/!shared), shared_(shared) {}

  // From any thread. These three are as in SharedQueue.
  std::size_t size() const {
    // In this order, since the top never falls below an earlier bottom.
    const std::size_t bottom = bottom_.load();
    return top_.load() - bottom;
  }
  unsigned progress() const { return lock_.progress(); }
  bool MayHaveTasks() const { return lock_.held() || size() > 0; }

  // For thieves. As in SharedQueue, from the bottom.
  std::size_t Take(TaskList& taken, std::size_t parts, std::size_t most) {
    if (size() == 0) return 0;
    const std::lock_guard guard(lock_);
    if (!lock_.Revoke()) return 0;
    const std::size_t count = std::min(most, (size() + parts - 1) / parts);
    const std::size_t first = bottom_.load();
    for (std::size_t i = 0; i < count; ++i) {
      taken.PushBack(*TaskIn(At(first + i)));
    }
    bottom_.store(first + count, std::memory_order_release);
    return count;
  }

  // The rest is for the owner.

  // False if there is no room. Grow may then make some. This needs no lock,
  // since thieves keep below the top.
  WEFT_ALWAYS_INLINE bool Push(TaskRecord& task) {
    const std::size_t top = top_.load(std::memory_order_relaxed);
    const std::size_t size = top - bottom_.load(std::memory_order_acquire);
    if (size == capacity_) return false;
    At(top) = reinterpret_cast<std::uintptr_t>(&task);
    if (size == 0 && shared_) {
      // A worker that is falling asleep sees this, or the caller sees it.
      top_.store(top + 1);
    } else {
      top_.store(top + 1, std::memory_order_release);
    }
    ++new_family_;
    return true;
  }

  WEFT_COLD WEFT_NOINLINE bool Grow() {
    const ErrnoSaver keep_errno;
    const std::size_t capacity = std::max<std::size_t>(2 * capacity_, 64);
    std::unique_ptr<std::uintptr_t[]> slots(new (std::nothrow)
                                                std::uintptr_t[capacity]);
    if (!slots) return false;
    const BiasedLock::OwnerGuard guard(lock_);
    for (std::size_t i = bottom_; i != top_; ++i) {
      slots[i & (capacity - 1)] = At(i);
    }
    slots_.swap(slots);
    capacity_ = capacity;
    return true;
  }

  // Whether a task has been pushed since the last Pop.
  bool has_new_family() const { return new_family_ > 0; }
  std::size_t new_family_size() const { return new_family_; }
  // Whether the task that Pop gave last has younger siblings.
  bool has_siblings() const { return has_siblings_; }

  // Whether tasks lie below the last family that began to start.
  bool has_older_family() const {
    return std::min(latest_family_, top_.load()) > bottom_.load();
  }

  // Null if the stack is empty.
  WEFT_ALWAYS_INLINE TaskRecord* Pop() {
    if (size() == 0) return Exhausted();
    const BiasedLock::OwnerGuard guard(lock_);
    const std::size_t size = this->size();
    if (size == 0) return Exhausted();
    const std::size_t top = top_.load(std::memory_order_relaxed);
    if (new_family_ > 0) PutEldestOnTop(top, size);
    top_.store(top - 1, std::memory_order_release);
    const std::uintptr_t slot = At(top - 1);
    has_siblings_ = (slot & kYoungest) == 0;
    return TaskIn(slot);
  }

  // Takes from the thieves' end. Null if the stack is empty.
  TaskRecord* PopBottom() {
    const BiasedLock::OwnerGuard guard(lock_);
    if (size() == 0) return nullptr;
    const std::size_t bottom = bottom_.load();
    bottom_.store(bottom + 1, std::memory_order_release);
    return TaskIn(At(bottom));
  }

  // Only for a stack that is shared.
  void ReviewBias(unsigned least_uses) { lock_.Review(least_uses); }

  // Whether a family is starting ahead of older tasks, or has done so since the
  // last call.
  bool CheckPassedOver() {
    const std::size_t left = top_.load() - latest_family_;
    return std::exchange(passed_over_, false) || (left > 0 && left < size());
  }

 private:
  // Marks the slot of a family's last member.
  static constexpr std::uintptr_t kYoungest = 1;

  static TaskRecord* TaskIn(std::uintptr_t slot) {
    return reinterpret_cast<TaskRecord*>(slot & ~kYoungest);
  }

  std::uintptr_t& At(std::size_t index) {
    return slots_[index & (capacity_ - 1)];
  }

  WEFT_ALWAYS_INLINE void PutEldestOnTop(std::size_t top, std::size_t size) {
    const std::size_t members = std::min(std::exchange(new_family_, 0), size);
    const std::size_t first = top - members;
    for (std::size_t i = 0; i < members / 2; ++i) {
      std::swap(At(first + i), At(top - 1 - i));
    }
    At(first) |= kYoungest;
    latest_family_ = first;
    passed_over_ = members < size;
  }

  TaskRecord* Exhausted() {
    new_family_ = 0;
    has_siblings_ = false;
    return nullptr;
  }

  BiasedLock lock_;
  const bool shared_;
  bool has_siblings_ = false;
  bool passed_over_ = false;
  // The tasks lie between these two, modulo the capacity.
  std::atomic<std::size_t> bottom_ = 0, top_ = 0;
  std::size_t new_family_ = 0;  // Its size. It is still in order of spawning.
  std::size_t latest_family_ = 0;  // Where the last to begin starting lies.
  std::size_t capacity_ = 0;       // A power of two.
  std::unique_ptr<std::uintptr_t[]> slots_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_SPAWN_STACK_H_
