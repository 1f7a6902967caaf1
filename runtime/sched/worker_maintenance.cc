// What a worker does now and then between tasks: its inbox, timers and
// descriptors, and the upkeep of its queues and stacks.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "runtime/base/process.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wake_event.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/waiter.h"

namespace weft::internal {
namespace {

using std::chrono::microseconds;

// Maintenance reads the clock, which costs more than a switch. So it runs after
// a number of picks, and that number adapts to make it about once in each
// period.
constexpr int kLongestInterval = 128;
// Tasks that have been quick may turn slow. A timer is then late by at most
// this many of them.
constexpr int kLongestIntervalWithTimers = 8;
constexpr microseconds kMaintenancePeriod{100};
constexpr microseconds kPollPeriod{500};

// How many tasks have their memory fetched at once.
constexpr int kBatch = 32;
// With more started tasks than this, each is out of the caches by its turn.
constexpr std::ptrdiff_t kTasksThatFitCaches = 2048;
constexpr std::size_t kPrefetchedLines = 10;  // Around a task's saved frame.

// Starting the newest tasks first would starve the oldest, so one of those
// starts this often.
constexpr microseconds kAgingPeriod{10'000};

}  // namespace

void Worker::EmptyInbox() {
  for (TaskRecord* task = inbox_.TakeAll(); task;) {
    MakeReady(*std::exchange(task, task->next));
  }
}

void Worker::RunMaintenance() {
  // A task may call exit() inside such a scope, and static destructors may
  // wait.
  if (!may_suspend() && !os::IsExiting()) {
    DieAbout(*current->fiber,
             "waited, rescheduled or ended inside a NoSuspendScope, or while a "
             "Channel was moving a value");
  }
  if (inbox_.has_tasks()) EmptyInbox();
  if (picks_until_tick >= 0) return;

  const Clock::time_point now = Clock::now();
  const Clock::duration elapsed = now - recent_time;
  maintenance_interval_ =
      elapsed < kMaintenancePeriod
          ? std::min(2 * maintenance_interval_, kLongestInterval)
          : std::max(maintenance_interval_ / 8, 1);
  turn_time_ -= elapsed;
  if (poller_ && now - polled_at_ > kPollPeriod) {
    polled_at_ = now;
    poller_->Poll(now);
  }
  if (spawned_.size() == 0) {
    aged_at_ = now;
  } else if (now - aged_at_ > kAgingPeriod) {
    aged_at_ = now;
    spawned_is_aged_ = spawned_.CheckPassedOver();
    accepted_is_aged_ = true;
  }
  RunDueMaintenance(now);
}

// The part that a worker also does as it stops being idle.
void Worker::RunDueMaintenance(Clock::time_point now) {
  if (pool_.MustHalt(*this)) Halt();
  recent_time = now;
  picks_until_tick = maintenance_interval_ - 1;
  if (poller_ || timers_.next() != kNever) ShortenMaintenanceInterval();
  if (timers_.next() <= now) FireTimers(now);
  if (pinned_count_.get() > kTasksThatFitCaches) PrefetchReady();
  spares_.Trim(now);
  if (HasQueued()) QueueTurn();
}

void Worker::Halt() {
  halted_ = true;
  for (ConditionEvent never;;) never.WaitForSignal();
}

// Fires one small batch, so that the cache misses on the waiters' stacks
// overlap.
void Worker::FireTimers(Clock::time_point now) {
  std::array<Waiter*, kBatch> due;
  int count = 0;
  while (count < kBatch && (due[count] = timers_.PopDue(now))) {
    WEFT_PREFETCH_FOR_WRITE(due[count++]);
  }
  if (count == kBatch)
    picks_until_tick = std::min<std::int64_t>(picks_until_tick, count - 1);
  for (Waiter* waiter : std::span(due.data(), count)) {
    if (!waiter->Claim(WaitStatus::kTimedOut)) continue;
    TaskRecord& task = *waiter->task;
    task.migratable ? MakeMigratableReady(task) : MakeReady(task);
  }
}

// Among many tasks, each one's memory has left the caches and the TLB before it
// runs again. Fetching that of several at once overlaps the misses.
void Worker::PrefetchReady() {
  std::array<const FiberRecord*, kBatch> fibers;
  int count = 0;
  for (TaskRecord* task = ready_; task && count < kBatch; task = task->next) {
    if (!task->fiber) break;
    WEFT_PREFETCH_FOR_WRITE(fibers[count++] = task->fiber);
    WEFT_PREFETCH_FOR_WRITE(&task->fiber->waiting_for);
  }
  if (count == kBatch)
    picks_until_tick = std::min<std::int64_t>(picks_until_tick, count - 1);
  for (const FiberRecord* fiber : std::span(fibers.data(), count)) {
    const auto frame = reinterpret_cast<std::uintptr_t>(PeekFrame(*fiber));
    for (std::size_t line = 0; line < kPrefetchedLines; ++line) {
      WEFT_PREFETCH_FOR_WRITE(
          reinterpret_cast<void*>(frame + (line - 1) * kCacheLine));
    }
  }
}

void Worker::ShortenMaintenanceInterval() {
  picks_until_tick =
      std::min<std::int64_t>(picks_until_tick, kLongestIntervalWithTimers - 1);
}

void Worker::SetPoller(std::unique_ptr<Poller> poller) {
  poller_ = std::move(poller);
  inbox_.UseEvent(*poller_);
  ShortenMaintenanceInterval();
}

}  // namespace weft::internal
