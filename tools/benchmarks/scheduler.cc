// The scheduler beside Boost.Fiber. scheduler.go does the same work in Go. Each
// benchmark's argument is the number of threads.

#include "weft/scheduler.h"

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <vector>

#include "tools/benchmarks/runtimes.h"
#include "weft/channel.h"
#include "weft/sync.h"

namespace {

using std::chrono::milliseconds;
using Weft = weft::benchmarks::WeftRuntime;
using Boost = weft::benchmarks::BoostRuntime;

constexpr int kSteps = 100'000;
constexpr int kSleepers = 100'000;

// Times `body` as a task that does `items` things.
template <typename Runtime>
void Time(benchmark::State& state, Runtime& runtime, std::int64_t items,
          auto body) {
  for (auto _ : state) runtime.Run(body);
  state.SetItemsProcessed(state.iterations() * items);
}

// Runs body(0) to body(count - 1) as tasks, and joins them.
template <typename Runtime>
void Fan(Runtime& runtime, int count, const auto& body) {
  std::vector<typename Runtime::Task> tasks;
  tasks.reserve(count);
  for (int i = 0; i < count; ++i) {
    tasks.push_back(runtime.Spawn([&body, i] { body(i); }));
  }
  for (auto& task : tasks) Runtime::Join(task);
}

template <typename Runtime>
void Reschedule(benchmark::State& state) {
  Runtime runtime(state.range());
  const int tasks = 2 * state.range();
  Time(state, runtime, tasks * kSteps, [&] {
    Fan(runtime, tasks, [](int) {
      for (int i = 0; i < kSteps; ++i) Runtime::Reschedule();
    });
  });
}

template <typename Runtime>
void PingPong(benchmark::State& state) {
  Runtime runtime(state.range());
  Time(state, runtime, 2 * kSteps, [&] {
    typename Runtime::Channel ping, pong;
    Fan(runtime, 2, [&](int side) {
      for (int i = 0; side == 0 && i < kSteps; ++i) {
        Runtime::Send(ping, i);
        if (Runtime::Receive(pong) != i) state.SkipWithError("wrong answer");
      }
      for (int i = 0; side == 1 && i < kSteps; ++i) {
        Runtime::Send(pong, Runtime::Receive(ping));
      }
    });
  });
}

template <typename Runtime>
void SpawnAndJoin(benchmark::State& state) {
  Runtime runtime(state.range());
  Time(state, runtime, kSteps, [&] {
    for (int i = 0; i < kSteps / 1000; ++i) Fan(runtime, 1000, [](int) {});
  });
}

std::int64_t SumTree(Weft& runtime, std::int64_t first, std::int64_t size) {
  if (size == 1) return first;
  weft::Task<std::int64_t> children[10];
  for (int i = 0; i < 10; ++i) {
    children[i] =
        runtime.Spawn([&runtime, from = first + i * (size / 10), size] {
          return SumTree(runtime, from, size / 10);
        });
  }
  std::int64_t sum = 0;
  for (auto& child : children) sum += child.Join();
  return sum;
}

void Skynet(benchmark::State& state) {
  Weft runtime(state.range());
  Time(state, runtime, 1'111'111, [&] {
    if (SumTree(runtime, 0, 1'000'000) != 499'999'500'000) {
      state.SkipWithError("wrong sum");
    }
  });
}

void Compute(benchmark::State& state) {
  Weft runtime(state.range());
  Time(state, runtime, 1000, [&] {
    Fan(runtime, 1000, [](std::uint64_t value) {
      for (int i = 0; i < 20'000; ++i) value = value * value + 12345;
      benchmark::DoNotOptimize(value);
    });
  });
}

// Every 16th holder reschedules, so that one thread has contention too.
void ContendedMutex(benchmark::State& state) {
  Weft runtime(state.range());
  Time(state, runtime, kSteps, [&] {
    weft::Mutex mutex;
    int count = 0;
    Fan(runtime, 10, [&](int) {
      for (int i = 0; i < kSteps / 10; ++i) {
        const std::lock_guard lock(mutex);
        if (++count % 16 == 0) Weft::Reschedule();
      }
    });
    if (count != kSteps) state.SkipWithError("wrong count");
  });
}

void ManyProducers(benchmark::State& state) {
  Weft runtime(state.range());
  Time(state, runtime, kSteps, [&] {
    weft::Channel<int> channel(128);
    Fan(runtime, 101, [&](int id) {
      for (int i = 0; id == 0 && i < kSteps; ++i) channel.Receive();
      for (int i = 0; id > 0 && i < kSteps / 100; ++i) channel.Send(i);
    });
  });
}

// All have started before the clock does, and each sleeps five times.
void Sleepers(benchmark::State& state) {
  Weft runtime(state.range());
  for (auto _ : state) {
    weft::WaitGroup started(kSleepers), gate(1), ended(kSleepers);
    for (int id = 0; id < kSleepers; ++id) {
      runtime.Spawn([&, id] {
        started.Done();
        gate.Wait();
        for (int i = 0; i < 5; ++i) {
          weft::this_fiber::SleepFor(milliseconds(1 + (id + i) % 5));
        }
        ended.Done();
      });
    }
    started.Wait();
    const auto start = std::chrono::steady_clock::now();
    gate.Done();
    ended.Wait();
    state.SetIterationTime(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count());
  }
  state.SetItemsProcessed(state.iterations() * 5 * kSleepers);
}

// The whole life of tasks that all wait at once, in a new process.
void FirstWaiters(benchmark::State& state) {
  Weft runtime(state.range());
  Time(state, runtime, kSleepers, [&] {
    weft::WaitGroup started(kSleepers);
    Fan(runtime, kSleepers, [&](int) {
      started.Done();
      started.Wait();
    });
  });
}

constexpr auto kOneAndTwo = [](auto* benchmark) {
  benchmark->Arg(1)->Arg(2)->UseRealTime();
};

BENCHMARK(Reschedule<Weft>)->Apply(kOneAndTwo);
BENCHMARK(Reschedule<Boost>)->Apply(kOneAndTwo)->Iterations(5);
BENCHMARK(PingPong<Weft>)->Arg(1)->UseRealTime();
BENCHMARK(PingPong<Boost>)->Arg(1)->UseRealTime()->Iterations(5);
BENCHMARK(SpawnAndJoin<Weft>)->Apply(kOneAndTwo);
BENCHMARK(SpawnAndJoin<Boost>)->Apply(kOneAndTwo)->Iterations(1);
BENCHMARK(Skynet)->Apply(kOneAndTwo);
BENCHMARK(Compute)->Apply(kOneAndTwo);
BENCHMARK(ContendedMutex)->Apply(kOneAndTwo);
BENCHMARK(ManyProducers)->Apply(kOneAndTwo);
BENCHMARK(Sleepers)->Arg(1)->Arg(2)->UseManualTime()->Iterations(1);
BENCHMARK(FirstWaiters)->Apply(kOneAndTwo)->Iterations(1);

}  // namespace
