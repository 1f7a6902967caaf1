// The guarantees of docs/scheduler.md about trees of tasks and priorities, on a
// virtual clock.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <thread>

#include "runtime/sched/virtual_time.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using this_fiber::Reschedule;
using this_fiber::WorkerIndex;
using Time = VirtualTime::Time;

TEST(ForkJoin, AnEndlessTreeHoldsFewStacksAndStarvesNobody) {
  constexpr int kDepth = 40;
  for (const std::size_t threads : {1, 2}) {
    for (const bool migratable : {false, true}) {
      VirtualTime time;
      time.Run({.threads = threads, .migratable = migratable},
               [&](Scheduler& pool) {
                 const Time end = time.now() + 3s;
                 std::size_t parents = 0, most = 0;
                 std::function<void(int)> visit = [&](int depth) {
                   if (time.now() > end) return;
                   if (depth == 0) return time.Compute(2ms);
                   most = std::max(most, ++parents);
                   const auto child = [&] { visit(depth - 1); };
                   Task<> left = pool.Spawn(child), right = pool.Spawn(child);
                   left.Join(), right.Join();
                   --parents;
                 };
                 Task<> tree = pool.Spawn([&] { visit(kDepth); });
                 auto sibling = pool.Spawn([&] { return time.now(); });
                 tree.Join();
                 EXPECT_LT(sibling.Join(), end - 2900ms);
                 EXPECT_LT(most, 10 * kDepth * threads);
               });
    }
  }
}

TEST(ForkJoin, TreesOfAnyShapeHoldFewStacksAndLetOutsideTasksIn) {
  struct Shape {
    int depth, width;
    bool yields;
  };
  for (const Shape shape :
       {Shape{40, 2, true}, {8, 30, false}, {200, 2, false}}) {
    VirtualTime time;
    time.Run({.threads = 1, .stack_size = 64 << 10}, [&](Scheduler& pool) {
      bool over = false;
      int parents = 0, most = 0;
      std::function<void(int)> visit = [&](int depth) {
        if (over) return;
        if (depth == 0) return time.Compute(500us);
        most = std::max(most, ++parents);
        if (shape.yields) Reschedule();
        WaitGroup children(shape.width);
        for (int i = 0; i < shape.width; ++i) {
          pool.Spawn([&] { visit(depth - 1), children.Done(); });
        }
        children.Wait();
        --parents;
      };
      Task<> tree = pool.Spawn([&] { visit(shape.depth); });
      time.Sleep(5s);
      const Time spawned = time.now();
      Task<Time> outside;
      std::thread([&] {
        outside = pool.Spawn([&] { return time.now(); });
      }).join();
      EXPECT_LT(Milliseconds(outside.Join() - spawned), 10);
      EXPECT_LT(most, 1000 + 10 * shape.depth) << shape.depth;
      over = true;
      tree.Join();
    });
  }
}

// A worker that was handed the leaves would never get to steal a large subtree.
TEST(ForkJoin, AnIdleWorkerTakesLargeSubtrees) {
  VirtualTime time;
  time.Run({.threads = 2}, [&](Scheduler& pool) {
    int tasks = 0, moved = 0;
    std::function<void(int)> visit = [&](int size) {
      if (size < 2) return time.Compute(100ns);
      Task<> child = pool.Spawn([&, size, parent = WorkerIndex()] {
        ++tasks, moved += WorkerIndex() != parent;
        visit(size - 1);
      });
      visit(size - 2);
      child.Join();
    };
    visit(19);
    EXPECT_GT(moved, 0);
    EXPECT_LT(moved, tasks / 100);
  });
}

TEST(ForkJoin, OneWideFamilyStarvesNobody) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    const Time start = time.now();
    Tasks tasks;
    tasks.push_back(pool.Spawn([&] {
      Tasks leaves;
      for (int i = 0; i < 500; ++i) {
        leaves.push_back(pool.Spawn([&] { time.Compute(1ms); }));
      }
      JoinAll(leaves);
    }));
    for (int i = 0; i < 3; ++i) {
      tasks.push_back(
          pool.Spawn([&] { EXPECT_LT(Milliseconds(time.now() - start), 50); }));
    }
    JoinAll(tasks);
  });
}

