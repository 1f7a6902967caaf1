// Ways to learn of a task's end without a wait of one's own.

#ifndef WEFT_INTERNAL_TASK_WATCHERS_H_
#define WEFT_INTERNAL_TASK_WATCHERS_H_

#include <functional>
#include <memory>
#include <utility>

#include "weft/internal/callback_waiter.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

class TaskEndArm : public EventArm {
 public:
  explicit TaskEndArm(TaskState* task) noexcept : task_(*task) {}

  bool Ready() noexcept override { return task_.done(); }
  bool Enlist(Waiter& waiter) noexcept override {
    entry_.waiter = &waiter;
    return task_.Watch(entry_);
  }
  bool Leave(Waiter& waiter) noexcept override {
    // A watcher that won has no share in the record, which may be gone.
    if (waiter.winner == &entry_) return true;
    task_.Unwatch(entry_);
    return false;
  }

 private:
  TaskState& task_;
  Registration entry_;
};

// Calls a function when a task has ended. It is allocated apart from being
// attached, so that running out of memory can change nothing.
template <typename Function>
class TaskCallback final : public CallbackWaiter {
 public:
  explicit TaskCallback(Function&& function)
      : CallbackWaiter(&Call), function_(std::move(function)) {}

  Function& function() noexcept { return function_; }

  static void Attach(std::unique_ptr<TaskCallback> callback,
                     TaskState& task) noexcept {
    TaskCallback& self = *callback.release();
    if (!task.Watch(self.entry_)) Unpark(self);
  }

 private:
  static void Call(Waiter& waiter) noexcept {
    const std::unique_ptr<TaskCallback> self(
        static_cast<TaskCallback*>(&waiter));
    std::invoke(std::move(self->function_));
  }

  Registration entry_{*this};
  Function function_;
};

// A function, and the handle that it will be called with.
template <typename Function, typename Handle>
struct WithHandle {
  void operator()() { std::invoke(std::move(function), std::move(handle)); }

  Function function;
  Handle handle = {};
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_TASK_WATCHERS_H_
