#include "weft/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/channel.h"
#include "weft/stack.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using this_fiber::Reschedule;
using this_fiber::SleepFor;
using this_fiber::WorkerIndex;

TEST(Scheduler, RefusesBadOptions) {
  std::error_code error;
  for (const Scheduler::Options& options :
       {Scheduler::Options{.threads = 1 << 20},
        {.stack_size = 0},
        {.blocking_threads = 0}}) {
    EXPECT_FALSE(Scheduler::TryCreate(options, error));
    EXPECT_EQ(error, std::errc::invalid_argument);
#ifdef __cpp_exceptions
    EXPECT_THROW(Scheduler{options}, std::system_error);
#endif
  }
  EXPECT_EQ(Scheduler::TryCreate({.threads = 3}, error)->threads(), 3U);
  EXPECT_FALSE(error);
}

TEST(Scheduler, DestructionWaitsForDescendantsAndFreesStacks) {
  const std::size_t stacks = GetStackPoolStatistics().live_stacks;
  std::atomic<int> ended = 0;
  {
    std::function<void(int)> chain;
    Scheduler pool({.threads = 3});
    chain = [&](int left) {
      SleepFor(kShort);
      if (left > 0) pool.Spawn([&, left] { chain(left - 1); }, {.name = "c"});
      ++ended;
    };
    for (int i = 0; i < 5; ++i) pool.Spawn([&] { chain(3); });
  }
  EXPECT_EQ(ended, 20);
  EXPECT_EQ(GetStackPoolStatistics().live_stacks, stacks);
}

TEST(Scheduler, OneMayLiveInsideATaskOfAnother) {
  OnOneWorker([](Scheduler& outer) {
    int result = 0;
    Scheduler({.threads = 2}).Spawn([&] {
      result = outer.Spawn([] { return 5; }).Join();
    });
    EXPECT_EQ(result, 5);
  });
}

TEST(Scheduler, TasksTakeTurnsInOrder) {
  OnOneWorker([](Scheduler& pool) {
    std::string order;
    std::vector<Task<>> tasks;
    for (char letter : {'a', 'b', 'c'}) {
      tasks.push_back(pool.Spawn([&, letter] {
        for (int i = 0; i < 3; ++i) order += letter, Reschedule();
      }));
    }
    for (Task<>& task : tasks) task.Join();
    EXPECT_EQ(order, "abcabcabc");
  });
}

// They take long enough for the worker to look for tasks that it has passed
// over.
TEST(Scheduler, SlowSiblingsStartInOrder) {
  OnOneWorker([](Scheduler& pool) {
    // Some were passed over earlier, but none of them is left.
    pool.Spawn([&] { pool.Spawn([] {}); });
    pool.Spawn([] {}).Join();
    std::string order;
    Task<> last;
    for (char letter : {'a', 'b', 'c', 'd'}) {
      last = pool.Spawn([&, letter] {
        order += letter;
        std::this_thread::sleep_for(6 * kShort);
      });
    }
    last.Join();
    EXPECT_EQ(order, "abcd");
  });
}

