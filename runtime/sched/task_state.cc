#include "weft/internal/task_state.h"

#include <atomic>
#include <exception>
#include <memory>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/base/message.h"
#include "runtime/sched/os.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/internal/fatal.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"
#include "weft/internal/spin_lock.h"
#include "weft/scheduler.h"

namespace weft::internal {

struct Failure {
  std::exception_ptr exception;
  std::error_code start_error;
  std::shared_ptr<const SchedulerOptions> options;
};

namespace {

constexpr char kNoStack[] = "weft::Task got no stack";

// A task whose Failure could not be allocated points to itself instead.
Failure* Unrecorded(const TaskState& task) {
  return reinterpret_cast<Failure*>(const_cast<TaskState*>(&task));
}

Failure* Record(const TaskState& task, std::exception_ptr exception,
                std::error_code start_error) {
  const Worker* worker = Worker::Current();  // None in the child of a fork.
  auto* failure =
      new (std::nothrow) Failure{std::move(exception), start_error,
                                 worker ? worker->pool().options() : nullptr};
  return failure ? failure : Unrecorded(task);
}

Failure Read(const TaskState& task) {
  if (task.failure != Unrecorded(task)) return *task.failure;
  return {nullptr, std::make_error_code(std::errc::not_enough_memory), nullptr};
}

Failure Extract(TaskState& task) {
  Failure failure = Read(task);
  if (task.failure != Unrecorded(task)) delete task.failure;
  task.failure = nullptr;
  return failure;
}

void Describe([[maybe_unused]] const std::exception_ptr& exception,
              [[maybe_unused]] Message& message) {
#ifdef __cpp_exceptions
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& standard) {
    message.Text(": ").Quoted(standard.what());
  } catch (...) {
    message.Text(": an exception that is no std::exception");
  }
#endif
}

void Report(std::string_view name, Failure failure) {
#ifdef __cpp_exceptions
  if (!failure.exception) {
    failure.exception = std::make_exception_ptr(
        std::system_error(failure.start_error, kNoStack));
  }
#endif
  if (failure.options && failure.options->on_unjoined_failure) {
    return failure.options->on_unjoined_failure(name, failure.exception);
  }
  Message message;
  message.Text("task ").Quoted(name.substr(0, 80));
  message.Text(" failed, and nobody joined it");
  if (failure.start_error) {
    message.Text(": it got no stack: ").Text(failure.start_error.message());
  } else {
    Describe(failure.exception, message);
  }
  message.Print();
}

}  // namespace

unsigned TaskPhase::Contend() noexcept {
  for (unsigned round = 0;; BackOff(round++)) {
    unsigned phase = Peek() & ~kLocked;
    if (word_.compare_exchange_strong(phase, phase | kLocked)) return phase;
  }
}

bool TaskState::Enlist(Waiter& waiter) noexcept {
  if (forks != os::forks) {
    Die("a Task from before fork() was joined in the child");
  }
  if (waiter.task == this && !waiter.limit) {
    DieAbout(*fiber, "waited for itself");
  }
  const unsigned before = phase.lock();
  if (before == 0) joiners.Enlist(waiter);
  phase.UnlockAs(before);
  return before == 0;
}

void TaskState::Detach() noexcept {
  if (forks != os::forks) return;  // The parent reports its failure.
  if (!done() && phase.lock() == 0) return phase.UnlockAs(TaskPhase::kDetached);
  Dispose();
}

void TaskState::Dispose() noexcept {
  if (failure) {
    Report(extras ? extras->name : std::string_view(), Extract(*this));
  }
  delete this;
}

void TaskState::KeepException() noexcept {
  failure = Record(*this, CaughtException(), {});
}

void TaskState::KeepError(std::error_code error) noexcept {
  failure = Record(*this, nullptr, error);
}

std::error_code TaskState::start_error() const noexcept {
  return done() && failure ? Read(*this).start_error : std::error_code();
}

void TaskState::ThrowFailure() {
  const Failure taken = Extract(*this);
  if (taken.exception) std::rethrow_exception(taken.exception);
  Raise(taken.start_error, kNoStack);
}

}  // namespace weft::internal
