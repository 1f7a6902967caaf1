// A whole pool of two workers, from its creation to its destruction. Only the
// switching of stacks is left out: here a task is a plain function.

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <system_error>

#include "conformance/scheduling/weak_memory.h"
#include "runtime/sched/os.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/time_source.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"

namespace weft::weak_memory {
namespace {

using namespace internal;

struct PlainTask : TaskRecord {
  // Gives false to wait. It is then called again once the task is woken.
  std::function<bool()> step;
};

// One of Relacy's threads, which StartThread puts to use.
struct ThreadSlot {
  void Serve() {
    begun.WaitForSignal();
    run(argument);
    ended.Signal();
  }

  void (*run)(void*) = nullptr;
  void* argument = nullptr;
  ConditionEvent begun, ended;
};
ThreadSlot* next_slot = nullptr;

// The watcher makes up for any lost wake-up, and would so hide it. Unless
// `may_watch` is set, a worker that sleeps for longer than a nap never wakes by
// itself.
class SlowWatcher final : public TimeSource {
 public:
  explicit SlowWatcher(bool may_watch) : may_watch_(may_watch) {}

  Clock::time_point Now() noexcept override {
    Yield();  // Every store is seen in the end.
    for (unsigned steps = Choose(40); steps > 0; --steps) Clock::now();
    return Clock::now();
  }

  std::unique_ptr<WakeEvent> NewEvent() override {
    return std::make_unique<Event>(may_watch_);
  }

 private:
  struct Event final : WakeEvent {
    explicit Event(bool watches) : may_watch(watches) {}

    void Signal() noexcept override { event.Signal(); }
    bool Wait(Clock::time_point deadline) override {
      const bool is_nap = deadline <= Clock::now() + kTick;
      return event.Wait(is_nap || may_watch ? deadline : kNever);
    }

    const bool may_watch;
    ConditionEvent event;
  };

  const bool may_watch_;
};

// The first task to start keeps its worker until the second has started, so a
// lost wake-up is a deadlock. The second then waits, and a thread wakes it. The
// pool is destroyed at once, or only when both have started.
//
// Either both tasks come from outside, and must not need the watcher, or the
// first spawns the second.
template <bool kSpawns>
class WholePool {
 public:
  void Run(int thread) {
    if (thread < 2) return slots_[thread].Serve();
    if (thread == 2) return Own();
    waits_.WaitForSignal();
    Pause();
    Unpark(*waiter_);
  }

  void Check() const { Expect(started_ == 2 && was_woken_); }

 private:
  // Sometimes long enough for the workers to fall asleep.
  static void Pause() {
    for (unsigned steps = Choose(1U << Choose(11)); steps > 0; --steps) Yield();
  }

  void Own() {
    next_slot = slots_;
    std::error_code error;
    const std::unique_ptr<Pool> pool =
        Pool::Create({.threads = 2}, error, time_);
    const bool migratable = Choose(2);
    for (PlainTask& task : tasks_) {
      task.migratable = migratable;
      task.step = [this, &task] { return Step(task); };
    }
    for (int i = 0; i < (kSpawns ? 1 : 2); ++i) {
      Pause();
      pool->Inject(tasks_[i]);
    }
    if (Choose(2)) both_started_.WaitForSignal();
  }

  bool Step(PlainTask& task) {
    if (task.fiber) return was_woken_ = true;
    if (started_.fetch_add(1, std::memory_order_relaxed) == 0) {
      if (kSpawns) Worker::Current()->Spawn(tasks_[1]);
      second_started_.WaitForSignal();
      both_started_.Signal();
      return true;
    }
    second_started_.Signal();
    task.fiber = &fiber_;
    waiter_.emplace(nullptr);
    waits_.Signal();
    return false;
  }

  SlowWatcher time_{/*may_watch=*/kSpawns};
  ThreadSlot slots_[2];
  PlainTask tasks_[2];
  FiberRecord fiber_;
  ConditionEvent second_started_, both_started_, waits_;
  std::atomic<int> started_ = 0;
  std::optional<Waiter> waiter_;
  bool was_woken_ = false;
};

const bool kHasPools =
    Add<WholePool<false>>("pool") && Add<WholePool<true>>("pool_with_a_spawn");

}  // namespace
}  // namespace weft::weak_memory

namespace weft::internal {

// In the place of worker_switch.cc.

bool Worker::CreateReserveFiber(std::error_code&) { return true; }
void Worker::AttachToThread() {}

void Worker::RunFromLoop(TaskRecord& first) {
  for (TaskRecord* task = &first; task;) {
    if (!task->fiber) live_tasks_.Add(1);
    current = task;
    const bool has_ended = static_cast<weak_memory::PlainTask*>(task)->step();
    current = nullptr;
    TickIfDue();
    task = has_ended ? PickAfterEnd() : Pick(Cause::kWait);
    if (has_ended) live_tasks_.Add(-1);
  }
}

std::unique_ptr<os::Thread> os::StartThread(void (*run)(void*), void* argument,
                                            const SignalMask&,
                                            std::error_code&) {
  struct Joiner final : Thread {
    ~Joiner() override { slot.ended.WaitForSignal(); }
    weak_memory::ThreadSlot& slot = *weak_memory::next_slot++;
  };
  auto thread = std::make_unique<Joiner>();
  thread->slot.run = run;
  thread->slot.argument = argument;
  thread->slot.begun.Signal();
  return thread;
}

}  // namespace weft::internal
