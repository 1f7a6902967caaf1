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

#include "runtime/sched/clock.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/parking.h"

namespace weft::internal {
namespace {

using std::chrono::microseconds;

// Chores read the clock, so they are spaced by picks: the longer tasks run, the
// fewer picks.
constexpr int kLongestChoreInterval = 128;
// Quick tasks may turn slow, and a timer is then late by this many of them.
constexpr int kLongestWatchfulInterval = 8;
constexpr microseconds kChorePeriod{100};
constexpr microseconds kPollPeriod{500};

// How many tasks have their memory fetched at once.
constexpr int kBatch = 32;
// With more started tasks than this, each is out of the caches by its turn.
constexpr std::ptrdiff_t kCrowd = 2048;
constexpr std::size_t kPrefetchedLines = 10;  // Around a task's saved frame.

// How often the oldest tasks get a start, which going depth first passes by.
constexpr microseconds kAgingPeriod{10'000};

}  // namespace

void Worker::EmptyInbox() {
  for (TaskRecord* task = inbox_.TakeAll(); task;) {
    MakeReady(*std::exchange(task, task->next));
  }
}

void Worker::DoChores() {
  if (no_suspend_scopes_ > 0) {
    DieAbout(*current->fiber,
             "waited, rescheduled or ended inside a NoSuspendScope");
  }
  if (inbox_.has_tasks()) EmptyInbox();
  if (picks_to_chores_ >= 0) return;

  const Clock::time_point now = Clock::now();
  const Clock::duration elapsed = now - chores_at_;
  chore_interval_ = elapsed < kChorePeriod
                        ? std::min(2 * chore_interval_, kLongestChoreInterval)
                        : std::max(chore_interval_ / 8, 1);
  turn_time_ -= elapsed;
  if (poller_ && now - polled_at_ > kPollPeriod) {
    polled_at_ = now;
    poller_->Poll();
  }
  if (spawned_.size() == 0) {
    aged_at_ = now;
  } else if (now - aged_at_ > kAgingPeriod) {
    aged_at_ = now;
    spawned_is_aged_ = spawned_.CheckPassedOver();
    accepted_is_aged_ = true;
  }
  DoDueChores(now);
}

// The part that a worker also does as it stops being idle.
void Worker::DoDueChores(Clock::time_point now) {
  chores_at_ = now;
  picks_to_chores_ = chore_interval_ - 1;
  if (poller_ || timers_.next() != kNever) BecomeWatchful();
  if (timers_.next() <= now) FireTimers(now);
  if (pinned_.get() > kCrowd) PrefetchReady();
  spares_.Trim(now);
  if (HasQueued()) QueueTurn();
}

// In small batches, so that the misses on the waiters' stacks overlap.
void Worker::FireTimers(Clock::time_point now) {
  std::array<Waiter*, kBatch> due;
  int count = 0;
  while (count < kBatch && (due[count] = timers_.PopDue(now))) {
    __builtin_prefetch(due[count++], 1);
  }
  if (count == kBatch) picks_to_chores_ = std::min(picks_to_chores_, count - 1);
  for (Waiter* waiter : std::span(due.data(), count)) {
    if (!waiter->Claim(WaitStatus::kTimedOut)) continue;
    TaskRecord& task = *waiter->task;
    task.migratable ? MakeMigrantReady(task) : MakeReady(task);
  }
}

// In a crowd, a task's memory has left the caches and the TLB before it runs
// again. Fetching that of several at once overlaps the misses.
void Worker::PrefetchReady() {
  std::array<const FiberRecord*, kBatch> fibers;
  int count = 0;
  for (TaskRecord* task = ready_; task && count < kBatch; task = task->next) {
    if (!task->fiber) break;
    __builtin_prefetch(fibers[count++] = task->fiber, 1);
    __builtin_prefetch(&task->fiber->waiting_for, 1);
  }
  if (count == kBatch) picks_to_chores_ = std::min(picks_to_chores_, count - 1);
  for (const FiberRecord* fiber : std::span(fibers.data(), count)) {
    const auto frame = reinterpret_cast<std::uintptr_t>(PeekFrame(*fiber));
    for (std::size_t line = 0; line < kPrefetchedLines; ++line) {
      __builtin_prefetch(
          reinterpret_cast<void*>(frame + (line - 1) * kCacheLine), 1);
    }
  }
}

void Worker::BecomeWatchful() {
  picks_to_chores_ = std::min(picks_to_chores_, kLongestWatchfulInterval - 1);
}

void Worker::ForbidSuspension(int change) {
  no_suspend_scopes_ += change;
  picks_to_chores_ = 0;  // The check is a chore, so it costs others nothing.
}

void Worker::SetPoller(std::unique_ptr<Poller> poller) {
  poller_ = std::move(poller);
  inbox_.UseBell(*poller_);
  BecomeWatchful();
}

}  // namespace weft::internal