TEST(Scheduler, QueuedTasksStartInOrderAndHoldNoStack) {
  const std::size_t stacks = GetStackPoolStatistics().live_stacks;
  std::atomic<bool> queued = false;
  std::vector<int> order;
  {
    Scheduler pool({.threads = 1});
    pool.Spawn([&] { HoldThreadUntil(queued); });
    for (int i = 0; i < 500; ++i) pool.Spawn([&, i] { order.push_back(i); });
    EXPECT_LT(GetStackPoolStatistics().live_stacks, stacks + 10);
    queued = true;
  }
  EXPECT_EQ(order.size(), 500U);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(Scheduler, TreesAreWalkedDepthFirst) {
  OnOneWorker([](Scheduler& pool) {
    int parents = 0, most = 0;
    std::function<void(int)> visit = [&](int depth) {
      if (depth == 0) return;
      most = std::max(most, ++parents);
      WaitGroup children(2);
      for (int i = 0; i < 2; ++i) {
        pool.Spawn([&] { visit(depth - 1), children.Done(); });
      }
      children.Wait();
      --parents;
    };
    visit(10);
    EXPECT_LT(most, 512);  // Breadth first, all 1023 wait at once.
  });
}

TEST(Scheduler, UnstartedTasksAreStolenFromABusyWorker) {
  Scheduler pool({.threads = 4});
  std::atomic<int> arrived = 0;
  std::atomic<bool> all = false;
  const auto meet = [&] {
    if (++arrived == 4) all = true;
    HoldThreadUntil(all);
    return *WorkerIndex();
  };
  const auto parent = [&] {
    Task<std::size_t> tasks[] = {pool.Spawn(meet), pool.Spawn(meet),
                                 pool.Spawn(meet)};
    std::size_t workers = 1U << meet();
    for (auto& task : tasks) workers |= 1U << task.Join();
    return workers;
  };
  EXPECT_EQ(pool.Spawn(parent).Join(), 0b1111U);
}

TEST(Scheduler, OnlyAMigratableTaskLeavesABusyWorker) {
  for (const bool woken_from_outside : {false, true}) {
    Scheduler pool({.threads = 2});
    WaitGroup gate(1);
    std::atomic<bool> busy = false, moved = false;
    const auto wait = [&] {
      gate.Wait();
      moved = true;
      return *WorkerIndex();
    };
    auto pinned = pool.Spawn(wait, {.worker = 0});
    auto migratable = pool.Spawn(wait, {.migratable = true, .worker = 0});
    auto hog = pool.Spawn(
        [&] {
          busy = true;
          if (!woken_from_outside) gate.Done();
          HoldThreadUntil(moved);
        },
        {.worker = 0});
    HoldThreadUntil(busy);
    if (woken_from_outside) gate.Done();
    EXPECT_EQ(migratable.Join(), 1U);
    EXPECT_EQ(pinned.Join(), 0U);
    hog.Join();
  }
}

TEST(Scheduler, LongLivedTasksAreSpreadAsTheyStart) {
  Scheduler pool({.threads = 2});
  WaitGroup gate(1);
  std::vector<Task<std::size_t>> tasks;
  for (int i = 0; i < 40; ++i) {
    WaitGroup started(1);
    tasks.push_back(pool.Spawn(
        [&] { return started.Done(), gate.Wait(), *WorkerIndex(); }));
    started.Wait();
    AwaitSleepingWorkers(pool);
  }
  gate.Done();
  std::size_t on_second = 0;
  for (auto& task : tasks) on_second += task.Join();
  EXPECT_GE(on_second, 10U);
  EXPECT_LE(on_second, 30U);
}

using KeepGoing = std::function<bool()>;

// Each kind of task must get to run beside `hog`, which goes on until all have:
// one that is woken, one with a timer, a younger sibling and one from outside.
void ExpectNoStarvation(
    const std::function<void(Scheduler&, const KeepGoing&)>& hog) {
  int left = 4;
  bool starved = false;
  const WaitLimit patience = kPatience;
  const KeepGoing keep_going = [&] {
    starved |= left > 0 && patience.Check() != WaitStatus::kOk;
    return left > 0 && !starved;
  };
  {
    WaitGroup hogging(1), woken(1);
    Scheduler pool({.threads = 1});
    pool.Spawn([&] { woken.Wait(), --left; });
    pool.Spawn([&] { hogging.Wait(), SleepFor(kShort), --left; });
    pool.Spawn([&] {
      pool.Spawn([&] { hogging.Done(), hog(pool, keep_going); });
      pool.Spawn([&] { --left; });
    });
    hogging.Wait();
    woken.Done();
    pool.Spawn([&] { --left; });
  }
  EXPECT_FALSE(starved);
}

TEST(Fairness, BesideTwoTasksThatWakeEachOther) {
  ExpectNoStarvation([](Scheduler& pool, const KeepGoing& keep_going) {
    Channel<int> channel;
    Task<> partner = Start(pool, [&] {
      while (channel.Receive()) {
      }
    });
    while (keep_going()) channel.Send(0);
    channel.Close();
    partner.Join();
  });
}

TEST(Fairness, BesideLoopsThatRescheduleSleepOrJoin) {
  ExpectNoStarvation([](Scheduler&, const KeepGoing& keep_going) {
    while (keep_going()) Reschedule();
  });
  ExpectNoStarvation([](Scheduler&, const KeepGoing& keep_going) {
    while (keep_going()) SleepFor(0 * kShort);
  });
  ExpectNoStarvation([](Scheduler& pool, const KeepGoing& keep_going) {
    while (keep_going()) pool.Spawn([] {}).Join();
  });
}

TEST(Fairness, BesideALoopOfWaitsThatAreLateFromTheStart) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> channel;
    ConditionVariable changed;
    Mutex mutex;
    std::unique_lock lock(mutex);
    WaitGroup gate(1);
    Task<> task = pool.Spawn([&] { gate.Wait(); });
    for (const WaitLimit& late : ReachedLimits()) {
      const std::function<WaitStatus()> waits[] = {
          [&] { return channel.Send(1, late); },
          [&] { return channel.Receive(late).status; },
          [&] { return changed.Wait(lock, late); },
          [&] { return mutex.Lock(late); },
          [&] { return gate.Wait(late); },
          [&] { return task.Wait(late); }};
      for (const auto& wait : waits) {
        SCOPED_TRACE(&wait - waits);
        const auto fail = [&] { EXPECT_EQ(wait(), late.Check()); };
        EXPECT_TRUE(LetsOthersRun(pool, fail));
        const NoSuspendScope scope;
        EXPECT_FALSE(LetsOthersRun(pool, fail));
      }
    }
    gate.Done();
    task.Join();
  });
}

