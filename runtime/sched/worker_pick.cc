// Which task a worker runs next.
//
// Ready tasks go round in order. Once in each round comes the turn of the
// stealable queues: it runs the migrants that were waiting, then starts tasks
// until too many of them have blocked or it has taken too long.

#include "runtime/sched/worker_pick.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/parking.h"

namespace weft::internal {
namespace {

using std::chrono::microseconds;

// Each start that blocks holds a stack, so a turn makes few of them.
constexpr int kBlockedStartsPerTurn = 64;
constexpr microseconds kTurnTime{1000};

// Chores read the clock, so they are spaced by picks: the longer tasks run, the
// fewer picks.
constexpr int kLongestChoreInterval = 128;
// Quick tasks may turn slow, and a timer is then late by this many of them.
constexpr int kLongestWatchfulInterval = 8;
constexpr microseconds kChorePeriod{100};
constexpr microseconds kPollPeriod{500};

constexpr int kBatch = 32;
constexpr std::ptrdiff_t kCrowd = 2048;
constexpr std::size_t kPrefetchedLines = 10;  // Around a task's saved frame.

// Going depth first passes older tasks by. The oldest are started this often,
// and after this many tasks that only left a successor behind.
constexpr microseconds kAgingPeriod{10'000};
constexpr unsigned kSpawningEndsPerAging = 16;

// How many more started tasks a worker holds than an idle one before it gives
// new ones away. A parent and two children that talk stay together.
constexpr std::ptrdiff_t kTolerableExcess = 2;

}  // namespace

Worker::Worker(Pool& pool, std::size_t index, bool alone)
    : pool_(pool),
      index_(index),
      neighbour_(index),
      spawned_(!alone),
      accepted_(!alone),
      migrants_(!alone) {}

bool Worker::HasQueued() const {
  return spawned_.size() + accepted_.size() + migrants_.size() +
             pool_.injected().size() >
         0;
}

bool Worker::MayHaveStealable() const {
  return spawned_.MayHaveTasks() || accepted_.MayHaveTasks() ||
         migrants_.MayHaveTasks();
}

TaskRecord* Worker::PickInTurn(Cause cause) {
  for (;;) {
    if (turn_state_ != Turn::kOpen) {
      turn_state_ = Turn::kOpen;
      turn_migrants_ = migrants_.size();
      turn_starts_ = kBlockedStartsPerTurn;
      turn_time_ = kTurnTime;
    }
    if (turn_migrants_ > 0) {
      --turn_migrants_;
      if (TaskRecord* task = migrants_.PopOldest()) return task;
    }
    if (cause == Cause::kEnd ? turn_time_.count() > 0 : turn_starts_-- > 0) {
      while (TaskRecord* task = PopUnstarted(cause)) {
        if (cause == Cause::kEnd || !GiveAway(*task, cause)) return task;
      }
    }
    PopReady();
    turn_state_ = Turn::kNone;
    if (HasQueued()) QueueTurn();
    if (ready_ != &turn_) return PopReady();
  }
}

WEFT_ALWAYS_INLINE TaskRecord* Worker::PopUnstarted(Cause cause) {
  const auto pop_accepted = [this] {
    TaskRecord* task = accepted_.PopOldest();
    return task ? task : TakeFrom(pool_.injected(), pool_.workers().size());
  };
  if (std::exchange(accepted_is_aged_, false)) {
    if (TaskRecord* task = pop_accepted()) return task;
  }
  bool aged = std::exchange(spawned_is_aged_, false);
  if (!aged && cause == Cause::kEnd && spawned_.has_new_run() &&
      ++spawning_ends_ % kSpawningEndsPerAging == 0) {
    aged = accepted_is_aged_ = true;
  }
  TaskRecord* task = aged ? spawned_.PopOldest() : spawned_.PopLatestRun();
  return task ? task : pop_accepted();
}

TaskRecord* Worker::TakeFrom(TaskQueue& source, std::size_t parts) {
  std::array<TaskRecord*, 128> room;
  const std::span<TaskRecord*> tasks = source.PopOldest(room, parts);
  if (tasks.empty()) return nullptr;
  if (tasks.size() > 1) {
    (tasks[0]->fiber ? migrants_ : accepted_).Push(tasks.subspan(1));
    QueueTurn();
    pool_.Announce();
  }
  last_haul_ = tasks.size();
  return tasks[0];
}

// A started task stays, so the start is the only chance to spread tasks that
// live long. One that reschedules is taken to be busy, and shares with nobody.
bool Worker::GiveAway(TaskRecord& task, Cause cause) {
  const auto workers = pool_.workers();
  if (workers.size() == 1 || task.placed || task.migratable) return false;
  do {
    if (++neighbour_ == workers.size()) neighbour_ = 0;
  } while (neighbour_ == index_);
  Worker& other = *workers[neighbour_];
  const bool busy = cause == Cause::kReschedule;
  if (!busy && !other.inbox_.idle()) return false;
  const std::ptrdiff_t excess =
      pinned_.get() - other.pinned_.get() -
      static_cast<std::ptrdiff_t>(other.accepted_.size());
  if (excess <= (busy ? 0 : kTolerableExcess)) return false;
  task.placed = true;
  other.accepted_.Push(&task);
  other.Rouse();
  pool_.Announce();
  return true;
}

void Worker::MakeMigrantReady(TaskRecord& task) {
  migrants_.Push(&task);
  QueueTurn();
  pool_.Announce();
}

void Worker::PostMigrant(TaskRecord& task) {
  pool_.BeginVisit();
  migrants_.Push(&task);
  Rouse();
  pool_.Announce();
  pool_.EndVisit();
}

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
  DoChores(now);
}

void Worker::DoChores(Clock::time_point now) {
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
