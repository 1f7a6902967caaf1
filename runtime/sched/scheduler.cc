#include "weft/scheduler.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <system_error>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "runtime/sched/os.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"
#include "weft/internal/raise.h"
#include "weft/internal/task_state.h"

namespace weft {
namespace {

using internal::Pool;
using internal::Worker;

std::unique_ptr<Pool> Create(const SchedulerOptions& options,
                             std::error_code& error) {
  const internal::ErrnoSaver keep_errno;
  const internal::NoCancelScope no_cancel;
  return Pool::Create(options, error);
}

std::unique_ptr<Pool> CreateOrRaise(const SchedulerOptions& options) {
  std::error_code error;
  std::unique_ptr<Pool> pool = Create(options, error);
  if (pool) return pool;
  const bool bad_count = error == std::errc::invalid_argument &&
                         error.category() == std::generic_category();
  internal::Raise(
      error, bad_count ? "weft::Scheduler: threads is over 4096, "
                         "blocking_threads is 0, or stuck_limit is negative"
                       : "weft::Scheduler");
}

int CountExceptions() {
  return std::min(internal::ExceptionsInFlight(),
                  internal::TaskState::kMostCountedExceptions);
}

// For a caller that is not one of the pool's tasks, or that has an exception.
WEFT_NOINLINE int SubmitSlowly(Pool& pool, internal::TaskState& task) noexcept {
  Worker* worker = Worker::Current();
  worker && worker->IsThreadOf(pool) ? worker->Spawn(task) : pool.Inject(task);
  return CountExceptions();
}

}  // namespace

Scheduler::Scheduler(const Options& options)
    : Scheduler(CreateOrRaise(options)) {}

Scheduler::Scheduler(std::unique_ptr<Pool> pool) noexcept
    : pool_(pool.release()),
      all_migratable_(pool_->options()->migratable && threads() > 1) {
  pool_->SetOwner(*this);
}

Scheduler* Scheduler::Current() noexcept {
  const Worker* worker = Worker::Current();
  return worker ? worker->pool().owner() : nullptr;
}

std::unique_ptr<Scheduler> Scheduler::TryCreate(const Options& options,
                                                std::error_code& error) {
  std::unique_ptr<Pool> pool = Create(options, error);
  if (!pool) return nullptr;
  std::unique_ptr<Scheduler> scheduler = Pool::Wrap(std::move(pool));
  if (!scheduler) error = std::make_error_code(std::errc::not_enough_memory);
  return scheduler;
}

std::unique_ptr<Scheduler> Pool::Wrap(std::unique_ptr<Pool> pool) {
  return std::unique_ptr<Scheduler>(new (std::nothrow)
                                        Scheduler(std::move(pool)));
}

Scheduler::~Scheduler() {
  if (pool_->inherited()) return;  // Its threads are the parent's.
  const internal::NoCancelScope no_cancel;
  if (!pool_->made_during_exit() && internal::os::IsExiting()) {
    // A task that has called exit() never ends, so there is no use in waiting.
    if (pool_->OwnsThisThread() || !pool_->DrainAtExit()) {
      pool_->Halt();
      return;
    }
  } else if (pool_->OwnsThisThread()) {
    internal::Die("a Scheduler was destroyed by one of its own tasks");
  }
  delete pool_;
}

std::size_t Scheduler::threads() const noexcept {
  return pool_->workers().size();
}

Scheduler::Extras Scheduler::ExtrasFor(const TaskOptions& options) {
  if (options.name.empty() && options.stack_size == 0) return nullptr;
  auto extras = std::make_unique<internal::TaskExtras>();
  extras->name = options.name;
  extras->stack_size = options.stack_size;
  return extras;
}

int Scheduler::Submit(internal::TaskState& task) noexcept {
  task.fork_generation = internal::os::fork_generation;
  task.migratable |= all_migratable_;
  Worker* worker = Worker::Current();
  if (!worker || !worker->IsThreadOf(*pool_) || worker->may_have_exceptions())
      [[unlikely]] {
    return SubmitSlowly(*pool_, task);
  }
  worker->Spawn(task);
  return 0;
}

int Scheduler::Submit(internal::TaskState& task,
                      const TaskOptions& options) noexcept {
  task.priority = static_cast<std::uint8_t>(options.priority);
  if (task.priority >= internal::kPriorities) {
    internal::Die("a task was spawned with a value that is no Priority");
  }
  task.migratable = all_migratable_ || (options.migratable && threads() > 1);
  task.ordinary = !task.NeedsOwnFiber();
  if (!options.worker) return Submit(task);
  if (*options.worker >= threads() && *options.worker != kLentWorker) {
    internal::Message()
        .Text("a task was spawned on worker ")
        .Number(*options.worker)
        .Text(" of a Scheduler whose last is ")
        .Number(threads() - 1)
        .Die();
  }
  pool_->RefuseIfInherited();
  task.fork_generation = internal::os::fork_generation;
  pool_->PostTo(*options.worker == kLentWorker
                    ? pool_->lent_worker()
                    : *pool_->workers()[*options.worker],
                task);
  return CountExceptions();
}

void Scheduler::LendUntilDone(const internal::TaskState& task) noexcept {
  const internal::ErrnoSaver keep_errno;
  const internal::NoCancelScope no_cancel;
  pool_->Lend(task);
}

NoSuspendScope::NoSuspendScope() noexcept {
  if (Worker* worker = Worker::OfTask()) worker->ForbidSuspension(1);
}

NoSuspendScope::~NoSuspendScope() {
  if (Worker* worker = Worker::OfTask()) worker->ForbidSuspension(-1);
}

WaitStatus internal::Sleep(const WaitLimit& limit) {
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

std::optional<std::size_t> this_fiber::WorkerIndex() noexcept {
  const Worker* worker = Worker::OfTask();
  return worker ? std::optional(worker->index()) : std::nullopt;
}

}  // namespace weft
