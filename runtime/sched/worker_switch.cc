// Starting, suspending and ending tasks.

#include <cassert>
#include <cerrno>
#include <system_error>
#include <utility>

#include "runtime/sched/pool.h"
#include "runtime/sched/task_end.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/back_off.h"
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

namespace {

using State = TaskRecord::State;

constexpr char kItsTurn[] = "its turn";

[[maybe_unused]] constexpr bool MayChange(State from, State to) {
  return to == State::kRunning
             ? from != State::kRunning && from != State::kDone
             : from == State::kRunning && to != State::kUnstarted;
}

WEFT_ALWAYS_INLINE void SetState(TaskRecord& task, State state) {
  assert(MayChange(task.state, state));
  task.state = state;
}

// Is the current task while a task's record is destroyed, since that runs the
// user's code, which may wait.
WEFT_ALWAYS_INLINE void InitializeStandIn(TaskRecord& stand_in,
                                          FiberRecord& fiber) {
  stand_in.fiber = &fiber;
  SetState(stand_in, State::kRunning);
}

}  // namespace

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
  live_tasks_.Add(1);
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

WEFT_ALWAYS_INLINE void Worker::MakeCurrent(TaskRecord& task) {
  SetState(task, State::kRunning);
  current = &task;
  slice = {};
}

