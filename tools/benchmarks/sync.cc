// Select, TaskGroup and the locks. sync.go does the same work in Go.
// Each benchmark's arguments are the number of threads, and whether tasks are
// migratable.

#include "weft/sync.h"

#include <benchmark/benchmark.h>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <stop_token>

#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/select.h"
#include "weft/task_group.h"

namespace {

constexpr int kSteps = 100'000;

// Times `body` as a task that does kSteps things.
void Time(benchmark::State& state, auto body) {
  weft::Scheduler pool({.threads = static_cast<std::size_t>(state.range(0)),
                        .migratable = state.range(1) != 0});
  for (auto _ : state) pool.Spawn([&] { body(pool); }).Join();
  state.SetItemsProcessed(state.iterations() * kSteps);
}

// One task takes from two producers, each of which has a channel.
template <std::size_t kCapacity>
void SelectFromTwo(benchmark::State& state) {
  Time(state, [&](weft::Scheduler& pool) {
    weft::Channel<int> left(kCapacity), right(kCapacity);
    weft::TaskGroup producers(pool);
    for (weft::Channel<int>* channel : {&left, &right}) {
      producers.Spawn([channel] {
        for (int i = 0; i < kSteps / 2; ++i) channel->Send(1);
      });
    }
    int sum = 0;
    const auto add = [&](std::optional<int> value) { sum += *value; };
    for (int i = 0; i < kSteps; ++i) {
      weft::Select(weft::OnReceive(left, add), weft::OnReceive(right, add));
    }
    producers.Wait();
    if (sum != kSteps) state.SkipWithError("wrong sum");
  });
}

// A server selects between requests and an order to quit, and so waits each
// time.
void SelectServer(benchmark::State& state) {
  Time(state, [&](weft::Scheduler& pool) {
    weft::Channel<int> requests, replies, quit;
    weft::Task<> server = pool.Spawn([&] {
      for (bool open = true; open;) {
        weft::Select(weft::OnReceive(requests,
                                     [&](auto value) { replies.Send(*value); }),
                     weft::OnReceive(quit, [&](auto) { open = false; }));
      }
    });
    for (int i = 0; i < kSteps; ++i) {
      requests.Send(i);
      if (replies.Receive() != i) state.SkipWithError("wrong answer");
    }
    quit.Close();
    server.Join();
  });
}

// Groups of tasks that each look at their token.
template <int kTasks>
void Groups(benchmark::State& state) {
  Time(state, [&](weft::Scheduler& pool) {
    std::atomic<bool> stopped = false;
    for (int i = 0; i < kSteps / kTasks; ++i) {
      weft::TaskGroup group(pool);
      for (int j = 0; j < kTasks; ++j) {
        group.Spawn([&](std::stop_token stop) {
          if (stop.stop_requested()) stopped = true;
        });
      }
      group.Wait();
    }
    if (stopped) state.SkipWithError("a task was stopped");
  });
}

// Ten tasks share the steps.
void InTenTasks(weft::Scheduler& pool, auto step) {
  weft::TaskGroup group(pool);
  for (int task = 0; task < 10; ++task) {
    group.Spawn([&] {
      for (int i = 0; i < kSteps / 10; ++i) step(i);
    });
  }
  group.Wait();
}

// Every 64th step writes, and every 16th holder reschedules.
void MostlyReaders(benchmark::State& state) {
  Time(state, [&](weft::Scheduler& pool) {
    weft::SharedMutex mutex;
    int value = 0;
    InTenTasks(pool, [&](int i) {
      if (i % 64 == 1) {
        const std::lock_guard lock(mutex);
        ++value;
      } else {
        const std::shared_lock lock(mutex);
        benchmark::DoNotOptimize(int{value});
        if (i % 16 == 0) weft::this_fiber::Reschedule();
      }
    });
  });
}

void ThreePermits(benchmark::State& state) {
  Time(state, [&](weft::Scheduler& pool) {
    weft::Semaphore semaphore(3);
    InTenTasks(pool, [&](int i) {
      semaphore.Acquire();
      if (i % 16 == 0) weft::this_fiber::Reschedule();
      semaphore.Release();
    });
  });
}

constexpr auto kOneAndTwo = [](auto* benchmark) {
  benchmark->Args({1, 0})->Args({2, 0})->Args({2, 1})->UseRealTime();
};

BENCHMARK(SelectFromTwo<0>)->Apply(kOneAndTwo);
BENCHMARK(SelectFromTwo<128>)->Apply(kOneAndTwo);
BENCHMARK(SelectServer)->Apply(kOneAndTwo);
BENCHMARK(Groups<10>)->Apply(kOneAndTwo);
BENCHMARK(Groups<1000>)->Apply(kOneAndTwo);
BENCHMARK(MostlyReaders)->Apply(kOneAndTwo);
BENCHMARK(ThreePermits)->Apply(kOneAndTwo);

}  // namespace
