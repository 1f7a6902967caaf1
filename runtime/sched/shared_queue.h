// A first-in, first-out queue of tasks that any thread may use. It needs no
// memory of its own, so waking a task cannot fail.

#ifndef WEFT_RUNTIME_SCHED_SHARED_QUEUE_H_
#define WEFT_RUNTIME_SCHED_SHARED_QUEUE_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>

#include "runtime/sched/biased_lock.h"
#include "runtime/sched/task_list.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

class alignas(kCacheLine) SharedQueue {
 public:
  // These two are only hints.
  std::size_t size() const {
    return listed() + (oldest_.load(std::memory_order_relaxed) ? 1 : 0);
  }
  // Changes whenever the owner takes a task.
  unsigned progress() const { return lock_.progress(); }

  // If this gives false, the next thread to call Push will see the caller's
  // earlier seq_cst stores, such as the one that says that it is going to
  // sleep.
  bool MayHaveTasks() const { return lock_.held() || size() > 0; }

  void Push(TaskRecord& task) {
    const std::lock_guard guard(lock_);
    list_.PushBack(task);
    SetListed(listed() + 1);
  }

  void Push(TaskList& tasks, std::size_t count) {
    const std::lock_guard guard(lock_);
    list_.Append(tasks);
    SetListed(listed() + count);
  }

  // For one thread only. When tasks wake each other the queue holds one at a
  // time, and that needs no lock. Unlike Push, this is no fence.
  WEFT_ALWAYS_INLINE void PushAsOwner(TaskRecord& task) {
    if (!PushLoneAsOwner(task)) Push(task);
  }
  WEFT_ALWAYS_INLINE bool PushLoneAsOwner(TaskRecord& task) {
    if (size() > 0) return false;
    oldest_.store(&task, std::memory_order_release);
    return true;
  }

  // Gives a task that PushAsOwner put into an empty queue, if that takes no
  // lock, and otherwise null.
  WEFT_ALWAYS_INLINE TaskRecord* PopLoneAsOwner() {
    if (!lock_.EnterIfBiased()) return nullptr;
    TaskRecord* task = TakeOldest();
    lock_.LeaveBiased();
    return task;
  }

  // Null if the queue is empty.
  WEFT_ALWAYS_INLINE TaskRecord* PopAsOwner() {
    if (size() == 0) return nullptr;
    if (TaskRecord* task = PopLoneAsOwner()) return task;
    lock_.LockAsOwner();
    const std::lock_guard guard(lock_, std::adopt_lock);
    if (TaskRecord* task = TakeOldest()) return task;
    TaskRecord* task = list_.Pop();
    if (task) SetListed(listed() - 1);
    return task;
  }

  void ReviewBias(unsigned least_uses) { lock_.Review(least_uses); }

  // Moves the oldest 1/`parts` of the tasks to `taken`, rounded up, but at most
  // `most`. Gives their number.
  std::size_t Take(TaskList& taken, std::size_t parts, std::size_t most) {
    const std::size_t wanted = std::min(most, (size() + parts - 1) / parts);
    if (wanted == 0) return 0;
    const std::lock_guard guard(lock_);
    std::size_t count = 0;
    if (oldest_.load(std::memory_order_relaxed) && lock_.Revoke()) {
      if (TaskRecord* task = TakeOldest()) {
        taken.PushBack(*task);
        ++count;
      }
    }
    const std::size_t more = std::min(wanted - count, listed());
    for (std::size_t i = 0; i < more; ++i) taken.PushBack(*list_.Pop());
    SetListed(listed() - more);
    return count + more;
  }

 private:
  std::size_t listed() const { return listed_.load(std::memory_order_relaxed); }
  void SetListed(std::size_t count) {
    listed_.store(count, std::memory_order_relaxed);
  }

  WEFT_ALWAYS_INLINE TaskRecord* TakeOldest() {
    TaskRecord* task = oldest_.load(std::memory_order_acquire);
    if (task) oldest_.store(nullptr, std::memory_order_relaxed);
    return task;
  }

  // Older than all in `list_`. Only the owner fills it, and only it may be
  // emptied under the lock's bias.
  std::atomic<TaskRecord*> oldest_ = nullptr;
  BiasedLock lock_;
  std::atomic<std::size_t> listed_ = 0;
  TaskList list_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_SHARED_QUEUE_H_
