#include "weft/task_group.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/fiber_local.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using enum WaitStatus;

void UntilStopped(const std::stop_token& stop) {
  EXPECT_FALSE(this_fiber::SleepFor(kPatience, stop));
}

void Grow(TaskGroup& group, std::atomic<int>& count, int depth) {
  ++count;
  for (int i = 0; depth > 0 && i < 2; ++i) {
    group.Spawn([&, depth] { Grow(group, count, depth - 1); });
  }
}

TEST(TaskGroup, WaitsForWhatItsTasksSpawnAndCanBeUsedAgain) {
  Scheduler pool({.threads = 2});
  TaskGroup group(pool, kLong);
  EXPECT_EQ(group.Wait(), kOk);
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> count = 0;
    Grow(group, count, 5);
    EXPECT_EQ(group.Wait(), kOk);
    EXPECT_EQ(count, 63);
  }
}

// The task that made a group counts its spawns apart from everyone else's.
TEST(TaskGroup, WaitIsNotEndedEarlyByATaskThatEndsDuringASpawn) {
  Scheduler pool({.threads = 2});
  const auto create = [&] {
    TaskGroup group(pool);
    for (int round = 0; round < 2000; ++round) {
      std::atomic<int> count = 0;
      group.Spawn([&] { ++count; }, {.worker = 1});
      for (int i = 0; i < round % 300 && count == 0; ++i) {
      }
      group.Spawn([&] { Grow(group, count, 1); });
      group.Wait();
      ASSERT_EQ(count, 4);
    }
  };
  pool.Spawn(create, {.worker = 0}).Join();
}

TEST(TaskGroup, NothingOfATaskOutlivesIt) {
  AsThreadAndAsTask([](Scheduler& pool) {
    FiberLocal<std::shared_ptr<int>> local;
    const auto value = std::make_shared<int>();
    {
      TaskGroup group(pool);
      group.Spawn([&local, value](std::stop_token&& stop) {
        *local = value;
        UntilStopped(stop);
        this_fiber::SleepFor(kShort);
      });
    }
    EXPECT_EQ(value.use_count(), 1);
  });
}

// A sanitizer sees it if the last task is still using the group's count.
TEST(TaskGroup, MayBeDestroyedJustAsItsLastTaskEnds) {
  Scheduler pool({.threads = 1});
  for (int i = 0; i < 500; ++i) {
    std::atomic<bool> ran = false;
    auto group = std::make_unique<TaskGroup>(pool);
    group->Spawn([&] { ran = true; });
    HoldThreadUntil(ran);
    internal::SpinFor(std::chrono::nanoseconds(4 * i));
    EXPECT_EQ(group->Wait(), kOk);
  }
}

TEST(TaskGroup, ItsLimitStopsItsTasksThoughNobodyWaits) {
  AsThreadAndAsTask([](Scheduler& pool) {
    const auto status_with = [&](const WaitLimit& limit) {
      WaitGroup stopped(1);
      TaskGroup group(pool, limit);
      group.Spawn([&](auto stop) { UntilStopped(stop), stopped.Done(); });
      stopped.Wait();
      return group.Wait();
    };
    EXPECT_EQ(status_with(kShort), kTimedOut);
    EXPECT_EQ(status_with({kLong, StoppedSoon(pool)}), kCancelled);
    for (const WaitLimit& limit : ReachedLimits()) {
      EXPECT_EQ(status_with(limit), limit.Check());
    }
  });
}

TEST(TaskGroup, AWaitingThreadKeepsTheDeadlineOfBusyWorkers) {
  Scheduler pool({.threads = 1});
  TaskGroup group(pool, 10 * kShort);
  group.Spawn([](const std::stop_token& stop) {
    EXPECT_TRUE(Eventually([&] { return stop.stop_requested(); }));
  });
  EXPECT_EQ(group.Wait(), kTimedOut);
}

TEST(TaskGroup, AStopAfterTheLastTaskIsNoInterruption) {
  OnOneWorker([](Scheduler& pool) {
    TaskGroup group(pool);
    WaitGroup ran(1);
    group.Spawn([&] { ran.Done(); }, {.name = "quick"});
    ran.Wait();
    group.RequestStop();
    EXPECT_EQ(group.Wait(), kOk);
    group.Spawn(UntilStopped);
    EXPECT_EQ(group.Wait(), kCancelled);
    EXPECT_TRUE(GivesWayInTime(pool, [&] { group.Wait(); }));
  });
}

TEST(TaskGroup, AllWhoWaitHearOfAStop) {
  OnOneWorker([](Scheduler& pool) {
    TaskGroup group(pool);
    group.Spawn(UntilStopped);
    const auto wait = [&] { return group.Wait(); };
    auto first = Start(pool, wait), second = Start(pool, wait);
    group.RequestStop();
    EXPECT_EQ(first.Join(), kCancelled);
    EXPECT_EQ(second.Join(), kCancelled);
    EXPECT_EQ(group.Wait(), kOk);
  });
}

TEST(TaskGroup, AStopReachesNestedGroups) {
  Scheduler pool({.threads = 2});
  WaitGroup nested(20);
  TaskGroup outer(pool);
  for (int i = 0; i < 20; ++i) {
    outer.Spawn([&](std::stop_token stop) {
      TaskGroup inner(pool, stop);
      inner.Spawn(UntilStopped);
      nested.Done();
      EXPECT_EQ(inner.Wait(), kCancelled);
    });
  }
  // A group that is made later finds the token stopped, and needs no callback.
  nested.Wait();
  outer.RequestStop();
  EXPECT_EQ(outer.Wait(), kCancelled);
}

TEST(TaskGroup, ADeepNestIsStoppedWithoutOverflowingTheStack) {
  Scheduler pool({.threads = 1, .stack_size = 64 << 10});
  std::deque<TaskGroup> groups;
  groups.emplace_back(pool);
  for (int i = 0; i < 5000; ++i) {
    groups.emplace_back(pool, groups.back().stop_token());
  }
  pool.Spawn([&] { groups.front().RequestStop(); }).Join();
  EXPECT_TRUE(groups.back().stop_token().stop_requested());
}

#ifdef __cpp_exceptions
TEST(TaskGroup, WaitRethrowsTheFirstFailureAndTheRestAreReported) {
  std::vector<std::string> reported;
  Scheduler pool(
      {.threads = 1, .on_unjoined_failure = [&](std::string_view name, auto) {
         reported.emplace_back(name);
       }});
  {
    TaskGroup group(pool);
    group.Spawn([](std::stop_token stop) { UntilStopped(stop), throw 2.0; },
                {.name = "second"});
    group.Spawn([] { throw 1; });
    EXPECT_THROW(group.Wait(), int);
    EXPECT_EQ(group.Wait(), kOk);
    group.Spawn([] { throw 3; }, {.name = "not awaited"});
  }
  EXPECT_EQ(reported, (std::vector<std::string>{"second", "not awaited"}));
}

TEST(TaskGroup, OfFailuresAtOnceExactlyOneIsRethrown) {
  std::atomic<int> reported = 0;
  Scheduler pool(
      {.threads = 2, .on_unjoined_failure = [&](auto, auto) { ++reported; }});
  for (int round = 1; round <= 50; ++round) {
    TaskGroup group(pool);
    for (int i = 0; i < 4; ++i) group.Spawn([] { throw 1; });
    EXPECT_THROW(group.Wait(), int);
    EXPECT_EQ(reported, 3 * round);
  }
}
#endif

}  // namespace
}  // namespace weft::test
