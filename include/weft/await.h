// Between tasks and C++20 coroutines, in both directions.
//
//   int size = weft::Await(library.Download(url));      // In a task or thread.
//
//   int sum = co_await task;                            // In a coroutine.
//   std::optional<Job> job = co_await channel;
//   bool sent = co_await weft::AsyncSend(channel, job);
//   Reply& reply = co_await promise;
//   co_await weft::ResumeOn(pool);
//
// A coroutine resumes inside the call that ends its wait, such as Send or
// SetValue, or on the worker on which its task has ended. Destroying it while
// it is suspended withdraws the wait, but no other thread may be ending that
// wait at the same moment. Each of these may throw std::bad_alloc before it has
// done anything. docs/coroutines.md has the rest.

#ifndef WEFT_AWAIT_H_
#define WEFT_AWAIT_H_

#include <coroutine>
#include <memory>
#include <type_traits>
#include <utility>

#include "weft/channel.h"  // IWYU pragma: export
#include "weft/internal/awaiters.h"
#include "weft/internal/blocking_await.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/waiter.h"
#include "weft/promise.h"    // IWYU pragma: export
#include "weft/scheduler.h"  // IWYU pragma: export
#include "weft/task.h"       // IWYU pragma: export

namespace weft {

// Suspends the task, or blocks the thread, until `co_await awaitable` is over.
// Gives its result or rethrows. Throws std::system_error (operation_canceled)
// if the awaitable destroys the coroutine that waits instead of resuming it.
// Leave out the second argument.
template <internal::Awaitable Awaitable>
internal::AwaitResult<Awaitable> Await(
    Awaitable&& awaitable, internal::AwaiterRoom<Awaitable>&& room = {}) {
  internal::RescheduleIfDue();
  internal::AwaiterRoom<Awaitable> until_return;
  auto& chosen =
      decltype(until_return)::kMayOutliveOperand ? room : until_return;
  auto& awaiter = chosen.Make(std::forward<Awaitable>(awaitable));
  internal::BlockingAwait<internal::AwaitResult<Awaitable>> wait;
  internal::AwaitInCoroutine(wait, awaiter);
  return wait.Finish();
}

// As Join: gives the value or rethrows, and empties the handle.
template <typename T>
auto operator co_await(Task<T>& task) {
  return internal::Awaiter<internal::DoneStep<Task<T>&>>(std::in_place, task);
}
template <typename T>
auto operator co_await(Task<T>&& task) {
  return internal::Awaiter<internal::DoneStep<Task<T>>>(std::in_place,
                                                        std::move(task));
}

// As Get.
template <typename T>
auto operator co_await(Promise<T>& promise) {
  return internal::Awaiter<internal::DoneStep<Promise<T>&>>(std::in_place,
                                                            promise);
}

// As Receive.
template <typename T>
auto operator co_await(Channel<T>& channel) {
  return internal::Awaiter<internal::ReceiveStep<T>>(
      std::in_place, internal::Access::BaseOf(channel));
}

// Awaiting it is as Send. An rvalue must last until then, and is moved from
// only if it is sent.
template <typename T>
[[nodiscard]] auto AsyncSend(Channel<T>& channel,
                             std::type_identity_t<T>&& value) {
  return internal::Awaiter<internal::SendStep<T, T&>>(
      std::in_place, internal::Access::BaseOf(channel), value);
}
template <typename T>
[[nodiscard]] auto AsyncSend(Channel<T>& channel,
                             const std::type_identity_t<T>& value) {
  return internal::Awaiter<internal::SendStep<T, T>>(
      std::in_place, internal::Access::BaseOf(channel), value);
}

// Awaiting it goes on as a new task of `scheduler`, which lasts until the
// coroutine next suspends or ends. If that task gets no stack, the co_await
// throws std::system_error. The coroutine must not be destroyed meanwhile.
class [[nodiscard]] ResumeOn {
 public:
  explicit ResumeOn(Scheduler& scheduler,
                    const TaskOptions& options = {}) noexcept
      : scheduler_(&scheduler), options_(options) {}

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    using Callback = internal::TaskCallback<ResumeIfNotStarted>;
    auto callback =
        std::make_unique<Callback>(ResumeIfNotStarted{coroutine, &failed_});
    // The coroutine, and this object with it, may be gone before Spawn returns.
    Task<>& task = callback->function().task = scheduler_->Spawn(
        [coroutine] { coroutine.resume(); }, TaskOptions(options_));
    Callback::Attach(std::move(callback), *internal::Access::DoneStateOf(task));
  }
  void await_resume() {
    if (failed_) internal::Access::TaskResultOf(failed_);
  }

 private:
  struct ResumeIfNotStarted {
    void operator()() {
      if (!task.start_error()) return;
      *failed = std::move(task);
      coroutine.resume();
    }

    std::coroutine_handle<> coroutine;
    Task<>* failed;
    Task<> task = {};
  };

  Scheduler* scheduler_;
  TaskOptions options_;
  Task<> failed_;
};

}  // namespace weft

#endif  // WEFT_AWAIT_H_
