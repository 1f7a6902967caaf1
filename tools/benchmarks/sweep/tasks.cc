// A scheduler's tasks, and all that they can wait for.

#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <stop_token>

#include "tools/benchmarks/runtimes.h"
#include "tools/benchmarks/sweep/crowd.h"
#include "tools/benchmarks/sweep/sweep.h"
#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/io.h"
#include "weft/net.h"
#include "weft/parallel.h"
#include "weft/promise.h"
#include "weft/scheduler.h"
#include "weft/select.h"
#include "weft/sync.h"
#include "weft/task_group.h"

namespace weft::benchmarks {
namespace {

using WeftCrowd = Crowd<WeftRuntime>;

// Limits in no order, which are never reached and soon reached.
auto Long(std::size_t i) { return std::chrono::seconds(1000 + i % 1009); }
auto Short(std::size_t i) { return std::chrono::microseconds(1 + i % 13); }

// One task works while the population is idle.
void TimeAlone(Sweep& sweep, WeftRuntime& runtime) {
  const auto spawn_and_join = [&](std::size_t i) {
    Expect(runtime.Spawn([i] { return i; }).Join() == i);
  };
  sweep.Each("Task: Spawn, Join", spawn_and_join);
  RunBlocking(
      [&] { sweep.Each("Task: Spawn, Join from a thread", spawn_and_join); });
  sweep.Each("Task: Spawn, Detach, Reschedule", [&](std::size_t i) {
    runtime.Spawn([i] { Keep(i); }).Detach();
    this_fiber::Reschedule();
  });
  sweep.Each("Task: Spawn, RequestStop, JoinFor", [&](std::size_t i) {
    auto task = runtime.Spawn(
        [](const std::stop_token& stop) { Expect(stop.stop_requested()); });
    Expect(task.RequestStop() && task.JoinFor(Long(i)));
  });
  sweep.Each("Task: WorkerIndex in a NoSuspendScope", [](std::size_t) {
    const NoSuspendScope scope;
    Keep(this_fiber::WorkerIndex());
  });
  sweep.Each("Task: RunBlocking",
             [](std::size_t i) { Keep(RunBlocking([i] { return i; })); });
  Channel<std::size_t> channel(8);
  sweep.Each("Channel: TrySend, size, TryReceive", [&](std::size_t i) {
    Expect(channel.TrySend(i) == WaitStatus::kOk && channel.size() == 1 &&
           channel.TryReceive());
  });
  for (int i = 0; i < 20; ++i) {
    sweep.Time("Scheduler: create, destroy", 1,
               [] { const Scheduler other({.threads = 2}); });
  }
}

void TimeGroupsAndForks(Sweep& sweep, Scheduler& pool) {
  sweep.Each("Task: Spawn with a priority, Join", [&](std::size_t i) {
    Keep(pool.Spawn([i] { return i; }, {.priority = Priority::kHigh}).Join());
  });
  sweep.Each("Task: RescheduleIfDue",
             [](std::size_t) { this_fiber::RescheduleIfDue(); });
  sweep.Each("Task: RunBlocking with a limit", [](std::size_t i) {
    Expect(RunBlocking([] {}, Long(i)) == WaitStatus::kOk);
  });
  sweep.Each("TaskGroup: create, Spawn, Wait", [&](std::size_t i) {
    TaskGroup group(pool);
    group.Spawn([i] { Keep(i); });
    group.Wait();
  });
  sweep.Each("Parallel: Invoke of two", [&](std::size_t i) {
    ParallelInvoke(pool, [i] { Keep(i); }, [i] { Keep(i + 1); });
  });
  sweep.Each("Parallel: For over 100", [&](std::size_t) {
    ParallelFor(pool, 0, 100, [](int item) { Keep(item); });
  });
}

void TimeSynchronization(Sweep& sweep, WeftCrowd& crowd) {
  RecursiveMutex recursive;
  sweep.Each("RecursiveMutex: lock twice", [&](std::size_t) {
    const std::lock_guard outer(recursive), inner(recursive);
  });
  sweep.Each("CallOnce: first call", [](std::size_t i) {
    OnceFlag flag;
    CallOnce(flag, [i] { Keep(i); });
  });
  sweep.Repeat([&] {
    SharedMutex mutex;
    mutex.lock();
    crowd.Round(
        "Round: read under one SharedMutex",
        [&](std::size_t) { const std::shared_lock lock(mutex); },
        [&] { mutex.unlock(); });
  });
  sweep.Repeat([&] {
    Semaphore semaphore(0);
    crowd.Round(
        "Round: pass through one Semaphore",
        [&](std::size_t) { semaphore.Acquire(), semaphore.Release(); },
        [&] { semaphore.Release(); });
  });
  sweep.Repeat([&] {
    Promise<int> promise;
    crowd.Round(
        "Round: Get from one Promise",
        [&](std::size_t) { Expect(promise.Get() == 1); },
        [&] { promise.SetValue(1); });
  });
  sweep.Repeat([&] {
    Channel<int> silent, closing;
    const auto ignore = [](std::optional<int>) {};
    crowd.Round(
        "Round: Select over two channels",
        [&](std::size_t) {
          Select(OnReceive(silent, ignore), OnReceive(closing, ignore));
        },
        [&] { closing.Close(); });
  });
}

void TimeSockets(Sweep& sweep, WeftCrowd& crowd) {
  auto pair = Socket::Pair().value();
  sweep.Each("Socket: Write, Read", [&](std::size_t) {
    std::byte byte[1] = {};
    Expect(pair.first.Write(byte) == 1 && pair.second.Read(byte) == 1);
  });
  sweep.Repeat([&] {
    auto ends = Socket::Pair().value();
    crowd.Round(
        "Round: Read one Socket until Close",
        [&](std::size_t) {
          std::byte byte[1];
          Expect(!ends.first.Read(byte));
        },
        [&] { ends.first.Close(); });
  });
}

void TimeReleases(Sweep& sweep, WeftRuntime& runtime, WeftCrowd& crowd) {
  sweep.Repeat([&] {
    WaitGroup group(1);
    crowd.Round(
        "Round: wait for one WaitGroup", [&](std::size_t) { group.Wait(); },
        [&] { group.Done(); });
  });
  sweep.Repeat([&] {
    Channel<int> channel;
    const Task<> task = runtime.Spawn([&] { channel.Receive(); });
    crowd.Round(
        "Round: Wait for one Task", [&](std::size_t) { task.Wait(); },
        [&] { channel.Send(0); });
  });
  sweep.Repeat([&] {
    Channel<int> channel;
    crowd.Round(
        "Round: Receive until Close",
        [&](std::size_t) { Expect(!channel.Receive()); },
        [&] { channel.Close(); });
  });
}

void TimeLimits(Sweep& sweep, WeftCrowd& crowd) {
  crowd.Rounds("Round: SleepFor 1 to 13 µs",
               [](std::size_t i) { this_fiber::SleepFor(Short(i)); });
  Channel<int> silent;
  crowd.Rounds("Round: Receive times out after 1 to 13 µs", [&](std::size_t i) {
    Expect(silent.Receive(Short(i)).status == WaitStatus::kTimedOut);
  });
  sweep.Repeat([&] {
    Mutex mutex;
    mutex.lock();
    crowd.Round(
        "Round: try_lock_for succeeds",
        [&](std::size_t i) {
          Expect(mutex.try_lock_for(Long(i)));
          mutex.unlock();
        },
        [&] { mutex.unlock(); });
  });
  sweep.Repeat([&] {
    const std::stop_source source;
    crowd.Round(
        "Round: SleepFor is cancelled",
        [&](std::size_t i) {
          Expect(!this_fiber::SleepFor(Long(i), source.get_token()));
        },
        [&] { source.request_stop(); });
  });
}

void TimeDescriptors(Sweep& sweep, WeftCrowd& crowd) {
  int ends[2];
  Expect(pipe(ends) == 0);
  sweep.Each("Descriptor: WaitWritable, ready",
             [&](std::size_t) { Expect(!WaitWritable(ends[1])); });
  sweep.Repeat([&] {
    char byte = 0;
    crowd.Round(
        "Round: WaitReadable on one pipe",
        [&](std::size_t) { Expect(!WaitReadable(ends[0])); },
        [&] { Expect(write(ends[1], &byte, 1) == 1); });
    Expect(read(ends[0], &byte, 1) == 1);
  });
  for (const int end : ends) close(end);
}

}  // namespace

void SweepTasks(Sweep& sweep) {
  WeftRuntime runtime(1);
  runtime.Run([&] {
    sweep.Live(WeftCrowd(sweep, runtime, "C++", [&](WeftCrowd& crowd) {
      TimeReleases(sweep, runtime, crowd);
      TimeLimits(sweep, crowd);
      TimeDescriptors(sweep, crowd);
      TimeSynchronization(sweep, crowd);
      TimeSockets(sweep, crowd);
      TimeFilesAndSockets(sweep);
      TimeAlone(sweep, runtime);
      TimeGroupsAndForks(sweep, *Scheduler::Current());
    }));
  });
}

void SweepBoostTasks(Sweep& sweep) {
  BoostRuntime runtime(1);
  sweep.Live(Crowd<BoostRuntime>(sweep, runtime, "Boost", [](auto&) {}));
}

}  // namespace weft::benchmarks