TEST(ForkJoin, SiblingsThatEachForkForEverAllStart) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    const Time end = time.now() + 5s;
    int started = 0;
    std::function<void(int)> visit = [&](int depth) {
      if (depth == 0) return time.Compute(100us);
      const auto child = [&] { visit(depth - 1); };
      Task<> left = pool.Spawn(child), right = pool.Spawn(child);
      left.Join(), right.Join();
    };
    Tasks tasks;
    for (int i = 0; i < 50; ++i) {
      tasks.push_back(pool.Spawn([&, i] {
        for (++started; started < 50 && time.now() < end;) visit(1 + i % 3);
      }));
    }
    JoinAll(tasks);
    EXPECT_LT(time.now(), end);
  });
}

TEST(Priorities, HigherOnesRunFirst) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    std::string order;
    Tasks tasks;
    for (const auto& [letter, priority] : {std::pair('l', Priority::kLow),
                                           {'n', Priority::kNormal},
                                           {'h', Priority::kHigh}}) {
      tasks.push_back(pool.Spawn(
          [&, letter = letter] {
            order += letter, Reschedule(), order += letter;
          },
          {.priority = priority}));
    }
    JoinAll(tasks);
    EXPECT_EQ(order, "hhnnll");
  });
}

TEST(Priorities, LowerOnesDoNotStarve) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    const Time end = time.now() + 110ms;
    int turns[3] = {};
    Tasks tasks;
    for (int level = 0; level < 3; ++level) {
      tasks.push_back(pool.Spawn(
          [&, level] {
            while (time.now() < end)
              ++turns[level], time.Compute(100us), Reschedule();
          },
          {.priority = static_cast<Priority>(level)}));
    }
    JoinAll(tasks);
    EXPECT_NEAR(turns[0], 10, 2);
    EXPECT_NEAR(turns[1], 10, 2);
  });
}

TEST(Priorities, LongTasksOfALowerOneDoNotTakeOver) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    const Time start = time.now(), end = start + 300ms;
    Tasks tasks;
    for (int i = 0; i < 2; ++i) {
      tasks.push_back(pool.Spawn(
          [&] {
            while (time.now() < end) time.Compute(11ms), Reschedule();
          },
          {.priority = Priority::kLow}));
    }
    tasks.push_back(pool.Spawn([&] {
      time.Sleep(50ms);
      EXPECT_LT(Milliseconds(time.now() - start), 65);
    }));
    int turns = 0;
    while (time.now() < end) ++turns, time.Compute(1ms), Reschedule();
    EXPECT_GT(turns, 100);
    JoinAll(tasks);
  });
}

// Whether or not the job's timer fires just as the task's turn has come.
TEST(Priorities, ATaskThatHasWaitedLongDoesNotEndUpBehindALongJob) {
  for (auto job_delay = 8ms; job_delay < 14ms; ++job_delay) {
    VirtualTime time;
    time.Run({.threads = 2}, [&](Scheduler& pool) {
      const Time start = time.now() + 5ms, other_is_free = start + 15ms;
      const auto job = [&](Time from, Time to) {
        return [&, from, to] {
          this_fiber::SleepUntil(from), time.Compute(to - from);
        };
      };
      WaitGroup gate(1);
      auto low = pool.Spawn(
          [&] { return gate.Wait(), time.now(); },
          {.migratable = true, .worker = 0, .priority = Priority::kLow});
      Tasks jobs;
      jobs.push_back(
          pool.Spawn(job(start - 1ms, other_is_free), {.worker = 1}));
      jobs.push_back(
          pool.Spawn(job(start + job_delay, start + 60ms), {.worker = 0}));
      this_fiber::SleepUntil(start);
      gate.Done();
      while (time.now() < other_is_free) time.Compute(1ms), Reschedule();
      EXPECT_LT(Milliseconds(low.Join() - other_is_free), 1)
          << job_delay.count();
      JoinAll(jobs);
    });
  }
}

TEST(Priorities, AWorkerWithLowWorkTakesHighWorkFromAnother) {
  VirtualTime time;
  time.Run({.threads = 2}, [&](Scheduler& pool) {
    bool over = false;
    Task<> background = pool.Spawn(
        [&] {
          while (!over) time.Compute(100us), Reschedule();
        },
        {.worker = 1, .priority = Priority::kLow});
    time.Sleep(1ms);
    const Time start = time.now();
    Tasks jobs;
    for (int i = 0; i < 100; ++i) {
      jobs.push_back(pool.Spawn([&] { time.Compute(200us); },
                                {.priority = Priority::kHigh}));
    }
    JoinAll(jobs);
    EXPECT_LT(Milliseconds(time.now() - start), 12);
    over = true;
    background.Join();
  });
}

}  // namespace
}  // namespace weft::test
