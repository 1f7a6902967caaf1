// The scheduler beside Boost.Fiber. scheduler.go does the same work in Go. Each
// benchmark's argument is the number of threads.

#include "weft/scheduler.h"

#include <benchmark/benchmark.h>

#include <boost/fiber/all.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/sync.h"

namespace {

using std::chrono::milliseconds;

constexpr int kSteps = 100'000;
constexpr int kSleepers = 100'000;

class Weft {
 public:
  using Task = weft::Task<void>;
  using Channel = weft::Channel<int>;

  explicit Weft(benchmark::State& state)
      : pool_({.threads = static_cast<std::size_t>(state.range())}) {}

  // A task's body. The timing stays on the benchmark's thread.
  void Run(auto body) { pool_.Spawn(body).Join(); }

  auto Spawn(auto body) { return pool_.Spawn(body); }
  WEFT_ALWAYS_INLINE static void Join(Task& task) { task.Join(); }
  WEFT_ALWAYS_INLINE static void Reschedule() {
    weft::this_fiber::Reschedule();
  }
  WEFT_ALWAYS_INLINE static void Send(Channel& to, int value) {
    to.Send(value);
  }
  WEFT_ALWAYS_INLINE static int Receive(Channel& from) {
    return *from.Receive();
  }

 private:
  weft::Scheduler pool_;
};

class Boost {
 public:
  using Task = boost::fibers::fiber;
  using Channel = boost::fibers::unbuffered_channel<int>;

  // Boost.Fiber can set up work stealing only once in a process.
  explicit Boost(benchmark::State& state) {
    if (state.range() == 1) return;
    static bool used = false;
    if (std::exchange(used, true)) {
      state.SkipWithError("run this benchmark in a process of its own");
      return;
    }
    const auto join_pool = [] {
      using Stealing = boost::fibers::algo::work_stealing;
      boost::fibers::use_scheduling_algorithm<Stealing>(2);
    };
    helper_ = std::jthread([this, join_pool] {
      join_pool();
      int never;
      end_.pop(never);
    });
    join_pool();
  }
  ~Boost() { end_.close(); }

  static void Run(auto body) { body(); }
  static Task Spawn(auto body) { return Task(body); }
  static void Join(Task& task) { task.join(); }
  static void Reschedule() { boost::this_fiber::yield(); }
  static void Send(Channel& to, int value) { to.push(value); }
  static int Receive(Channel& from) { return from.value_pop(); }

 private:
  Channel end_;
  std::jthread helper_;
};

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
  Runtime runtime(state);
  const int tasks = 2 * state.range();
  Time(state, runtime, tasks * kSteps, [&] {
    Fan(runtime, tasks, [](int) {
      for (int i = 0; i < kSteps; ++i) Runtime::Reschedule();
    });
  });
}

template <typename Runtime>
void PingPong(benchmark::State& state) {
  Runtime runtime(state);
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
  Runtime runtime(state);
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
  Weft runtime(state);
  Time(state, runtime, 1'111'111, [&] {
    if (SumTree(runtime, 0, 1'000'000) != 499'999'500'000) {
      state.SkipWithError("wrong sum");
    }
  });
}

void Compute(benchmark::State& state) {
  Weft runtime(state);
  Time(state, runtime, 1000, [&] {
    Fan(runtime, 1000, [](std::uint64_t value) {
      for (int i = 0; i < 20'000; ++i) value = value * value + 12345;
      benchmark::DoNotOptimize(value);
    });
  });
}

// Every 16th holder reschedules, so that one thread has contention too.
void ContendedMutex(benchmark::State& state) {
  Weft runtime(state);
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
  Weft runtime(state);
  Time(state, runtime, kSteps, [&] {
    weft::Channel<int> channel(128);
    Fan(runtime, 101, [&](int id) {
      for (int i = 0; id == 0 && i < kSteps; ++i) channel.Receive();
      for (int i = 0; id > 0 && i < kSteps / 100; ++i) channel.Send(i);
    });
  });
}

void TakeTurns(benchmark::State& state) {
  Weft runtime(state);
  Time(state, runtime, 2 * kSteps, [&] {
    weft::Mutex mutex;
    weft::ConditionVariable changed;
    int turn = 0;
    Fan(runtime, 2, [&](int side) {
      std::unique_lock lock(mutex);
      for (int i = 0; i < kSteps; ++i) {
        changed.Wait(lock, [&] { return turn == side; });
        turn = 1 - side;
        changed.NotifyOne();
      }
    });
  });
}

void Blocking(benchmark::State& state) {
  Weft runtime(state);
  Time(state, runtime, 1000, [] {
    for (int i = 0; i < 1000; ++i) weft::RunBlocking([] {});
  });
}

// All have started before the clock does, and each sleeps five times.
void Sleepers(benchmark::State& state) {
  Weft runtime(state);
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
  Weft runtime(state);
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
BENCHMARK(PingPong<Weft>)->Apply(kOneAndTwo);
BENCHMARK(PingPong<Boost>)->Apply(kOneAndTwo)->Iterations(5);
BENCHMARK(SpawnAndJoin<Weft>)->Apply(kOneAndTwo);
BENCHMARK(SpawnAndJoin<Boost>)->Apply(kOneAndTwo)->Iterations(1);
BENCHMARK(Skynet)->Apply(kOneAndTwo);
BENCHMARK(Compute)->Apply(kOneAndTwo);
BENCHMARK(ContendedMutex)->Apply(kOneAndTwo);
BENCHMARK(ManyProducers)->Apply(kOneAndTwo);
BENCHMARK(TakeTurns)->Apply(kOneAndTwo);
BENCHMARK(Blocking)->Apply(kOneAndTwo);
BENCHMARK(Sleepers)->Arg(1)->Arg(2)->UseManualTime()->Iterations(1);
BENCHMARK(FirstWaiters)->Apply(kOneAndTwo)->Iterations(1);

}  // namespace
