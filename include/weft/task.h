// The handle of a function that a Scheduler runs.
//
//   weft::Task<int> task = pool.Spawn([] { return 1; });
//   int value = task.Join();
//
// Tasks and plain threads may both wait for it. Dropping the handle detaches
// the task, which still runs. But if an exception destroys the handle, the task
// is asked to stop and awaited, as it may use locals that are about to go.

#ifndef WEFT_TASK_H_
#define WEFT_TASK_H_

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/internal/fatal.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/task_state.h"
#include "weft/internal/task_watchers.h"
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
  Task(Task&& other) noexcept : word_(other.Release()) {}
  // Drops the present task as the destructor does.
  Task& operator=(Task&& other) noexcept {
    Task old(std::move(other));
    std::swap(word_, old.word_);
    return *this;
  }
  ~Task() {
    if (word_) state()->Drop(static_cast<int>(word_ & kCountMask));
  }

  // Waits, then gives the value or rethrows, and leaves the handle empty.
  // Throws std::system_error if the task could not get a stack. Only one caller
  // may join at a time.
  WEFT_ALWAYS_INLINE T Join() {
    internal::TaskResult<T>& state = State();
    state.WaitToJoin();
    return TakeResult(state);
  }

  // As Join, but if the limit comes first the handle stays as it is.
  [[nodiscard]] Joined Join(const WaitLimit& limit) {
    internal::TaskResult<T>& state = State();
    if (state.Wait(Purpose::kJoin, &limit) != WaitStatus::kOk) return {};
    if constexpr (std::is_void_v<T>) {
      TakeResult(state);
      return true;
    } else {
      return TakeResult(state);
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

  // Waits without taking the result. Any number may do so at once, and the
  // handle may be joined or dropped while they wait.
  void Wait() const { State().Wait(Purpose::kWatch, nullptr); }
  [[nodiscard]] WaitStatus Wait(const WaitLimit& limit) const {
    return State().Wait(Purpose::kWatch, &limit);
  }

  // Has `function` called once the task has ended: on its worker, or here and
  // now if it is done. The function may wait, and must not throw. There may be
  // any number of them, and the handle may go meanwhile. Throws std::bad_alloc.
  template <std::invocable Function>
  void WhenDone(Function function) const& {
    using Callback = internal::TaskCallback<Function>;
    Callback::Attach(std::make_unique<Callback>(std::move(function)), State());
  }
  // The same, but the function gets this handle, to join without waiting.
  template <typename Function>
    requires(!std::invocable<Function> && std::invocable<Function, Task>)
  void WhenDone(Function function) && {
    using Bound = internal::WithHandle<Function, Task>;
    using Callback = internal::TaskCallback<Bound>;
    internal::TaskState& state = State();
    auto callback = std::make_unique<Callback>(Bound{std::move(function)});
    callback->function().handle = std::move(*this);
    Callback::Attach(std::move(callback), state);
  }

  // Why a task that is done never ran, if so. For builds without exceptions.
  std::error_code start_error() const noexcept { return State().start_error(); }

  // Stops the std::stop_token that the function takes. False if it takes none,
  // or was asked before.
  bool RequestStop() const noexcept { return word_ && state()->RequestStop(); }

  // Lets the task run on, even during an exception.
  void Detach() noexcept {
    if (word_) RecordAt(Release())->Detach();
  }

  explicit operator bool() const noexcept { return word_ != 0; }
  bool done() const noexcept { return !word_ || state()->done(); }

 private:
  friend class Scheduler;
  friend struct internal::Access;

  using Purpose = internal::TaskState::Purpose;

  struct Releaser {
    WEFT_ALWAYS_INLINE void operator()(
        internal::TaskState* state) const noexcept {
      state->ReleaseAfterJoin();
    }
  };

  static constexpr std::uintptr_t kCountMask =
      internal::TaskState::kMostCountedExceptions;

  Task(internal::TaskResult<T>* state, int exceptions) noexcept
      : word_(reinterpret_cast<std::uintptr_t>(state) |
              static_cast<std::uintptr_t>(exceptions)) {}

  static internal::TaskResult<T>* RecordAt(std::uintptr_t word) noexcept {
    return reinterpret_cast<internal::TaskResult<T>*>(word & ~kCountMask);
  }
  internal::TaskResult<T>* state() const noexcept { return RecordAt(word_); }
  std::uintptr_t Release() noexcept {
    return std::exchange(word_, 0) & ~kCountMask;
  }

  WEFT_ALWAYS_INLINE T TakeResult(internal::TaskResult<T>& awaited) {
    if (RecordAt(Release()) != &awaited) [[unlikely]] {
      internal::Die("a Task was moved from while a Join waited for it");
    }
    const std::unique_ptr<internal::TaskResult<T>, Releaser> ended(&awaited);
    return ended->Take();
  }

  // For internal::Access.
  internal::TaskState* done_state() const noexcept { return &State(); }
  T Result() { return TakeResult(State()); }

  internal::TaskResult<T>& State() const noexcept {
    if (!word_) [[unlikely]] {
      internal::Die("use of a Task that is empty, joined or moved from");
    }
    return *state();
  }

  // The record's address. Its low bits count the exceptions that were unwinding
  // the stack when Spawn made this handle. Those do not destroy it, so a Spawn
  // that a destructor discards still detaches. A move may take the task to any
  // frame, and so clears the count.
  std::uintptr_t word_ = 0;
};

}  // namespace weft

#endif  // WEFT_TASK_H_
