#include "runtime/sched/monitor.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/backtrace/memory_reader.h"
#include "runtime/backtrace/thread_backtrace.h"
#include "runtime/base/message.h"
#include "runtime/sched/os.h"
#include "runtime/sched/poller.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/clock.h"
#include "weft/internal/fiber_name.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/task_record.h"
#include "weft/scheduler.h"

namespace weft::internal {
namespace {

constexpr int kLooksPerLimit = 4;

constinit thread_local const Pool* owner_of_thread = nullptr;

// The task may end at any moment, so this follows no pointer itself.
std::string_view CopyTaskName(const Worker& worker, const MemoryReader& reader,
                              std::span<char> room) {
  TaskRecord* task = nullptr;
  FiberRecord* fiber = nullptr;
  alignas(FiberName) std::byte bytes[sizeof(FiberName)];
  if (!reader.Read(&worker.current, task) || !task ||
      !reader.Read(&task->fiber, fiber) || !fiber ||
      reader.Copy(&fiber->name, bytes) != sizeof bytes) {
    return {};
  }
  // A task's record goes before the worker's next switch, its name only after.
  if (TaskRecord* again = nullptr;
      !reader.Read(&worker.current, again) || again != task) {
    return {};
  }
  const std::string_view name = reinterpret_cast<FiberName*>(bytes)->view();
  const auto copy = room.first(std::min(name.size(), room.size()));
  return {room.data(), reader.Copy(name.data(), std::as_writable_bytes(copy))};
}

// Whether tasks wait for the lent worker while it has no thread.
bool NeedsThread(const Worker& worker) {
  return worker.lent() && !worker.busy() && !worker.asleep() &&
         worker.HasWaitingTasks(Clock::now());
}

void Print(const StuckWorker& stuck, std::chrono::milliseconds limit,
           bool needs_thread) {
  Message line;
  if (needs_thread) {
    line.Text("tasks have waited ").Number(limit.count());
    return line.Text(" ms for a call of Scheduler::Lend").Print();
  }
  if (stuck.worker == Scheduler::kLentWorker) {
    line.Text("the lent thread");
  } else {
    line.Text("worker ").Number(stuck.worker);
  }
  line.Text(" has been stuck for ").Number(limit.count()).Text(" ms in ");
  if (stuck.task_name.empty()) {
    line.Text("a task");
  } else {
    line.Text("task ").Quoted(stuck.task_name.substr(0, 80));
  }
  line.Text(", while other tasks wait for it").Print();
  for (std::string_view rest = stuck.backtrace; !rest.empty();) {
    const std::size_t end = rest.find('\n');
    Message().Text(rest.substr(0, end)).Print();
    rest.remove_prefix(end + 1);
  }
}

}  // namespace

bool Monitor::Start(std::error_code& error) {
  if (pool_.options()->stuck_limit.count() == 0) return true;
  thread_ =
      os::StartThread([](void* self) { static_cast<Monitor*>(self)->Run(); },
                      this, pool_.signal_mask(), error);
  return thread_ != nullptr;
}

void Monitor::Stop() {
  stopping_ = true;
  event_.Signal();
}

const Pool* Monitor::OwnerOfThisThread() { return owner_of_thread; }

void Monitor::Run() {
  using std::chrono::milliseconds;
  owner_of_thread = &pool_;
  // A longer limit could overflow the clock.
  const Clock::duration limit = std::min<milliseconds>(
      pool_.options()->stuck_limit, std::chrono::years(100));
  const Clock::duration period = limit / kLooksPerLimit;
  while (!stopping_) {
    ParkIfAllAsleep();
    const Clock::time_point due = Clock::now() + period;
    while (!stopping_ && Clock::now() < due) event_.Wait(due);
    // If this thread is late, the whole process may have been stopped, as by a
    // debugger. That time is not held against the workers.
    if (Clock::now() - due > milliseconds(50) + period / 4) continue;
    for (Watched& watched : watches_) {
      if (!stopping_) Look(watched);
    }
  }
}

// A worker that becomes busy either is seen here or sees `parked_`.
void Monitor::ParkIfAllAsleep() {
  parked_ = true;
  const Watched& lent = watches_.back();
  const bool all_asleep = pool_.idle_workers().AllAsleepAnd([&] {
    return !lent.worker->busy() &&
           (lent.is_reported || !NeedsThread(*lent.worker));
  });
  // Between calls of Lend, nobody else notices that such a timer is due.
  const Clock::time_point end =
      lent.is_reported ? kNever : lent.worker->next_timer();
  while (all_asleep && parked_ && !stopping_ && Clock::now() < end) {
    event_.Wait(end);
  }
  parked_ = false;
}

void Monitor::Look(Watched& watched) {
  Worker& worker = *watched.worker;
  const bool is_busy = worker.busy() || NeedsThread(worker);
  if (!is_busy || !watched.is_alerted ||
      worker.progress() != watched.progress) {
    watched = {&worker, worker.progress(), is_busy};
    // Its next switch will then show as progress.
    if (is_busy) worker.Alert();
    return;
  }
  watched.looks = std::min(watched.looks + 1, kLooksPerLimit);
  if (watched.is_reported || watched.looks < kLooksPerLimit - 1) return;
  // Twice in a row, because another worker soon takes a task that can move.
  const bool has_waiting = TasksWaitFor(worker);
  if (std::exchange(watched.had_waiting_tasks, has_waiting) && has_waiting) {
    watched.is_reported = true;
    Report(watched);
  }
}

bool Monitor::TasksWaitFor(Worker& worker) const {
  const Clock::time_point now = Clock::now();
  // A task whose descriptor is ready shows only once somebody has polled.
  if (Poller* poller = worker.poller()) poller->PollForBusyOwner(now);
  if (worker.HasWaitingTasks(now)) return true;
  // Tasks from outside wait for any worker that is free.
  return !worker.lent() && pool_.HasInjectedTasks() &&
         std::ranges::all_of(watches_, [](const Watched& other) {
           return other.worker->lent() || other.looks > 0;
         });
}

void Monitor::Report(const Watched& watched) const {
  const Worker& worker = *watched.worker;
  char name[1024], calls[16 << 10];
  StuckWorker stuck = {.worker = worker.index()};
  const bool needs_thread = NeedsThread(worker);
  if (!needs_thread) {
    const MemoryReader reader;
    stuck.task_name = CopyTaskName(worker, reader, name);
    stuck.backtrace = DescribeCalls(worker.thread_number(), reader, calls);
  }
  // Both may be another task's, or torn, if this one has stopped meanwhile.
  if (worker.progress() != watched.progress || stopping_) return;
  const SchedulerOptions& options = *pool_.options();
  options.on_stuck_worker ? options.on_stuck_worker(stuck)
                          : Print(stuck, options.stuck_limit, needs_thread);
}

}  // namespace weft::internal
