// The handle of a function that a Scheduler runs.
//
//   weft::Task<int> task = pool.Spawn([] { return 1; });
//   int value = task.Join();
//
// Tasks and plain threads may both wait for it. Dropping the handle detaches
// the task, which still runs.

#ifndef WEFT_TASK_H_
#define WEFT_TASK_H_

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/internal/fatal.h"
#include "weft/internal/task_state.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

template <typename T = void>
class Task {
 public:
  // What a timed join gives: false or empty if the task has not ended.
  using Joined =
      std::conditional_t<std::is_void_v<T>, bool,
                         std::optional<std::conditional_t<
                             std::is_lvalue_reference_v<T>,
                             std::reference_wrapper<std::remove_reference_t<T>>,
                             std::remove_reference_t<T>>>>;

  // No task. It counts as done.
  Task() = default;

  // Waits, then gives the value or rethrows, and leaves the handle empty.
  // Throws std::system_error if the task could not get a stack.
  WEFT_ALWAYS_INLINE T Join() {
    State().Wait(nullptr);
    const std::unique_ptr<internal::TaskResult<T>> ended(state_.release());
    return ended->Take();
  }

  // As Join, but if the limit comes first the handle stays as it is.
  [[nodiscard]] Joined Join(const WaitLimit& limit) {
    if (Wait(limit) != WaitStatus::kOk) return {};
    if constexpr (std::is_void_v<T>) {
      Join();
      return true;
    } else {
      return Join();
    }
  }
  template <typename Rep, typename Period>
  [[nodiscard]] Joined JoinFor(std::chrono::duration<Rep, Period> timeout) {
    return Join(timeout);
  }
  template <typename Clock, typename Duration>
  [[nodiscard]] Joined JoinUntil(
      std::chrono::time_point<Clock, Duration> deadline) {
    return Join(deadline);
  }

  // Waits without taking the result. Any number may do so at once, but one
  // with a limit must return before the handle is joined or dropped.
  WEFT_ALWAYS_INLINE void Wait() const noexcept { State().Wait(nullptr); }
  [[nodiscard]] WaitStatus Wait(const WaitLimit& limit) const noexcept {
    return State().Wait(&limit);
  }

  // Why a task that is done never ran, if so. For builds without exceptions.
  std::error_code start_error() const noexcept { return State().start_error(); }

  // Stops the std::stop_token that the function takes. False if it takes none,
  // or was asked before.
  bool RequestStop() const noexcept {
    return state_ && state_->extras && state_->extras->stop.request_stop();
  }

  void Detach() noexcept { state_.reset(); }

  explicit operator bool() const noexcept { return state_ != nullptr; }
  bool done() const noexcept { return !state_ || state_->done(); }

 private:
  friend class Scheduler;

  struct Detacher {
    void operator()(internal::TaskState* state) const noexcept {
      state->Detach();
    }
  };

  explicit Task(internal::TaskResult<T>* state) noexcept : state_(state) {}

  internal::TaskState& State() const noexcept {
    if (!state_) [[unlikely]] {
      internal::Die("use of a Task that is empty, joined or moved from");
    }
    return *state_;
  }

  std::unique_ptr<internal::TaskResult<T>, Detacher> state_;
};

}  // namespace weft

#endif  // WEFT_TASK_H_