WEFT_ALWAYS_INLINE void Worker::EnterTask(TaskRecord& task, void* loop) {
  FiberRecord& fiber = *task.fiber;
  Enter(*running_, fiber);
  fiber.resumer.frame = loop;
  fiber.waiting_for = nullptr;
  MakeCurrent(task);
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

WEFT_ALWAYS_INLINE PendingSwitch Worker::BeginSwitch(TaskRecord* next,
                                                     const char* what) {
  FiberRecord& fiber = *current->fiber;
  fiber.waiting_for = what;
  return {&fiber.frame, RecordSwitch(fiber, next)};
}

WEFT_NOINLINE PendingSwitch Worker::Suspend(TaskRecord* next,
                                            const char* what) {
  if (next == current) {
    MakeCurrent(*next);
    *errno_ = next->saved_errno;
    return {};
  }
  if (*running_ != current->fiber) RequireCallerOnRunningFiber();
  const PendingSwitch pending = BeginSwitch(next, what);
  if (const Attachment* attachment = thread_->attachment) {
    attachment->switch_with_state(pending.save, pending.to);
    return {};
  }
  return pending;
}

WEFT_NOINLINE PendingSwitch Worker::PickSlowlyAndSuspend(const char* what) {
  return Suspend(PickSlowly(Cause::kWait), what);
}

// Suspend(Pick(Cause::kWait), what). The usual case makes no call, and the
// others only tail calls, so that no register has to be saved.
WEFT_ALWAYS_INLINE PendingSwitch Worker::PickAndSuspend(const char* what) {
  TaskRecord* next = PickQuickly();
  if (!next) return PickSlowlyAndSuspend(what);
  if (!next->fiber || next == current || *running_ != current->fiber ||
      thread_->attachment) [[unlikely]] {
    return Suspend(next, what);
  }
  return BeginSwitch(next, what);
}

WEFT_ALWAYS_INLINE void Worker::StopCurrent(State state) {
  current->saved_errno = *errno_;
  SetState(*current, state);
}

WEFT_NOINLINE PendingSwitch Worker::ParkSlowly(Waiter& waiter,
                                               const char* what) {
  if (forks.newest()) SpawnForks();
  if (TickIsDue()) Tick(what);
  TaskRecord* next = Pick(Cause::kWait);
  if (next) {
    expects_reply_ = false;
  } else if (expects_reply_ && AwaitReply(waiter)) {
    next = current;
  }
  return Suspend(next, what);
}

PendingSwitch Worker::Park(Waiter& waiter, const char* what) noexcept {
  StopCurrent(State::kWaiting);
  --picks_until_tick;
  if (TickIsDue() || forks.newest() || expects_reply_) [[unlikely]] {
    return ParkSlowly(waiter, what);
  }
  return PickAndSuspend(what);
}

void Worker::ParkUntil(Clock::time_point deadline, Waiter& waiter,
                       const char* what) noexcept {
  TaskRecord& task = *current;
  Timers& timers = task.migratable ? migratable_timers_ : pinned_timers_;
  if (next_timer() == kNever) TickWithin(kMostPicksPerTickWithTimers);
  timers.Add(deadline, waiter);
  Perform(Park(waiter, what));
  // The task may be on another thread now.
  if (waiter.status() != WaitStatus::kTimedOut) timers.Cancel(task);
}

WEFT_NOINLINE PendingSwitch Worker::RescheduleSlowly() {
  if (forks.newest()) SpawnForks();
  if (TickIsDue()) Tick(nullptr);
  TaskRecord& task = *current;
  if (!serving_->ready.front()) {
    QueueTurns();
    if (serving_ <= &QueueOf(task) && !QueueOf(task).ready.front()) {
      return Suspend(&task, nullptr);
    }
  }
  task.migratable ? MakeMigratableReady(task) : MakeReady(task);
  return PickAndSuspend(kItsTurn);
}

PendingSwitch Worker::Reschedule() noexcept {
  StopCurrent(State::kYielded);
  --picks_until_tick;
  if (TickIsDue() || forks.newest() || !serving_->ready.front() ||
      current->migratable) [[unlikely]] {
    return RescheduleSlowly();
  }
  MakeReady(*current);
  return PickAndSuspend(kItsTurn);
}

WEFT_ALWAYS_INLINE void Worker::EndTask(TaskState& task, TaskRecord& stand_in) {
  SetState(task, State::kDone);
  current = &stand_in;
  const bool addressed = task.addressed;
  if (task.Finish()) task.Dispose();
  if (stand_in.fiber->locals) DestroyLocals(*stand_in.fiber);
  if (addressed) pool_.EndAddressedTask(*this);
}

// Runs the fiber's task, and then others for as long as an ordinary task
// follows an ordinary one. It does so only on the thread where it began, so
// nothing that the compiler keeps around the loop is stale.
WEFT_ALWAYS_INLINE void Worker::RunTasks(FiberRecord& fiber) {
  TaskRecord stand_in;
  InitializeStandIn(stand_in, fiber);
  Worker* const first = Current();
  auto* task = static_cast<TaskState*>(first->current);
  const bool migratable = task->migratable;
  const bool listed = !migratable && !first->alone_;
  PinnedTasks::Entry entry;
  if (listed)
    first->pinned_.Add(entry, first->pool_.stamp(), first->recent_time);
  for (;;) {
    task->Run();
    if (fiber.locals) DestroyLocals(fiber);
    Worker* const worker = Current();
    if (!worker) {
      DieAbout(fiber,
               "called fork(), and must end the child with exec or _exit");
    }
    const bool ordinary = task->ordinary && worker == first;
    // Migratable tasks might always start on one worker and end on another,
    // whose spares would then grow without bound.
    const bool keep_fiber =
        ordinary || (!task->NeedsOwnFiber() &&
                     (worker == first || !worker->spares_.plenty()));
    worker->EndTask(*task, stand_in);

    // It will not want the thread again, so its successor may have that.
    if (listed && !entry.newer) first->pinned_.ForgetNewcomer();
    worker->TickIfDue();
    // A lent thread may be wanted back now.
    TaskRecord* next =
        ordinary || !worker->lent() ? worker->PickAfterEnd() : nullptr;
    if (!ordinary || !next || next->fiber || !next->ordinary ||
        next->migratable != migratable) {
      if (listed) first->pinned_.Remove(entry);
      worker->LeaveFor(next, fiber, keep_fiber);
    }
    arch::ResetFpControl();
    next->fiber = &fiber;
    worker->MakeCurrent(*next);
    task = static_cast<TaskState*>(next);
  }
}

WEFT_ALWAYS_INLINE void Worker::LeaveFor(TaskRecord* next, FiberRecord& fiber,
                                         bool keep_fiber) {
  live_tasks_.Add(-1);
  void* frame = RecordSwitch(fiber, next);
  fiber.progress = Progress::kDone;
  keep_fiber ? spares_.Keep(fiber) : spares_.DeleteLater(fiber);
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
  live_tasks_.Add(1);
  return true;
}

void Worker::CleanUpFailedTasks(FiberRecord& fiber) {
  TaskRecord stand_in;
  InitializeStandIn(stand_in, fiber);
  for (;;) {
    auto& task = static_cast<TaskState&>(*current);
    task.fiber = &fiber;
    task.migratable = false;
    task.DiscardFunction();
    if (fiber.locals) DestroyLocals(fiber);
    EndTask(task, stand_in);
    if (!failed_) break;
    MakeCurrent(*std::exchange(failed_, failed_->next));
    arch::ResetFpControl();
  }
  live_tasks_.Add(-1);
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

void Worker::AttachToThread() {
  errno_ = &errno;
  running_ = &AdoptedSlot();
  thread_ = &Thread();
}

PendingSwitch BeginReschedule() noexcept {
  if (Worker* worker = Worker::OfTask()) [[likely]] {
    return worker->Reschedule();
  }
  YieldThread();
  return {};
}

}  // namespace weft::internal
