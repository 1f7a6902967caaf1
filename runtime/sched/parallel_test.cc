#include "weft/parallel.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/sched/testing.h"
#include "weft/channel.h"
#include "weft/fiber.h"
#include "weft/scheduler.h"
#include "weft/stack.h"
#include "weft/sync.h"

namespace weft {
namespace {

using test::Eventually;
using test::OnOneWorker;

struct Setting {
  std::size_t threads;
  bool migratable;
};

class Parallel : public testing::TestWithParam<Setting> {
 protected:
  // From this thread, from a task, and from a fiber inside a task.
  void FromEachCaller(const std::function<void()>& body) {
    body();
    pool_.Spawn(body).Join();
    pool_.Spawn([&] { Fiber(body).Resume(); }).Join();
  }

  // Every `wait_every`th leaf gives up its worker, with forks pending.
  int Fibonacci(int n, int wait_every = 0) {
    if (n < 2) {
      if (wait_every && ++leaves_ % wait_every == 0) this_fiber::Reschedule();
      return n;
    }
    int a = 0, b = 0;
    ParallelInvoke(
        pool_, [&] { a = Fibonacci(n - 1, wait_every); },
        [&] { b = Fibonacci(n - 2, wait_every); });
    return a + b;
  }

  std::atomic<int> leaves_ = 0;
  Scheduler pool_{
      {.threads = GetParam().threads, .migratable = GetParam().migratable}};
};

INSTANTIATE_TEST_SUITE_P(Workers, Parallel,
                         testing::Values(Setting{1, false}, Setting{2, false},
                                         Setting{3, true}, Setting{64, false}));

TEST_P(Parallel, RecursionGivesTheSerialResult) {
  FromEachCaller([&] {
    EXPECT_EQ(Fibonacci(22), 17711);
    EXPECT_EQ(Fibonacci(16, 37), 987);
  });
}

TEST_P(Parallel, NestedLoopsVisitEachIndexOnce) {
  FromEachCaller([&] {
    for (const std::size_t rows : {0, 1, 2, 3, 129, 400}) {
      std::vector<int> visits(rows * rows);
      ParallelFor(pool_, 0, rows, [&](std::size_t row) {
        ParallelFor(pool_, 0, rows, [&](std::size_t column) {
          if (++visits[row * rows + column], (row * rows + column) % 997 == 0) {
            this_fiber::Reschedule();
          }
        });
      });
      EXPECT_EQ(visits, std::vector(rows * rows, 1));
    }
  });
}

TEST_P(Parallel, ReduceKeepsTheOrder) {
  std::string serial;
  for (int i = -1000; i < 1000; ++i) serial += std::to_string(i);
  const auto spell = [](int i) {
    if (i % 61 == 0) this_fiber::Reschedule();
    return std::to_string(i);
  };
  FromEachCaller([&] {
    EXPECT_EQ(
        ParallelReduce(pool_, -1000, 1000, std::string(), spell, std::plus()),
        serial);
    EXPECT_EQ(
        ParallelReduce(pool_, 5, 4, std::string("none"), spell, std::plus()),
        "none");
  });
}

TEST_P(Parallel, EveryBodyCanWaitForAllTheOthers) {
  constexpr int kBodies = 150;
  FromEachCaller([&] {
    WaitGroup all;
    const auto meet = [&](auto...) { all.Done(), all.Wait(); };
    all.Add(4);
    ParallelInvoke(pool_, meet, meet, meet, meet);
    // The first bodies do not wait, so that claims have grown by then.
    all.Add(kBodies);
    ParallelFor(pool_, 0, 10'000 + kBodies, [&](int i) {
      if (i >= 10'000) meet();
    });
  });
}

TEST_P(Parallel, APinnedCallerComesBackOnItsThread) {
  const auto body = [&] {
    const auto worker = this_fiber::WorkerIndex();
    for (int round = 0; round < 20; ++round) {
      EXPECT_EQ(Fibonacci(12, 50), 144);
      if (!GetParam().migratable) {
        EXPECT_EQ(this_fiber::WorkerIndex(), worker);
      }
    }
  };
  pool_.Spawn(body).Join();
  pool_.Lend(body);
}

TEST_P(Parallel, NoBodyBeginsAfterTheLimit) {
  FromEachCaller([&] {
    std::stop_source source;
    std::atomic<std::size_t> begun = 0;
    const auto body = [&](auto...) { return ++begun, source.request_stop(); };
    const WaitLimit limit = source.get_token();
    EXPECT_EQ(ParallelFor(pool_, limit, 0, 1'000'000, body),
              WaitStatus::kCancelled);
    EXPECT_LE(begun.exchange(0), pool_.threads());
    EXPECT_EQ(ParallelInvoke(pool_, limit, body, body), WaitStatus::kCancelled);
    const Reduced<int> late =
        ParallelReduce(pool_, 0 * test::kShort, 0, 9, 0, body, std::plus());
    EXPECT_EQ(late.status, WaitStatus::kTimedOut);
    EXPECT_FALSE(late);
    EXPECT_EQ(begun, 0U);

    EXPECT_EQ(ParallelInvoke(pool_, test::kLong, body, body), WaitStatus::kOk);
    EXPECT_EQ(begun, 2U);
    EXPECT_EQ(ParallelReduce(pool_, test::kLong, 0, 5, 0, std::identity(),
                             std::plus())
                  .value,
              10);
  });
}

#ifdef FE_UPWARD
TEST_P(Parallel, BodiesHaveTheRoundingModeOfTheirCaller) {
  const auto expect = [](int mode) {
    return [mode](auto...) {
      EXPECT_EQ(std::fegetround(), mode);
      this_fiber::Reschedule();
    };
  };
  FromEachCaller([&] {
    std::fesetround(FE_UPWARD);
    ParallelFor(pool_, 0, 8, [&](int) {
      expect(FE_UPWARD)();
      std::fesetround(FE_DOWNWARD);
      ParallelInvoke(pool_, expect(FE_DOWNWARD), expect(FE_DOWNWARD));
      std::fesetround(FE_UPWARD);
    });
    std::fesetround(FE_TONEAREST);
  });
}
#endif

#ifdef __cpp_exceptions
TEST_P(Parallel, AnExceptionArrivesAfterTheBodiesThatBegan) {
  FromEachCaller([&] {
    std::atomic<int> running = 0;
    const auto body = [&](std::int64_t i) {
      ++running;
      if (i % 8 == 0) this_fiber::Reschedule();
      --running;
      if (i % 100 == 99) throw 1;
    };
    // It would never end if the exception did not stop it.
    EXPECT_THROW(
        ParallelFor(pool_, 0, std::numeric_limits<std::ptrdiff_t>::max(), body),
        int);
    EXPECT_EQ(running, 0);
    EXPECT_EQ(Fibonacci(10), 55);
  });
}

TEST(ParallelInvoke, ThrowsTheFirstException) {
  OnOneWorker([](Scheduler& pool) {
    for (const bool left_is_first : {false, true}) {
      Channel<int> turn(0);
      bool has_ended = false;
      const auto early = [&] { throw(turn.Receive(), 1); };
      const auto late = [&] {
        turn.Send(0);
        this_fiber::SleepFor(test::kShort);
        has_ended = true;
        throw 2.0;
      };
      EXPECT_THROW(left_is_first ? ParallelInvoke(pool, early, late)
                                 : ParallelInvoke(pool, late, early),
                   int);
      EXPECT_TRUE(has_ended);
    }
    EXPECT_THROW(
        ParallelInvoke(pool, [] { throw 1; }, [] { ADD_FAILURE(); }), int);
  });
}
#endif

TEST(Parallel, OnOneWorkerBodiesArePlainCallsInOrder) {
  OnOneWorker([](Scheduler& pool) {
    const auto* const task = internal::CurrentWorker()->current;
    std::string order;
    const auto note = [&](char letter) {
      EXPECT_EQ(internal::CurrentWorker()->current, task);
      order += letter;
    };
    ParallelInvoke(
        pool, [&] { note('a'); }, [&] { ParallelFor(pool, 'b', 'e', note); },
        [&, owned = std::make_unique<char>('e')]() mutable { note(*owned); });
    EXPECT_EQ(order, "abcde");
  });
}

TEST(Parallel, BodiesThatNeverForkAgainRunAtOnce) {
  constexpr int kWorkers = 4;
  Scheduler pool({.threads = kWorkers});
  std::atomic<int> arrived = 0;
  const auto meet = [&](auto...) {
    ++arrived;
    EXPECT_TRUE(Eventually([&] { return arrived == kWorkers; }));
  };
  test::AwaitSleepingWorkers(pool);
  ParallelInvoke(pool, meet, meet, meet, meet);
  arrived = 0;
  test::AwaitSleepingWorkers(pool);
  ParallelFor(pool, 0, kWorkers, meet);
}

TEST(Parallel, ABusyWorkerHelpsWithAHigherPriority) {
  Scheduler pool({.threads = 2});
  std::atomic<bool> is_busy = false, helped = false;
  const auto stay_busy = [&](const std::stop_token& stop) {
    for (is_busy = true; !stop.stop_requested();) this_fiber::Reschedule();
  };
  const Task<> busy = pool.Spawn(stay_busy, {.worker = 0});
  test::HoldThreadUntil(is_busy);
  const auto urgent = [&] {
    ParallelInvoke(
        pool, [&] { EXPECT_TRUE(Eventually([&] { return helped.load(); })); },
        [&] { helped = true; });
  };
  pool.Spawn(urgent, {.worker = 1, .priority = Priority::kHigh}).Join();
  busy.RequestStop();
}

TEST(Parallel, TheEndOfATimeSliceMakesNoNewTask) {
  OnOneWorker([](Scheduler& pool) {
    const auto* const task = internal::CurrentWorker()->current;
    int turns = 0, bodies = 0;
    Task<> other = pool.Spawn([&] {
      while (++turns < 5) this_fiber::Reschedule();
    });
    ParallelFor(pool, 0, 3, [&](int) {
      EXPECT_EQ(internal::CurrentWorker()->current, task);
      ++bodies;
      while (turns < bodies) this_fiber::RescheduleIfDue();
    });
    EXPECT_EQ(bodies, 3);
    other.Join();
  });
}

TEST(Parallel, ASeriesOfCallsLetsOtherTasksRun) {
  OnOneWorker([](Scheduler& pool) {
    const auto nothing = [](auto...) {};
    for (const bool loops : {false, true}) {
      const Task<> other = pool.Spawn(nothing);
      const WaitLimit patience = test::kPatience;
      while (!other.done() && patience.Check() == WaitStatus::kOk) {
        loops ? ParallelFor(pool, 0, 8, nothing)
              : ParallelInvoke(pool, nothing, nothing);
      }
      EXPECT_TRUE(other.done());
    }
  });
}

TEST(Parallel, IndicesMaySpanTheirWholeType) {
  Scheduler pool({.threads = 2});
  using Small = std::numeric_limits<std::int8_t>;
  const auto widen = [](auto i) { return static_cast<int>(i); };
  EXPECT_EQ(
      ParallelReduce(pool, Small::min(), Small::max(), 0, widen, std::plus()),
      -128 - 127);
  EXPECT_EQ(ParallelReduce(
                pool, SIZE_MAX - 3, SIZE_MAX, std::size_t{0},
                [](std::size_t i) { return SIZE_MAX - i; }, std::plus()),
            6U);
  ParallelFor(pool, 0U, -1, [](unsigned) { ADD_FAILURE(); });
}

}  // namespace
}  // namespace weft
