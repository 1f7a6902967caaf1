// Starting, suspending and ending tasks.

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/fiber/other_copies.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/task_end.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/back_off.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/arch/arch.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"
#include "weft/scheduler.h"

namespace weft::internal {

WEFT_OPAQUE void SetErrno(int value) noexcept { errno = value; }

struct Worker::Body {
  [[noreturn]] WEFT_ALWAYS_INLINE void operator()(FiberRecord& fiber, void*) {
    RunTasks(fiber);
  }
};

struct Worker::CleanupBody {
  [[noreturn]] void operator()(FiberRecord& fiber, void*) {
    Current()->CleanUpFailedTasks(fiber);
  }
};

FiberRecord* Worker::NewFiberFor(TaskState& task) {
  FiberOptions options = {.stack_size = pool_.options()->stack_size};
  if (task.extras) {
    options.name = task.extras->name;
    if (task.extras->stack_size) options.stack_size = task.extras->stack_size;
  }
  std::error_code error;
  FiberRecord* fiber = NewFiber(FiberKind::kTask, options, error);
  if (fiber || current) return fiber;
  // This is the thread's own stack, so no spare is in use and all can be freed
  // to make room.
  spares_.Clear();
  fiber = NewFiber(FiberKind::kTask, options, error);
  if (!fiber) task.KeepStartError(error);
  return fiber;
}

WEFT_ALWAYS_INLINE bool Worker::Start(TaskState& task) {
  FiberRecord* fiber = task.NeedsOwnFiber() ? nullptr : spares_.Take();
  if (!fiber && !(fiber = NewFiberFor(task))) [[unlikely]] {
    return false;
  }
  std::error_code cannot_fail;
  SetBody<Body>(*fiber, arch::kDefaultFpControl, cannot_fail);
  task.fiber = fiber;
  (task.migratable ? migratable_count_ : pinned_count_).Add(1);
  return true;
}

// Gives the frame to switch to. Null if the task got no stack, or if it is
// migratable and its last thread has not finished switching away from it. This
// does not wait for that, because two threads that waited here for each other's
// tasks would deadlock.
WEFT_ALWAYS_INLINE void* Worker::Prepare(TaskRecord& task) {
  if (!task.fiber && !Start(static_cast<TaskState&>(task))) return nullptr;
  return PeekFrame(*task.fiber);
}

WEFT_ALWAYS_INLINE void Worker::EnterTask(TaskRecord& task, void* loop) {
  FiberRecord& fiber = *task.fiber;
  Enter(*running_, fiber);
  fiber.resumer.frame = loop;
  fiber.waiting_for = nullptr;
  current = &task;
  *errno_ = task.saved_errno;
}

// Records that the thread leaves `fiber` for `next`, or for its own stack if
// that is null or cannot be entered. Gives the frame to switch to.
WEFT_ALWAYS_INLINE void* Worker::RecordSwitch(FiberRecord& fiber,
                                              TaskRecord* next) {
  void* frame = next ? Prepare(*next) : nullptr;
  void* loop = Exit(*running_, fiber);
  if (frame) [[likely]] {
    EnterTask(*next, loop);
    return frame;
  }
  deferred_ = next;
  current = nullptr;
  return loop;
}

WEFT_ALWAYS_INLINE PendingSwitch Worker::Suspend(TaskRecord* next,
                                                 const char* what) {
  if (next == current) {
    *errno_ = next->saved_errno;
    return {};
  }
  FiberRecord& fiber = *current->fiber;
  if (*running_ != &fiber) [[unlikely]] {
    RequireCallerOnRunningFiber();
  }
  fiber.waiting_for = what;
  const PendingSwitch pending = {&fiber.frame, RecordSwitch(fiber, next)};
  if (const Attachment* attachment = thread_->attachment) [[unlikely]] {
    attachment->switch_with_state(pending.save, pending.to);
    return {};
  }
  return pending;
}

PendingSwitch Worker::Park(const char* what) noexcept {
  current->saved_errno = *errno_;
  MaintainIfDue();
  return Suspend(Pick(Cause::kPark), what);
}

PendingSwitch Worker::Reschedule() noexcept {
  current->saved_errno = *errno_;
  MaintainIfDue();
  if (!ready_) {
    if (!HasQueued()) return Suspend(current, nullptr);
    QueueTurn();
  }
  current->migratable ? MakeMigratableReady(*current) : MakeReady(*current);
  return Suspend(Pick(Cause::kReschedule), "its turn");
}

// Destroying the record runs the user's code, which may wait. `stand_in` is the
// current task meanwhile.
WEFT_ALWAYS_INLINE void Worker::EndTask(TaskState& task, TaskRecord& stand_in) {
  current = &stand_in;
  if (task.Finish()) task.Dispose();
  if (stand_in.fiber->locals) DestroyLocals(*stand_in.fiber);
}

// Runs the fiber's task, and then others for as long as an ordinary task
// follows an ordinary one. The fiber cannot have changed threads then, so
// nothing that the compiler keeps around the loop is stale.
WEFT_ALWAYS_INLINE void Worker::RunTasks(FiberRecord& fiber) {
  TaskRecord stand_in = {.next = nullptr, .fiber = &fiber};
  for (auto* task = static_cast<TaskState*>(Current()->current);;) {
    task->Run();
    if (fiber.locals) DestroyLocals(fiber);
    Worker* const worker = Current();
    if (!worker) {
      DieAbout(fiber,
               "called fork(), and must end the child with exec or _exit");
    }
    const bool ordinary = task->ordinary;
    const bool migratable = !ordinary && task->migratable;
    const bool reusable = ordinary || !task->NeedsOwnFiber();
    worker->EndTask(*task, stand_in);

    worker->MaintainIfDue();
    TaskRecord* next = worker->PickAfterEnd();
    if (!ordinary || !next || next->fiber || !next->ordinary) {
      worker->LeaveFor(next, fiber, migratable, reusable);
    }
    arch::ResetFpControl();
    next->fiber = &fiber;
    worker->current = next;
    task = static_cast<TaskState*>(next);
  }
}

WEFT_ALWAYS_INLINE void Worker::LeaveFor(TaskRecord* next, FiberRecord& fiber,
                                         bool migratable, bool reusable) {
  (migratable ? migratable_count_ : pinned_count_).Add(-1);
  void* frame = RecordSwitch(fiber, next);
  fiber.progress = Progress::kDone;
  // Migratable tasks might always start on one worker and end on another, whose
  // spares would then grow without bound.
  reusable && !(migratable && spares_.plenty()) ? spares_.Keep(fiber)
                                                : spares_.DeleteLater(fiber);
  LeaveStack<arch::Fp::kKept>(*thread_, StackOf(fiber), frame, nullptr);
}

bool Worker::CreateReserveFiber(std::error_code& error) {
  reserve_.reset(NewFiber(FiberKind::kTask, {}, error));
  if (reserve_) HideFiber(*reserve_);
  return reserve_ != nullptr;
}

// A task that got no stack still has captures to destroy and perhaps a failure
// to report. That code may wait, so it needs a fiber, or it would block the
// worker. False if the task has to queue for the reserve.
bool Worker::StartCleanup(TaskState& task) {
  std::error_code ignored;
  FiberRecord* fiber =
      reserve_ ? reserve_.release() : NewFiber(FiberKind::kTask, {}, ignored);
  if (!fiber) {
    task.next = std::exchange(failed_, &task);
    return false;
  }
  ShowFiber(*fiber);
  SetBody<CleanupBody>(*fiber, arch::kDefaultFpControl, ignored);
  task.fiber = fiber;
  pinned_count_.Add(1);
  return true;
}

void Worker::CleanUpFailedTasks(FiberRecord& fiber) {
  TaskRecord stand_in = {.next = nullptr, .fiber = &fiber};
  for (;;) {
    auto& task = static_cast<TaskState&>(*current);
    task.fiber = &fiber;
    task.migratable = false;
    task.DiscardFunction();
    if (fiber.locals) DestroyLocals(fiber);
    EndTask(task, stand_in);
    if (!failed_) break;
    current = std::exchange(failed_, failed_->next);
    arch::ResetFpControl();
  }
  pinned_count_.Add(-1);
  void* frame = RecordSwitch(fiber, nullptr);
  fiber.progress = Progress::kDone;
  HideFiber(fiber);
  reserve_ ? spares_.DeleteLater(fiber) : reserve_.reset(&fiber);
  LeaveStack<arch::Fp::kKept>(*thread_, StackOf(fiber), frame, nullptr);
}

void Worker::RunFromLoop(TaskRecord& task) {
  for (unsigned round = 0; !Prepare(task); ++round) {
    if (task.fiber) {
      BackOff(round);
    } else if (!StartCleanup(static_cast<TaskState&>(task))) {
      return;
    }
  }
  FiberRecord& fiber = *task.fiber;
  void* frame = PeekFrame(fiber);
  EnterTask(task, nullptr);
  SwitchAndPublish(*thread_, &fiber.resumer.frame, frame, nullptr);
  spares_.DeletePending();
}

void Worker::Run() {
  arch::ResetFpControl();  // A thread inherits that of its creator.
  errno_ = &errno;
  running_ = &AdoptedSlot();
  thread_ = &Thread();
  CurrentWorker() = this;
  EmptyInbox();
  for (;;) {
    TaskRecord* task = std::exchange(deferred_, nullptr);
    if (!task && !(task = AwaitTask())) break;
    RunFromLoop(*task);
  }
  spares_.Clear();
  CurrentWorker() = nullptr;
}

void Worker::ParkUntil(Clock::time_point deadline, Waiter& waiter,
                       const char* what) noexcept {
  const PinScope pin(*current);
  ShortenMaintenanceInterval();
  const Timers::Id timer = timers_.Add(deadline, waiter);
  Perform(Park(what));
  if (waiter.status() != WaitStatus::kTimedOut) timers_.Cancel(timer, waiter);
}

void Worker::Wake(TaskRecord& task) noexcept {
  Worker* here = Current();
  if (here == this && !task.migratable) return MakeReady(task);
  pool_.RefuseIfInherited();
  if (!task.migratable) return Post(task);
  here && &here->pool_ == &pool_ ? here->MakeMigratableReady(task)
                                 : PostMigratable(task);
}

bool Worker::inherited() const noexcept { return pool_.inherited(); }

WaitStatus Sleep(const WaitLimit& limit) {
  return AsCancellationPoint([&] {
    if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
      // Otherwise a loop of short sleeps would keep the worker to itself.
      internal::Reschedule();
      return reached;
    }
    Waiter waiter(&limit);
    ParkUntil(limit.deadline(), waiter, "the end of a sleep");
    return waiter.status();
  });
}

PendingSwitch BeginReschedule() noexcept {
  if (Worker* worker = Worker::OfTask()) [[likely]] {
    return worker->Reschedule();
  }
  YieldThread();
  return {};
}

}  // namespace weft::internal
