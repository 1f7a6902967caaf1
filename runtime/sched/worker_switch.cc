// Starting, suspending and ending tasks.

#include <system_error>
#include <thread>
#include <utility>

#include "runtime/sched/park_thread.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "weft/arch/arch.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/parking.h"
#include "weft/internal/switch.h"
#include "weft/internal/task_state.h"
#include "weft/scheduler.h"

namespace weft::internal {
namespace {

// Hands the result to the handle, after which the task must not be touched.
// False if there is no handle any more.
WEFT_ALWAYS_INLINE bool Publish(TaskState& task) {
  if (task.phase.lock() & TaskPhase::kDetached) return false;
  Waiter* joiners = task.joiners.empty() ? nullptr : task.joiners.ClaimAll();
  task.phase.UnlockAs(TaskPhase::kDone);
  UnparkAll(joiners);
  return true;
}

}  // namespace

WEFT_DEFINE_THREAD_LOCAL(WorkerBase*, weft_current_worker, nullptr)

struct Worker::Body {
  [[noreturn]] WEFT_ALWAYS_INLINE void operator()(FiberRecord& fiber, void*) {
    RunTasks(fiber);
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
  // On the thread's own stack, where the spares are certainly not in use.
  spares_.Clear();
  fiber = NewFiber(FiberKind::kTask, options, error);
  if (!fiber) task.KeepError(error);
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
  (task.migratable ? roaming_ : pinned_).Add(1);
  return true;
}

// The task's frame. Null if it has no stack, or is a migrant that its last
// thread has not left yet: two threads that waited here for each other's tasks
// would deadlock.
WEFT_ALWAYS_INLINE void* Worker::Prepare(TaskRecord& task) {
  if (!task.fiber && !Start(static_cast<TaskState&>(task))) return nullptr;
  return PeekFrame(*task.fiber);
}

WEFT_ALWAYS_INLINE void Worker::EnterTask(FiberRecord*& running,
                                          TaskRecord& task, void* loop) {
  FiberRecord& fiber = *task.fiber;
  Enter(running, fiber);
  fiber.resumer.frame = loop;
  fiber.waiting_for = nullptr;
  current = &task;
}

// The books of leaving `fiber` for `next`, which may be null. Gives the frame
// to switch to.
WEFT_ALWAYS_INLINE void* Worker::HandOver(FiberRecord*& running,
                                          FiberRecord& fiber,
                                          TaskRecord* next) {
  void* frame = next ? Prepare(*next) : nullptr;
  void* loop = Exit(running, fiber);
  if (frame) [[likely]] {
    EnterTask(running, *next, loop);
    return frame;
  }
  deferred_ = next;
  current = nullptr;
  return loop;
}

WEFT_ALWAYS_INLINE Hop Worker::Suspend(TaskRecord* next, const char* what) {
  if (next == current) return {};
  FiberRecord& fiber = *current->fiber;
  fiber.waiting_for = what;
  const Hop hop = {&fiber.frame, HandOver(RunningSlot(), fiber, next)};
  if (const Attachment* attachment = Thread().attachment) [[unlikely]] {
    attachment->switch_with_state(hop.save, hop.to);
    return {};
  }
  return hop;
}

WEFT_ALWAYS_INLINE Hop Worker::Park(const char* what) {
  Tick();
  return Suspend(Pick(Cause::kPark), what);
}

WEFT_ALWAYS_INLINE Hop Worker::Reschedule() {
  Tick();
  if (!ready_) {
    if (!HasQueued()) return {};
    QueueTurn();
  }
  current->migratable ? MakeMigrantReady(*current) : MakeReady(*current);
  return Suspend(Pick(Cause::kReschedule), "its turn");
}

// Runs the fiber's task, and then others for as long as an ordinary task
// follows an ordinary one. The fiber cannot have changed threads then, so
// nothing that the compiler keeps around the loop is stale.
WEFT_ALWAYS_INLINE void Worker::RunTasks(FiberRecord& fiber) {
  // Stands in for a record whose destructor may still suspend the task.
  TaskRecord ending = {.next = nullptr, .fiber = &fiber};
  for (auto* task = static_cast<TaskState*>(Current()->current);;) {
    task->Run();
    if (fiber.locals) DestroyLocals(fiber);
    Worker* const worker = Current();
    if (!worker) {
      DieAbout(fiber,
               "called fork(), and must end the child with exec or _exit");
    }
    const bool ordinary = task->ordinary;
    const bool migrant = !ordinary && task->migratable;
    const bool reusable = ordinary || !task->NeedsOwnFiber();
    worker->current = &ending;
    if (!Publish(*task)) {
      task->Dispose();
      if (fiber.locals) DestroyLocals(fiber);
    }

    worker->Tick();
    TaskRecord* next = worker->PickAfterEnd();
    if (!ordinary || !next || next->fiber || !next->ordinary) {
      worker->LeaveFor(next, fiber, migrant, reusable);
    }
    arch::ResetFpControl();
    next->fiber = &fiber;
    worker->current = next;
    task = static_cast<TaskState*>(next);
  }
}

WEFT_ALWAYS_INLINE void Worker::LeaveFor(TaskRecord* next, FiberRecord& fiber,
                                         bool migrant, bool reusable) {
  (migrant ? roaming_ : pinned_).Add(-1);
  void* frame = HandOver(RunningSlot(), fiber, next);
  fiber.progress = Progress::kDone;
  // Migrants could carry stacks one way for ever.
  reusable && !(migrant && spares_.plenty()) ? spares_.Keep(fiber)
                                             : spares_.DeleteLater(fiber);
  Leave<arch::Fp::kKept>(Thread(), frame, nullptr);
}

void Worker::RunFromLoop(TaskRecord& task) {
  for (unsigned round = 0; !Prepare(task); ++round) {
    if (!task.fiber) {
      auto& failed = static_cast<TaskState&>(task);
      failed.DiscardFunction();
      if (!Publish(failed)) failed.Dispose();
      return;
    }
    BackOff(round);
  }
  FiberRecord& fiber = *task.fiber;
  void* frame = PeekFrame(fiber);
  EnterTask(RunningSlot(), task, nullptr);
  SwitchAndPublish(Thread(), &fiber.resumer.frame, frame, nullptr);
  spares_.DeleteDoomed();
}

void Worker::Run() {
  AdoptedSlot();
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

Hop BeginPark(Waiter& waiter, const char* what) noexcept {
  if (waiter.task) [[likely]] {
    return static_cast<Worker*>(waiter.worker)->Park(what);
  }
  ParkThread(waiter, kNever);
  return {};
}

Hop BeginReschedule() noexcept {
  if (Worker* worker = Worker::OfTask()) [[likely]] {
    return worker->Reschedule();
  }
  std::this_thread::yield();
  return {};
}

}  // namespace weft::internal
