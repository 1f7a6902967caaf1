// A scheduler's tasks through the C interface.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "tools/benchmarks/sweep/crowd.h"
#include "tools/benchmarks/sweep/sweep.h"
#include "tools/benchmarks/switchers.h"
#include "weft/c_scheduler.h"
#include "weft/weft.h"

namespace weft::benchmarks {
namespace {

// Owns what `kCreate` makes.
template <typename Object, auto kCreate, auto kDestroy>
class Handle {
 public:
  explicit Handle(auto... arguments) {
    Object* made = nullptr;
    Check(kCreate(arguments..., &made));
    object_.reset(made);
  }
  Object* get() const { return object_.get(); }

 private:
  std::unique_ptr<Object, Calling<kDestroy>> object_;
};

using CStop = Handle<weft_stop, weft_stop_create, weft_stop_destroy>;
using CWaitGroup =
    Handle<weft_wait_group, weft_wait_group_create, weft_wait_group_destroy>;
using CTimer = Handle<weft_timer, weft_timer_create, weft_timer_destroy>;

// The shape of tools/benchmarks/runtimes.h.
struct CRuntime {
  using Task = weft_task*;
  using Buffered =
      Handle<weft_channel, weft_channel_create, weft_channel_destroy>;
  using Condition =
      Handle<weft_condition, weft_condition_create, weft_condition_destroy>;
  struct Mutex : Handle<weft_mutex, weft_mutex_create, weft_mutex_destroy> {
    void lock() { weft_mutex_lock(get(), nullptr); }
    void unlock() { weft_mutex_unlock(get()); }
  };

  // C has no captures, so they go on the heap, as a C program's would.
  template <typename Body>
  Task Spawn(Body body, std::size_t stack_size, std::string_view name) {
    weft_task_options options = {};
    options.stack_size = stack_size;
    options.name = name.data();
    const auto run = [](void* owned) -> void* {
      (*std::unique_ptr<Body>(static_cast<Body*>(owned)))();
      return nullptr;
    };
    Task task = nullptr;
    Check(weft_task_spawn(pool.get(), run, new Body(body), &options, &task));
    return task;
  }
  static void Join(Task task) { Check(weft_task_join(task, nullptr, nullptr)); }
  static void Reschedule() { weft_reschedule(); }
  static void Send(Buffered& to, int) {
    weft_channel_send(to.get(), &to, nullptr);
  }
  static void Receive(Buffered& from) {
    weft_channel_receive(from.get(), nullptr, nullptr);
  }
  static void Wait(Condition& condition, std::unique_lock<Mutex>& lock) {
    weft_condition_wait(condition.get(), lock.mutex()->get(), nullptr);
  }
  static void NotifyOne(Condition& condition) {
    weft_condition_notify_one(condition.get());
  }
  static void NotifyAll(Condition& condition) {
    weft_condition_notify_all(condition.get());
  }

  Handle<weft_scheduler, weft_scheduler_create, weft_scheduler_destroy> pool;
};

using CCrowd = Crowd<CRuntime>;

// Times in no order, which are never reached and soon reached.
std::int64_t Long(std::size_t i) {
  return WEFT_SECOND * static_cast<std::int64_t>(1000 + i % 1009);
}
std::int64_t Short(std::size_t i) {
  return static_cast<std::int64_t>(1000 * (1 + i % 13));
}

void* Identity(void* argument) { return argument; }
void Nothing(void* argument) { Keep(argument); }

void TimeAlone(Sweep& sweep, weft_scheduler* pool) {
  sweep.Each("Task: Spawn, Join", [&](std::size_t) {
    weft_task* task = nullptr;
    void* result = nullptr;
    Check(weft_task_spawn(pool, Identity, pool, nullptr, &task));
    Expect(weft_task_join(task, nullptr, &result) == WEFT_OK && result == pool);
  });
  sweep.Each("Task: Spawn, Detach, Reschedule", [&](std::size_t) {
    Check(weft_task_spawn(pool, Identity, nullptr, nullptr, nullptr));
    weft_reschedule();
  });
  sweep.Each("Task: RunBlocking",
             [](std::size_t) { weft_run_blocking(Nothing, nullptr); });
  sweep.Each("Timer: create, start, destroy", [&](std::size_t i) {
    const CTimer timer(pool, weft_after(Long(i)), 0, Nothing, nullptr);
    weft_reschedule();
  });
  const CRuntime::Buffered channel(8);
  sweep.Each("Channel: TrySend, size, TryReceive", [&](std::size_t) {
    Expect(weft_channel_try_send(channel.get(), pool) == WEFT_OK &&
           weft_channel_size(channel.get()) == 1 &&
           weft_channel_try_receive(channel.get(), nullptr) == WEFT_OK);
  });
}

void TimeRounds(Sweep& sweep, CCrowd& crowd) {
  sweep.Repeat([&] {
    const CWaitGroup group;
    weft_wait_group_add(group.get(), 1);
    crowd.Round(
        "Round: wait for one WaitGroup",
        [&](std::size_t) { weft_wait_group_wait(group.get(), nullptr); },
        [&] { weft_wait_group_add(group.get(), -1); });
  });
  crowd.Rounds("Round: SleepFor 1 to 13 µs",
               [](std::size_t i) { weft_sleep_for(Short(i), nullptr); });
  const CRuntime::Buffered silent(0);
  crowd.Rounds("Round: Receive times out after 1 to 13 µs", [&](std::size_t i) {
    const weft_limit limit = {weft_after(Short(i)), nullptr};
    Expect(weft_channel_receive(silent.get(), nullptr, &limit) ==
           WEFT_ERROR_TIMED_OUT);
  });
  sweep.Repeat([&] {
    const CStop stop;
    crowd.Round(
        "Round: SleepFor is cancelled",
        [&](std::size_t i) {
          Expect(weft_sleep_for(Long(i), stop.get()) == WEFT_ERROR_CANCELLED);
        },
        [&] { weft_stop_request(stop.get()); });
  });
}

}  // namespace

void SweepCTasks(Sweep& sweep) {
  weft_scheduler_options options = {};
  options.threads = 1;
  CRuntime runtime = {decltype(CRuntime::pool)(&options)};
  const auto live = [&] {
    sweep.Live(CCrowd(sweep, runtime, "C", [&](CCrowd& crowd) {
      TimeRounds(sweep, crowd);
      TimeAlone(sweep, runtime.pool.get());
    }));
  };
  CRuntime::Join(runtime.Spawn(live, 0, "sweep"));
}

}  // namespace weft::benchmarks
