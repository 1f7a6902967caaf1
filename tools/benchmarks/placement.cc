// Workloads in which it matters where a task runs, on two threads. placement.go
// does the same work in Go.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Keeps the processor for `time`. Work that is measured by the clock is the
// same in both languages, whatever their compilers do.
void Work(Clock::duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

// How long each item of a workload took.
class Latencies {
 public:
  explicit Latencies(std::size_t count) { times_.reserve(count); }

  void Add(Clock::duration time) { times_.push_back(time); }

  void Report(benchmark::State& state) {
    std::ranges::sort(times_);
    const auto at = [&](std::size_t percent) {
      return std::chrono::duration<double, std::nano>(
                 times_[times_.size() * percent / 100])
          .count();
    };
    state.counters["p50"] = at(50);
    state.counters["p99"] = at(99);
    state.SetItemsProcessed(static_cast<std::int64_t>(times_.size()));
  }

 private:
  std::vector<Clock::duration> times_;
};

void Converse(benchmark::State& state, weft::Scheduler& pool, int steps,
              const weft::TaskOptions& asker,
              const weft::TaskOptions& answerer) {
  for (auto _ : state) {
    weft::Channel<int> ping, pong;
    auto answers = pool.Spawn(
        [&] {
          for (int i = 0; i < steps; ++i) pong.Send(*ping.Receive());
        },
        answerer);
    auto asks = pool.Spawn(
        [&] {
          for (int i = 0; i < steps; ++i) {
            ping.Send(i);
            if (pong.Receive() != i) state.SkipWithError("wrong answer");
          }
        },
        asker);
    asks.Join();
    answers.Join();
  }
  state.SetItemsProcessed(state.iterations() * 2 * steps);
}

void MigratableConversation(benchmark::State& state) {
  weft::Scheduler pool({.threads = 2});
  Converse(state, pool, 100'000, {.migratable = true}, {.migratable = true});
}

void DefaultConversation(benchmark::State& state) {
  weft::Scheduler pool({.threads = 2});
  Converse(state, pool, 100'000, {}, {});
}

void CrossingConversation(benchmark::State& state) {
  weft::Scheduler pool({.threads = 2});
  Converse(state, pool, 5'000, {.worker = 0}, {.worker = 1});
}

// The least that a message between two processors can take: one thread writes a
// word, and the other spins until it sees that.
void CrossingWord(benchmark::State& state) {
  alignas(64) std::atomic<std::int64_t> ping = 0;
  alignas(64) std::atomic<std::int64_t> pong = 0;
  std::thread echo([&] {
    for (std::int64_t last = 0; last >= 0;) {
      const std::int64_t word = ping.load();
      if (word != last) pong.store(last = word, std::memory_order_release);
    }
  });
  std::int64_t sent = 0;
  for (auto _ : state) {
    ping.store(++sent, std::memory_order_release);
    while (pong.load() != sent) {
    }
  }
  ping = -1;
  echo.join();
  state.SetItemsProcessed(2 * sent);
}

// Three stages of equal work, with room for 16 items between them. An item's
// latency runs from the start of its first stage to the end of its last.
void Pipeline(benchmark::State& state) {
  const std::chrono::microseconds stage(state.range());
  const std::size_t items = 100ms / stage;
  weft::Scheduler pool({.threads = 2, .migratable = true});
  Latencies latencies(items);
  for (auto _ : state) {
    weft::Channel<Clock::time_point> first(16), second(16);
    auto source = pool.Spawn([&] {
      for (std::size_t i = 0; i < items; ++i) {
        const auto start = Clock::now();
        Work(stage);
        first.Send(start);
      }
      first.Close();
    });
    auto middle = pool.Spawn([&] {
      while (const auto start = first.Receive()) {
        Work(stage);
        second.Send(*start);
      }
      second.Close();
    });
    auto sink = pool.Spawn([&] {
      while (const auto start = second.Receive()) {
        Work(stage);
        latencies.Add(Clock::now() - *start);
      }
    });
    for (auto* task : {&source, &middle, &sink}) task->Join();
  }
  latencies.Report(state);
}

// Starts job(0) to job(count - 1), and waits for their counter to reach zero.
void RunJobs(weft::Scheduler& pool, int count, const auto& job) {
  weft::WaitGroup counter(count);
  for (int i = 0; i < count; ++i) {
    pool.Spawn([&, i] {
      job(i);
      counter.Done();
    });
  }
  counter.Wait();
}

// A frame has three phases. In each, 8 systems prepare for 5 microseconds, wait
// for 16 jobs of 0.5 to 2, and finish for 5: 720 microseconds of work in all.
void Frames(benchmark::State& state) {
  constexpr int kFrames = 500;
  weft::Scheduler pool({.threads = 2, .migratable = true});
  Latencies latencies(kFrames);
  const auto system = [&](int) {
    Work(5us);
    RunJobs(pool, 16, [](int job) { Work(500ns * (1 + job % 4)); });
    Work(5us);
  };
  const auto run = [&] {
    for (int frame = 0; frame < kFrames; ++frame) {
      const auto start = Clock::now();
      for (int phase = 0; phase < 3; ++phase) RunJobs(pool, 8, system);
      latencies.Add(Clock::now() - start);
    }
  };
  for (auto _ : state) pool.Spawn(run).Join();
  latencies.Report(state);
}

// Eight clients each sleep for a millisecond, and then ask a handler of their
// own for 5 microseconds of work. Meanwhile one job after another computes for
// 50 ms, each after a short sleep. A request's latency runs from the time at
// which its client should have woken.
void Requests(benchmark::State& state) {
  constexpr int kClients = 8, kRequests = 400;
  weft::Scheduler pool({.threads = 2, .migratable = true});
  Latencies latencies(std::size_t{kClients} * kRequests);
  weft::Mutex mutex;
  const auto client = [&](int) {
    weft::Channel<int> requests, replies;
    auto handler = pool.Spawn([&] {
      while (const std::optional<int> request = requests.Receive()) {
        Work(5us);
        replies.Send(*request);
      }
    });
    for (int i = 0; i < kRequests; ++i) {
      const auto due = Clock::now() + 1ms;
      weft::this_fiber::SleepUntil(due);
      requests.Send(i);
      replies.Receive();
      const auto latency = Clock::now() - due;
      const std::lock_guard lock(mutex);
      latencies.Add(latency);
    }
    requests.Close();
    handler.Join();
  };
  for (auto _ : state) {
    std::atomic<bool> is_over = false;
    auto long_jobs = pool.Spawn([&] {
      for (; !is_over; Work(50ms)) weft::this_fiber::SleepFor(1ms);
    });
    pool.Spawn([&] { RunJobs(pool, kClients, client); }).Join();
    is_over = true;
    long_jobs.Join();
  }
  latencies.Report(state);
}

// With nobody to give way to.
void RescheduleIfDue(benchmark::State& state) {
  weft::Scheduler pool({.threads = 1});
  pool.Spawn([&] {
        for (auto _ : state) weft::this_fiber::RescheduleIfDue();
      })
      .Join();
}

// Two tasks take turns. The argument says whether they are traced.
void TracedSwitch(benchmark::State& state) {
  constexpr int kSteps = 100'000;
  weft::Scheduler pool({.threads = 1});
  if (state.range() && pool.StartTrace()) state.SkipWithError("no memory");
  const auto take_turns = [](int) {
    for (int i = 0; i < kSteps; ++i) weft::this_fiber::Reschedule();
  };
  for (auto _ : state) pool.Spawn([&] { RunJobs(pool, 2, take_turns); }).Join();
  state.SetItemsProcessed(state.iterations() * 2 * kSteps);
}

BENCHMARK(MigratableConversation)->UseRealTime();
BENCHMARK(DefaultConversation)->UseRealTime();
BENCHMARK(CrossingConversation)->UseRealTime();
BENCHMARK(CrossingWord)->UseRealTime();
BENCHMARK(Pipeline)->Arg(1)->Arg(20)->UseRealTime()->Iterations(1);
BENCHMARK(Frames)->UseRealTime()->Iterations(1);
BENCHMARK(Requests)->UseRealTime()->Iterations(1);
BENCHMARK(RescheduleIfDue)->UseRealTime();
BENCHMARK(TracedSwitch)->Arg(0)->Arg(1)->UseRealTime();

}  // namespace