void Respawn(Scheduler& pool, const KeepGoing& keep_going) {
  if (keep_going()) pool.Spawn([&] { Respawn(pool, keep_going); });
}

TEST(Fairness, BesideATaskThatKeepsSpawningItself) {
  ExpectNoStarvation(Respawn);
}

TEST(Fairness, OutsideTasksKeepPaceWithOneThatKeepsSpawningItself) {
  constexpr int kTasks = 200;
  std::atomic<bool> queued = false;
  int started = 0;
  int respawns = 0;
  std::function<void()> respawn;
  {
    Scheduler pool({.threads = 1});
    respawn = [&] {
      HoldThreadUntil(queued);
      if (started < kTasks && ++respawns < 100 * kTasks) pool.Spawn(respawn);
    };
    pool.Spawn(respawn);
    for (int i = 0; i < kTasks; ++i) pool.Spawn([&] { ++started; });
    queued = true;
  }
  EXPECT_LT(respawns, 20 * kTasks);
}

// Nobody may hand such a waiter anything, since it would have to park for it.
TEST(Fairness, ALateWaitInANoSuspendScopeSurvivesARace) {
  Mutex mutex;
  ConditionVariable changed;
  Channel<int> channel;
  std::atomic<bool> over = false;
  std::thread rival([&] {
    while (!over) {
      const std::lock_guard lock(mutex);
      changed.NotifyAll();
      static_cast<void>(channel.TrySend(1));
    }
  });
  OnOneWorker([&](Scheduler&) {
    const NoSuspendScope scope;
    Mutex own;
    std::unique_lock lock(own);
    for (const WaitLimit& late : ReachedLimits()) {
      for (int i = 0; i < 20'000; ++i) {
        if (mutex.Lock(late) == WaitStatus::kOk) mutex.unlock();
        ASSERT_EQ(changed.Wait(lock, late), late.Check());
        ASSERT_EQ(channel.Receive(late).status, late.Check());
      }
    }
  });
  over = true;
  rival.join();
}

TEST(Fairness, ATimerIsLateByFewTurnsAfterManyQuickOnes) {
  OnOneWorker([](Scheduler& pool) {
    for (int quick = 1000; quick < 1100; quick += 25) {
      std::atomic<bool> woke = false;
      auto spin = pool.Spawn([&] {
        for (int i = 0; i < quick; ++i) this_fiber::Reschedule();
        pool.Spawn([&] { woke = this_fiber::SleepFor(kShort / 2); });
        int slow_turns = 0;
        for (; !woke; ++slow_turns) {
          this_fiber::Reschedule();
          std::this_thread::sleep_for(kShort);
        }
        return slow_turns;
      });
      EXPECT_LT(spin.Join(), 16);
    }
  });
}

}  // namespace
}  // namespace weft::test
