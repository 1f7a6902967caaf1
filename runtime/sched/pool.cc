#include "runtime/sched/pool.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/sched/os.h"
#include "runtime/sched/worker.h"
#include "weft/internal/spin_lock.h"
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
    auto thread =
        os::StartThread([](void* self) { static_cast<Worker*>(self)->Run(); },
                        worker.get(), error);
    if (!thread) return nullptr;
    pool->threads_.push_back(std::move(thread));
  }
  return pool;
}

Pool::Pool(const SchedulerOptions& options)
    : options_(std::make_shared<SchedulerOptions>(options)),
      side_threads_(options.blocking_threads) {
  const std::size_t count =
      options.threads ? options.threads
                      : std::max(1U, std::thread::hardware_concurrency());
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
    {
      const std::lock_guard guard(lock_);
      closing_ = true;
    }
    WakeOne();  // The last worker to fall asleep finishes.
    drained_.Wait();
  }
  threads_.clear();
  for (unsigned round = 0; visitors_ > 0; ++round) BackOff(round);
}

void Pool::Finish() {
  finished_ = true;
  for (const auto& worker : workers_) worker->Rouse();
  drained_.Done();
}

void Pool::SetSearchers(std::size_t searchers) {
  searchers_ = searchers;
  const bool wanted = searchers == 0 && !sleepers_.empty();
  if (wanted != wants_notice_.load()) wants_notice_.store(wanted);
}

void Pool::WakeOne() {
  Worker* worker;
  {
    const std::lock_guard guard(lock_);
    if (!wants_notice_) return;
    worker = sleepers_.back();
    sleepers_.pop_back();
    SetSearchers(1);
  }
  worker->Rouse();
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
  if (wants_notice_ && MayHaveStealable()) WakeOne();
}

bool Pool::BeginSleep(Worker& worker) {
  bool drained;
  {
    const std::lock_guard guard(lock_);
    sleepers_.push_back(&worker);
    SetSearchers(searchers_ - 1);
    drained = closing_ && IsDrained();
    if (drained) closing_ = false;
  }
  if (drained) Finish();
  return !finished() && !MayHaveStealable();
}

void Pool::EndSleep(Worker& worker) {
  const std::lock_guard guard(lock_);
  // Otherwise WakeOne has done both.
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
    started += worker->residents();
  }
  return started == 0 && !MayHaveStealable();
}

}  // namespace weft::internal
