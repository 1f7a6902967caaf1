// A queue of tasks for one thread. It needs no memory of its own.

#ifndef WEFT_RUNTIME_SCHED_TASK_LIST_H_
#define WEFT_RUNTIME_SCHED_TASK_LIST_H_

#include <cstddef>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

inline constexpr std::size_t kCacheLine = 64;

class TaskList {
 public:
  TaskList() = default;
  TaskList(const TaskList&) = delete;
  TaskList& operator=(const TaskList&) = delete;

  // Null if the list is empty.
  TaskRecord* front() const { return first_; }
  // The same as a hint for another thread, which must not follow the pointer.
  WEFT_INVISIBLE const TaskRecord* PeekFront() const {
    return WEFT_ATOMIC_LOAD(&first_, RELAXED);
  }

  WEFT_ALWAYS_INLINE void PushBack(TaskRecord& task) {
    task.next = nullptr;
    *std::exchange(end_, &task.next) = &task;
  }

  void PushFront(TaskRecord& task) {
    if (!first_) end_ = &task.next;
    task.next = std::exchange(first_, &task);
  }

  // Moves all of `other` to the back.
  void Append(TaskList& other) {
    if (!other.first_) return;
    *end_ = std::exchange(other.first_, nullptr);
    end_ = std::exchange(other.end_, &other.first_);
  }

  // Null if the list is empty.
  WEFT_ALWAYS_INLINE TaskRecord* Pop() {
    TaskRecord* task = first_;
    if (task && !(first_ = task->next)) end_ = &first_;
    return task;
  }

 private:
  TaskRecord* first_ = nullptr;
  TaskRecord** end_ = &first_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TASK_LIST_H_
