// What a worker does now and then between tasks: its inbox, timers and
// descriptors, and the upkeep of its queues and stacks.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "runtime/base/process.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/run_queue.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "runtime/wait/wake_event.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/waiter.h"

namespace weft::internal {
namespace {

// How many tasks have their memory fetched at once.
constexpr int kPrefetchedTasks = 32;
// With more started tasks than this, each is out of the caches by its turn.
constexpr std::ptrdiff_t kTasksThatFitCaches = 2048;
constexpr std::size_t kPrefetchedLines = 10;  // Around a task's saved frame.

}  // namespace

void Worker::Tick(const char* waits_for) {
  // A task may call exit() inside such a scope, and static destructors may
  // wait.
  if (!may_suspend() && !os::IsExiting()) {
    DieAbout(*current->fiber,
             "waited, rescheduled or ended inside a NoSuspendScope, or while a "
             "Channel was moving a value");
  }
  if (thread_locks) RefuseWaitUnderThreadLock(*this);
  if (trace_.is_on() && current) trace_.EndRun(*current, waits_for);
  picks_until_tick += std::exchange(picks_put_aside_, 0);
  if (inbox_.has_news()) ReadInbox();
  TickIfCountedDown();
  if (trace_.is_on()) BeginTracedRun();
}

void Worker::BeginTracedRun() {
  picks_put_aside_ = std::exchange(picks_until_tick, 0);
  trace_.BeginRun();
}

void Worker::TickIfCountedDown() {
  if (picks_until_tick >= 0) return;
  const Clock::time_point now = time_.Now();
  picks_per_tick_ = now - recent_time < kTick
                        ? std::min(2 * picks_per_tick_, kMostPicksPerTick)
                        : std::max(picks_per_tick_ / 8, 1);
  TickAt(now);
}

void Worker::ReadInbox() {
  if (pool_.MustHalt(*this)) Halt();
  progress_.Add(1);
  for (TaskRecord* task = inbox_.TakeAll(); task;) {
    MakeReady(*std::exchange(task, task->next));
  }
  QueueTurns();
}

void Worker::TickAt(Clock::time_point now) {
  if (pool_.MustHalt(*this)) Halt();
  progress_.Add(1);
  recent_time = now;
  picks_until_tick = picks_per_tick_ - 1;
  if (poller() || next_timer() != kNever) {
    TickWithin(kMostPicksPerTickWithTimers);
  }
  QueueTurns();
  if (now - last_poll() >= kTick) {
    polled_at_.Set(now.time_since_epoch().count());
    if (!idle()) {
      if (poller()) poller()->Poll(now);
      if (!alone_) HelpNeighbour(now);
    }
    for (RunQueue& queue : queues_) {
      queue.turn.EndIfLong(now);
      if (!alone_) queue.ReviewBias();
    }
    spares_.Trim(now);
    // Timers would go in front of that task, and no thief could reach it there.
    if (ServeLowerPriority(now)) return TickWithin(1);
  }
  if (next_timer() <= now) FireTimers(now);
  if (live_tasks() > kTasksThatFitCaches) PrefetchReady();
}

void Worker::TickWithin(int picks) {
  picks_until_tick = std::min<std::int64_t>(picks_until_tick, picks - 1);
  picks_put_aside_ = std::min<std::int64_t>(picks_put_aside_, picks - 1);
}

void Worker::Halt() {
  halted_ = true;
  for (ConditionEvent never;;) never.WaitForSignal();
}

// Lets one task of a lower priority go first, if it has waited for long. Gives
// whether it did.
bool Worker::ServeLowerPriority(Clock::time_point now) {
  // The period counts from when that task has run, however long it took.
  if (RunQueue* aged = std::exchange(aged_, nullptr)) {
    aged->served_at = now;
    return false;
  }
  for (RunQueue& queue : queues_) {
    if (&queue >= serving_ || !queue.ready.front() || idle()) {
      queue.served_at = now;
    } else if (now - queue.served_at > kAgingPeriod) {
      queue.served_at = now;
      if (TaskRecord* task = PickFrom(queue, Cause::kIdle)) {
        serving_->ready.PushFront(*task);
        aged_ = &queue;
        return true;
      }
    }
  }
  return false;
}

// Tasks whose time has come go ahead of those that are merely ready. They do so
// a few at a time: the rest stay in the wheel, where an idle worker can reach
// the migratable ones. Those that come due meanwhile wait until another task
// has run.
void Worker::FireTimers(Clock::time_point now) {
  firing_until_ = std::min(firing_until_, now);
  if (!current || current->state != TaskRecord::State::kYielded) {
    while (serving_ > queues_.data() && !serving_->ready.front()) --serving_;
  }
  std::array<TaskRecord*, kPrefetchedTasks> room;
  const std::span due =
      migratable_timers_.next() <= firing_until_
          ? migratable_timers_.ClaimDue(firing_until_, {room.data(), 1})
          : pinned_timers_.ClaimDue(firing_until_, room);
  for (std::size_t i = due.size(); i-- > 0;) {
    TaskRecord& task = *due[i];
    RunQueue& queue = QueueOf(task);
    if (task.migratable && &queue < serving_) {
      MakeMigratableReady(task);
    } else {
      queue.ready.PushFront(task);
      Serve(queue);
    }
  }
  const auto count = static_cast<int>(due.size());
  if (next_timer() <= firing_until_) {
    picks_until_tick = std::max(count - 1, 0);
    if (migratable_timers_.next() <= now && !idle()) pool_.NotifyNewWork();
  } else {
    picks_until_tick += count;
    firing_until_ = kNever;
  }
}

// Among many tasks, each one's memory has left the caches and the TLB before it
// runs again. Fetching that of several at once overlaps the misses.
void Worker::PrefetchReady() {
  std::array<const FiberRecord*, kPrefetchedTasks> fibers;
  int count = 0;
  for (TaskRecord* task = serving_->ready.front();
       task && task->fiber && count < kPrefetchedTasks; task = task->next) {
    WEFT_PREFETCH_FOR_WRITE(fibers[count++] = task->fiber);
    WEFT_PREFETCH_FOR_WRITE(&task->fiber->waiting_for);
  }
  if (count == kPrefetchedTasks && firing_until_ == kNever)
    TickWithin(count + 1);
  for (const FiberRecord* fiber : std::span(fibers.data(), count)) {
    const auto frame = reinterpret_cast<std::uintptr_t>(PeekFrame(*fiber));
    for (std::size_t line = 0; line < kPrefetchedLines; ++line) {
      WEFT_PREFETCH_FOR_WRITE(
          reinterpret_cast<void*>(frame + (line - 1) * kCacheLine));
    }
  }
}

bool Worker::SliceIsOver() noexcept {
  const Clock::time_point now = time_.Now();
  if (slice.checks_granted == 0) slice_began_ = now;
  if (now - slice_began_ >= kTick) {
    slice = {};
    TickWithin(1);
    if (!forks.newest()) return true;
    GiveWayAndKeepForks();
    return false;
  }
  slice.checks_granted =
      std::clamp(4 * slice.checks_granted, 1, kMostPicksPerTick);
  slice.checks_left = slice.checks_granted - 1;
  return false;
}

void Worker::SetPoller(std::unique_ptr<Poller> poller) {
  owned_poller_ = std::move(poller);
  poller_.store(owned_poller_.get(), std::memory_order_release);
  inbox_.UseEvent(*owned_poller_);
  TickWithin(kMostPicksPerTickWithTimers);
}

}  // namespace weft::internal
