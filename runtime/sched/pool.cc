#include "runtime/sched/pool.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/base/message.h"
#include "runtime/sched/os.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/back_off.h"
#include "runtime/wait/wait.h"
#include "weft/scheduler.h"
#include "weft/stack.h"

namespace weft::internal {

std::unique_ptr<Pool> Pool::Create(const SchedulerOptions& options,
                                   std::error_code& error) {
  error.clear();
  if (options.stack_size == 0) error = StackError::kZeroSize;
  if (options.stack_size > Stack::kMaximumSize) error = StackError::kTooLarge;
  if (options.threads > SchedulerOptions::kMostThreads ||
      options.blocking_threads == 0) {
    error = std::make_error_code(std::errc::invalid_argument);
  }
  if (error) return nullptr;

  os::WatchForks();
  auto pool = std::make_unique<Pool>(options);
  for (const auto& worker : pool->workers_) {
    if (!worker->CreateReserveFiber(error)) return nullptr;
    auto thread =
        os::StartThread([](void* self) { static_cast<Worker*>(self)->Run(); },
                        worker.get(), pool->signal_mask_, error);
    if (!thread) return nullptr;
    pool->threads_.push_back(std::move(thread));
  }
  return pool;
}

Pool::Pool(const SchedulerOptions& options)
    : options_(std::make_shared<SchedulerOptions>(options)),
      blocking_pool_(*this, options.blocking_threads) {
  const std::size_t count =
      options.threads ? options.threads
                      : std::clamp<std::size_t>(os::UsableProcessors(), 1,
                                                SchedulerOptions::kMostThreads);
  for (std::size_t index = 0; index < count; ++index) {
    workers_.push_back(std::make_unique<Worker>(*this, index, count == 1));
  }
  threads_.reserve(count);
  sleepers_.reserve(count);
}

Pool::~Pool() {
  if (threads_.size() < workers_.size()) {
    Finish();
  } else {
    BeginClose();
    drained_.Wait({}, "the end of a Scheduler");
  }
  threads_.clear();
  for (unsigned round = 0; outside_calls_ > 0; ++round) BackOff(round);
}

bool Pool::DrainAtExit() {
  BeginClose();
  for (std::size_t before = CountUnfinished();;) {
    if (drained_.Wait(kExitPatience, "the end of a Scheduler") ==
        WaitStatus::kOk)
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
  halting_ = true;
  const auto is_busy = [self](const auto& worker) {
    return worker.get() != self && !worker->halted() && !worker->asleep();
  };
  // A task that is computing would run on into destroyed statics, so it gets to
  // its next switch first. One that is blocked in the system may never get
  // there.
  constexpr int kMillisecondsToJudge = 250;
  for (std::clock_t before = std::clock();;) {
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
  return this == (worker ? &worker->pool() : BlockingPool::OwnerOfThisThread());
}

// Only an estimate while tasks run.
std::size_t Pool::CountUnfinished() const {
  std::size_t count = injected_.size();
  for (const auto& worker : workers_) {
    count += worker->live_tasks() + worker->unstarted_tasks();
  }
  return count;
}

void Pool::BeginClose() {
  {
    const std::lock_guard guard(lock_);
    if (phase_ == Phase::kOpen) phase_ = Phase::kClosing;
  }
  // The last worker to fall asleep calls Finish, so one must be awake.
  WakeOne();
}

void Pool::Finish() {
  finished_ = true;
  for (const auto& worker : workers_) worker->Wake();
  drained_.Open();
}

void Pool::SetSearchers(std::size_t searchers) {
  searchers_ = searchers;
  const bool wanted = searchers == 0 && !sleepers_.empty();
  if (wanted != wake_needed_.load()) wake_needed_.store(wanted);
}

void Pool::WakeOne() {
  Worker* worker;
  {
    const std::lock_guard guard(lock_);
    if (!wake_needed_) return;
    worker = sleepers_.back();
    sleepers_.pop_back();
    SetSearchers(1);
  }
  worker->Wake();
}

void Pool::BeginSearch() {
  const std::lock_guard guard(lock_);
  SetSearchers(searchers_ + 1);
}

void Pool::EndSearch() {
  {
    const std::lock_guard guard(lock_);
    SetSearchers(searchers_ - 1);
  }
  if (wake_needed_ && MayHaveStealable()) WakeOne();
}

bool Pool::BeginSleep(Worker& worker) {
  bool drained;
  {
    const std::lock_guard guard(lock_);
    sleepers_.push_back(&worker);
    SetSearchers(searchers_ - 1);
    drained = phase_ == Phase::kClosing && IsDrained();
    if (drained) phase_ = Phase::kDrained;
  }
  if (drained) Finish();
  return !finished() && !MayHaveStealable();
}

void Pool::EndSleep(Worker& worker) {
  const std::lock_guard guard(lock_);
  // If WakeOne chose this worker, it has already counted it as a searcher.
  if (std::erase(sleepers_, &worker) > 0) SetSearchers(searchers_ + 1);
}

bool Pool::MayHaveStealable() const {
  return injected_.MayHaveTasks() ||
         std::ranges::any_of(workers_, &Worker::MayHaveStealable);
}

bool Pool::IsDrained() const {
  if (sleepers_.size() < workers_.size()) return false;
  std::ptrdiff_t started = 0;
  for (const auto& worker : workers_) {
    if (!worker->asleep()) return false;
    started += worker->live_tasks();
  }
  return started == 0 && !MayHaveStealable();
}

}  // namespace weft::internal
