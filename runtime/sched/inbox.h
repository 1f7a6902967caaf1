// How other threads reach a worker. One word holds both the tasks posted to it
// and whether it sleeps, so no post can slip between a look and the sleep.

#ifndef WEFT_RUNTIME_SCHED_INBOX_H_
#define WEFT_RUNTIME_SCHED_INBOX_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/sched/task_list.h"
#include "runtime/wait/wake_event.h"
#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

// A thread that takes the worker out of kAsleep then signals its event, and the
// worker waits for that signal even if it has woken for another reason. So the
// worker cannot exit while such a call is still using it.
class alignas(kCacheLine) Inbox {
 public:
  explicit Inbox(WakeEvent& event) : event_(&event) {}

  // From any thread.

  void Post(TaskRecord& task) {
    // Guessing spares a load, which would fetch the cache line twice.
    std::uintptr_t word = kEmpty;
    do {
      task.next = TasksIn(word);
    } while (!word_.compare_exchange_weak(
        word, reinterpret_cast<std::uintptr_t>(&task)));
    if (word == kAsleep) event_->Signal();
  }

  // Makes the worker look at all its queues, at its next switch or at once if
  // it is idle. It then sees what the caller has done before.
  void Alert() {
    std::uintptr_t word = kEmpty;
    while (
        !word_.compare_exchange_weak(word, word > kAlerted ? word : kAlerted)) {
    }
    if (word == kAsleep) event_->Signal();
  }

  bool asleep() const { return word_.load() == kAsleep; }
  bool has_tasks() const { return Peek() > kAlerted; }
  // Whether there is a task or an alert.
  bool has_news() const { return Peek() >= kAlerted; }

  // For the worker.

  // Gives the tasks, oldest first, and clears any alert.
  TaskRecord* TakeAll() {
    WEFT_PREFETCH_FOR_WRITE(TasksIn(Peek()));
    TaskRecord* oldest = nullptr;
    for (TaskRecord* task = TasksIn(word_.exchange(kEmpty)); task;) {
      oldest = std::exchange(task, std::exchange(task->next, oldest));
    }
    return oldest;
  }

  // Fails if there is news.
  bool FallAsleep() { return Change(kEmpty, kAsleep); }

  // Follows FallAsleep. With kAtOnce, it only undoes that.
  void SleepUntil(Clock::time_point deadline) {
    if (deadline != WaitLimit::kAtOnce && event_->Wait(deadline)) return;
    if (!Change(kAsleep, kEmpty)) event_->WaitForSignal();
  }

  // Only while awake.
  void UseEvent(WakeEvent& event) { event_ = &event; }

 private:
  static constexpr std::uintptr_t kEmpty = 0, kAsleep = 1, kAlerted = 2;

  static TaskRecord* TasksIn(std::uintptr_t word) {
    return word > kAlerted ? reinterpret_cast<TaskRecord*>(word) : nullptr;
  }
  std::uintptr_t Peek() const { return word_.load(std::memory_order_relaxed); }
  bool Change(std::uintptr_t from, std::uintptr_t to) {
    return word_.compare_exchange_strong(from, to);
  }

  std::atomic<std::uintptr_t> word_ = kEmpty;
  WakeEvent* event_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_INBOX_H_
