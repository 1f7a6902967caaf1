#include "weft/internal/task_state.h"

#include <atomic>
#include <cerrno>
#include <exception>
#include <memory>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "runtime/sched/os.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/task_end.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/back_off.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/internal/fatal.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"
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
  const NoCancelScope no_cancel(!CurrentWorker());
#ifdef __cpp_exceptions
  if (!failure.exception) {
    // Without memory for its text, this gives std::bad_alloc.
    CallCatching([&] { Raise(failure.start_error, kNoStack); },
                 [&] { failure.exception = std::current_exception(); });
  }
#endif
  if (failure.options && failure.options->on_unjoined_failure) {
    return failure.options->on_unjoined_failure(name, failure.exception);
  }
  Message message;
  message.Text("task ").Quoted(name.substr(0, 80));
  message.Text(" failed, and nobody joined it");
  if (failure.start_error) {
    message.Text(": it got no stack: ");
    CallCatching([&] { message.Text(failure.start_error.message()); },
                 [&] { message.Text("no memory is left"); });
  } else {
    Describe(failure.exception, message);
  }
  message.Print();
}

}  // namespace

unsigned TaskState::LockSlowly() noexcept {
  for (unsigned round = 0;; BackOff(round++)) {
    unsigned flags = Flags() & ~kLocked;
    if (flags_.compare_exchange_strong(flags, flags | kLocked)) return flags;
  }
}

// Puts `entry` in the list, or gives false if the task is done.
WEFT_ALWAYS_INLINE bool TaskState::Register(Registration& entry,
                                            Purpose purpose) noexcept {
  if (fork_generation != os::fork_generation) [[unlikely]] {
    Die("a Task from before fork() was joined or awaited in the child");
  }
  const unsigned joining = purpose == Purpose::kJoin ? kJoining : 0;
  const unsigned flags = Lock();
  if (flags & joining) [[unlikely]] {
    Die("two Joins at once: a Task was joined twice, and only one caller can "
        "have its result; the others should call Wait");
  }
  if (flags & kDone) {
    Unlock(flags);
    return false;
  }
  waiters_.PushBack(entry);
  Unlock(flags | joining);
  return true;
}

// The same for a caller that is about to park.
bool TaskState::Enlist(ListWaiter& waiter, Purpose purpose) noexcept {
  if (waiter.task == this && !waiter.limit) [[unlikely]] {
    DieAbout(*fiber, "waited for itself");
  }
  ClaimIfLate(waiter);
  if (!Register(waiter, purpose)) return false;
  if (waiter.task) static_cast<Worker*>(waiter.worker)->ExpectJoin();
  return true;
}

WaitStatus TaskState::Wait(Purpose purpose, const WaitLimit* limit) {
  const bool joins = purpose == Purpose::kJoin;
  if (joins ? Flags() == kDone : done()) {
    // Only now, since the record may be gone once other tasks have run.
    if (!joins) RescheduleIfDue();
    return WaitStatus::kOk;
  }
  return AsCancellationPoint([&] {
    const WaitLimit endless;
    ListWaiter waiter(CancellableLimit(limit, endless));
    if (!Enlist(waiter, purpose)) return WaitStatus::kOk;
    return Park(waiter, "a task", [&] {
      // A woken watcher has no share in the record, which may be gone. A joiner
      // has the handle's.
      if (!joins && !GaveUp(waiter)) return;
      const unsigned flags = Lock();
      if (GaveUp(waiter)) waiters_.Leave(waiter);
      if (Unlock(joins ? flags & ~kJoining : flags)) Dispose();
    });
  });
}

bool TaskState::Watch(Registration& entry) noexcept {
  return Register(entry, Purpose::kWatch);
}

void TaskState::Unwatch(Registration& entry) noexcept {
  const unsigned flags = Lock();
  waiters_.Leave(entry);
  if (Unlock(flags)) Dispose();
}

// Waiters that reached their limit as the task ended are still in the list. The
// last of them frees the record.
void TaskState::ReleaseToWaiters() noexcept {
  if (Unlock((Lock() & ~kJoining) | kDetached)) Dispose();
}

void TaskState::Detach() noexcept {
  // In the child of a fork, the task and its failure are the parent's.
  if (fork_generation != os::fork_generation) return;
  if (Flags() == kDone) return Dispose();
  const unsigned flags = Lock();
  if (flags & kJoining) [[unlikely]] {
    Unlock(flags);
    if (os::IsExiting()) return;  // A static handle: the joiner may keep it.
    Die("a Task was detached or destroyed while a Join waited for it");
  }
  if (Unlock(flags | kDetached)) Dispose();
}

void TaskState::Drop(int earlier_exceptions) noexcept {
  const Worker* worker = Worker::Current();
  // On a worker, this saves the call that counts the exceptions.
  const bool may_be_unwinding = !worker || worker->may_have_exceptions();
  if (may_be_unwinding && ExceptionsInFlight() > earlier_exceptions &&
      fork_generation == os::fork_generation && !done() &&
      !(worker && worker->current == this)) [[unlikely]] {
    const NoCancelScope no_cancel(!worker);
    RequestStop();
    Wait(Purpose::kWatch, nullptr);
  }
  Detach();
}

bool TaskState::RequestStop() noexcept {
  return extras && extras->stop.request_stop();
}

void TaskState::Dispose() noexcept {
  if (failure) {
    if (PassFailureOn()) return;
    const int saved_errno = errno;
    Report(extras ? extras->name : std::string_view(), Extract(*this));
    SetErrno(saved_errno);
  }
  delete this;
}

void TaskState::KeepException() noexcept {
  failure = Record(
      *this, CaughtException(extras ? extras->name : std::string_view()), {});
}

void TaskState::KeepStartError(std::error_code error) noexcept {
  failure = Record(*this, nullptr, error);
}

std::error_code TaskState::start_error() const noexcept {
  return done() && failure ? Read(*this).start_error : std::error_code();
}

bool TaskState::TakeStartError(std::error_code& error) noexcept {
  error = Read(*this).start_error;
  if (error) Extract(*this);
  return static_cast<bool>(error);
}

void TaskState::ThrowFailure() {
  const Failure taken = Extract(*this);
  if (taken.exception) std::rethrow_exception(taken.exception);
  Raise(taken.start_error, kNoStack);
}

}  // namespace weft::internal
