#include "runtime/sched/pool.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/base/message.h"
#include "runtime/fiber/other_copies.h"
#include "runtime/sched/fence_system.h"
#include "runtime/sched/os.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/back_off.h"
#include "runtime/wait/wait.h"
#include "weft/internal/outcome.h"
#include "weft/scheduler.h"
#include "weft/stack.h"

namespace weft::internal {
namespace {

bool MayLendThisThread() { return !CurrentWorker() && !Thread().attachment; }

[[noreturn]] void DieOfUnservedTask() {
  Die("a Scheduler was destroyed inside a task or guest fiber, where it cannot "
      "run the tasks that wait for a lent thread");
}

}  // namespace

std::unique_ptr<Pool> Pool::Create(const SchedulerOptions& options,
                                   std::error_code& error, TimeSource& time) {
  error.clear();
  if (options.stack_size == 0) error = StackError::kZeroSize;
  if (options.stack_size > Stack::kMaximumSize) error = StackError::kTooLarge;
  if (options.threads > SchedulerOptions::kMostThreads ||
      options.blocking_threads == 0 || options.stuck_limit.count() < 0) {
    error = std::make_error_code(std::errc::invalid_argument);
  }
  if (error) return nullptr;

  os::WatchForks();
  std::unique_ptr<Pool> pool;
  CallCatching(
      [&] { pool = std::make_unique<Pool>(options, time); },
      [&] { error = std::make_error_code(std::errc::not_enough_memory); });
  if (!pool || !pool->lent_worker_->CreateReserveFiber(error)) return nullptr;
  // Before the workers start, since it is slow in a process with threads.
  if (pool->thread_count_ > 1) FenceSystem::Prepare();
  for (const auto& worker : pool->workers_) {
    if (!worker->CreateReserveFiber(error)) return nullptr;
    auto thread =
        os::StartThread([](void* self) { static_cast<Worker*>(self)->Run(); },
                        worker.get(), pool->signal_mask_, error);
    if (!thread) return nullptr;
    pool->threads_.push_back(std::move(thread));
  }
  // The monitor would disturb workers that are on a test's clock.
  if (&time == &TimeSource::Real() && !pool->monitor_.Start(error))
    return nullptr;
  return pool;
}

Pool::Pool(const SchedulerOptions& options, TimeSource& time)
    : options_(std::make_shared<SchedulerOptions>(options)),
      thread_count_(options.threads
                        ? options.threads
                        : std::clamp<std::size_t>(
                              processors_, 1, SchedulerOptions::kMostThreads)),
      idle_workers_(thread_count_),
      blocking_pool_(*this, options.blocking_threads) {
  for (std::size_t index = 0; index < thread_count_; ++index) {
    workers_.push_back(std::make_unique<Worker>(*this, index, time));
  }
  lent_worker_ = std::make_unique<Worker>(*this, Scheduler::kLentWorker,
                                          TimeSource::Real());
  threads_.reserve(thread_count_);
  for (const auto& worker : workers_) monitor_.Watch(*worker);
  monitor_.Watch(*lent_worker_);
}

Pool::~Pool() {
  if (threads_.size() < workers_.size()) {
    Finish();
  } else {
    BeginClose();
    if (MayLendThisThread()) {
      RefuseTaskOfAnotherCopy();
      lent_worker_->RunLent(nullptr);
    } else {
      lending_is_over_ = true;
      if (lent_tasks_ > 0) DieOfUnservedTask();
    }
    drained_.WaitWithoutCancellation("the end of a Scheduler");
  }
  threads_.clear();
  for (unsigned round = 0; outside_calls_ > 0; ++round) BackOff(round);
}

void Pool::SetOwner(Scheduler& owner) {
  owner_ = &owner;
  for (const auto& worker : workers_) {
    worker->scheduler = &owner;
    worker->wake_needed = &idle_workers_.wake_needed_flag();
    worker->has_thieves = thread_count_ > 1;
  }
}

void Pool::Inject(TaskRecord& task) {
  RefuseIfInherited();
  const OutsideCall call(*this);
  const int priority = task.priority;
  injected_[priority].Push(task);
  NotifyNewWork();
  // Busy workers would otherwise not look before their next tick.
  if (priority == kPriorities - 1) {
    for (const auto& worker : workers_) {
      if (!worker->idle()) worker->Alert();
    }
  }
}

bool Pool::HasInjectedTasks() const {
  return std::ranges::any_of(
      injected_, [](const SharedQueue& queue) { return queue.size() > 0; });
}

void Pool::PostTo(Worker& worker, TaskRecord& task) {
  task.addressed = true;
  ++addressed_tasks_;
  if (!worker.lent()) return worker.Post(task);
  ++lent_tasks_;
  if (lending_is_over_) DieOfUnservedTask();
  task.migratable = task.ordinary = false;
  PostToLentWorker(task);
}

void Pool::PostToLentWorker(TaskRecord& task) {
  const OutsideCall call(*this);
  lent_worker_->Post(task);
  monitor_.NoteBusyWorker();
}

void Pool::EndAddressedTask(const Worker& worker) {
  --addressed_tasks_;
  // As in BeginClose.
  if (worker.lent() && --lent_tasks_ == 0 && closing_)
    workers_.front()->Alert();
}

void Pool::Lend(const TaskState& task) {
  if (!MayLendThisThread()) {
    Die("Scheduler::Lend was called inside a task or a guest fiber");
  }
  RefuseTaskOfAnotherCopy();
  lent_worker_->RunLent(&task);
}

bool Pool::DrainAtExit() {
  BeginClose();
  for (std::size_t before = CountUnfinished();;) {
    const WaitLimit patience = kExitPatience;
    if (drained_.Wait(&patience, "the end of a Scheduler") == WaitStatus::kOk)
      return true;
    const std::size_t now = CountUnfinished();
    if (now >= std::exchange(before, now)) {
      Message()
          .Text("the process exits, and leaves a Scheduler's tasks unfinished")
          .Print();
      return false;
    }
  }
}

void Pool::Halt() {
  Worker* const self = Worker::Current();
  // Later destructors may wait, and must not resume on a worker that has
  // halted.
  if (self && self->current) self->current->migratable = false;
  exiting_worker_ = self;
  monitor_.Stop();
  halting_ = true;
  for (const auto& worker : workers_) worker->Alert();
  const auto is_busy = [self](const auto& worker) {
    return worker.get() != self && !worker->halted() && !worker->asleep();
  };
  // A task that is computing would run on into destroyed statics, so it gets to
  // its next switch first. One that is blocked in the system may never get
  // there. The clock counts the program's other threads too, so there is a
  // limit.
  constexpr int kMillisecondsToJudge = 250;
  const Clock::time_point end = Clock::now() + 5 * kExitPatience;
  for (std::clock_t before = std::clock(); Clock::now() < end;) {
    for (int waited = 0; waited < kMillisecondsToJudge; ++waited) {
      if (std::ranges::none_of(workers_, is_busy)) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    const std::clock_t now = std::clock();
    const bool computes =
        now - std::exchange(before, now) > CLOCKS_PER_SEC / 50;
    // It may also be spinning until the task that called exit does something.
    if (!computes || OwnsThisThread()) return;
  }
}

bool Pool::OwnsThisThread() const {
  const Worker* worker = Worker::Current();
  if (worker) return this == &worker->pool();
  return this == BlockingPool::OwnerOfThisThread() ||
         this == Monitor::OwnerOfThisThread();
}

// Only an estimate while tasks run.
std::size_t Pool::CountUnfinished() const {
  std::size_t count = addressed_tasks_;
  for (const SharedQueue& queue : injected_) count += queue.size();
  for (const auto& worker : workers_) {
    count += worker->live_tasks() + worker->CountUnstarted();
  }
  return count;
}

void Pool::BeginClose() {
  closing_ = true;
  // The last worker to fall asleep calls Finish, so one must be awake.
  workers_.front()->Alert();
}

void Pool::Finish() {
  if (finished_.exchange(true)) return;
  for (const auto& worker : workers_) worker->Alert();
  lent_worker_->Alert();
  drained_.Add(-1);
}

void Pool::WakeOne() { idle_workers_.WakeOne(); }

void Pool::EndSearch(const Inbox& worker) {
  idle_workers_.BecomeBusy(worker);
  monitor_.NoteBusyWorker();
  if (idle_workers_.wake_needed() && MayHaveStealable()) WakeOne();
}

bool Pool::MaySleep() {
  if (closing_ && idle_workers_.AllAsleepAnd([this] { return IsDrained(); })) {
    Finish();
  }
  return !finished() && !MayHaveStealable();
}

bool Pool::MayHaveStealable() const {
  return std::ranges::any_of(injected_, &SharedQueue::MayHaveTasks) ||
         std::ranges::any_of(workers_, &Worker::MayHaveStealable);
}

bool Pool::IsDrained() const {
  // First, since a task on the lent thread may yet give the others work.
  if (lent_tasks_ > 0) return false;
  std::ptrdiff_t started = 0;
  for (const auto& worker : workers_) {
    if (!worker->asleep()) return false;
    started += worker->live_tasks();
  }
  return started == 0 && !MayHaveStealable();
}

}  // namespace weft::internal
