// How other threads reach a worker. One word holds both the tasks posted to it
// and whether it sleeps, so no post can slip between a look and the sleep.

#ifndef WEFT_RUNTIME_SCHED_INBOX_H_
#define WEFT_RUNTIME_SCHED_INBOX_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/sched/task_queue.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

// A thread that takes the worker out of kAsleep then signals its event, and the
// worker waits for that signal even if it has woken for another reason. So the
// worker cannot exit while such a call is still using it.
class alignas(kCacheLine) Inbox {
 public:
  // From any thread.

  void Post(TaskRecord& task) {
    std::uintptr_t word = word_.load(std::memory_order_relaxed);
    do {
      task.next = TasksIn(word);
    } while (!word_.compare_exchange_weak(
        word, reinterpret_cast<std::uintptr_t>(&task)));
    if (word == kAsleep) event_->Signal();
  }

  void Wake() {
    if (asleep() && Change(kAsleep, kIdle)) event_->Signal();
  }

  bool asleep() const { return word_.load() == kAsleep; }
  bool idle() const { return Peek() == kIdle || Peek() == kAsleep; }

  // For the worker.

  bool has_tasks() const { return Peek() > kAsleep; }

  // Gives the tasks, oldest first, and marks the worker busy.
  TaskRecord* TakeAll() {
    TaskRecord* oldest = nullptr;
    for (TaskRecord* task = TasksIn(word_.exchange(kBusy)); task;) {
      oldest = std::exchange(task, std::exchange(task->next, oldest));
    }
    return oldest;
  }

  // These two fail if there are tasks.
  bool BecomeIdle() { return Change(kBusy, kIdle); }
  bool FallAsleep() { return Change(kIdle, kAsleep); }

  // Follows FallAsleep. With kAtOnce, it only undoes that.
  void SleepUntil(Clock::time_point deadline) {
    if (deadline != WaitLimit::kAtOnce && event_->Wait(deadline)) return;
    if (!Change(kAsleep, kIdle)) event_->WaitForSignal();
  }

  // Only while awake.
  void UseEvent(WakeEvent& event) { event_ = &event; }

 private:
  static constexpr std::uintptr_t kBusy = 0, kIdle = 1, kAsleep = 2;

  static TaskRecord* TasksIn(std::uintptr_t word) {
    return word > kAsleep ? reinterpret_cast<TaskRecord*>(word) : nullptr;
  }
  std::uintptr_t Peek() const { return word_.load(std::memory_order_relaxed); }
  bool Change(std::uintptr_t from, std::uintptr_t to) {
    return word_.compare_exchange_strong(from, to);
  }

  std::atomic<std::uintptr_t> word_ = kIdle;
  WakeEvent* event_ = &default_event_;
  ConditionEvent default_event_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_INBOX_H_
