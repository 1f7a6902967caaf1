// The guarantees of docs/scheduler.md, on a virtual clock.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <random>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "runtime/sched/testing.h"
#include "runtime/sched/virtual_time.h"
#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using this_fiber::Reschedule;
using this_fiber::WorkerIndex;
using Time = VirtualTime::Time;
using Tasks = std::vector<Task<>>;

double Milliseconds(VirtualTime::Duration time) { return time / 1.0ms; }

void JoinAll(Tasks& tasks) {
  for (Task<>& task : tasks) task.Join();
}

TEST(Placement, JobsThatWaitAndThenComputeGetAWorkerEach) {
  for (const std::size_t threads : {2, 3, 5}) {
    for (const auto parent_computes : {0us, 300us}) {
      for (const int bystanders : {0, 20}) {
        VirtualTime time;
        time.Run({.threads = threads}, [&](Scheduler& pool) {
          WaitGroup gate(1), end(1);
          Tasks idle, jobs;
          for (int i = 0; i < bystanders; ++i) {
            idle.push_back(pool.Spawn([&] { end.Wait(); }, {.worker = 1}));
          }
          time.Sleep(5ms);
          std::set<std::size_t> workers;
          for (std::size_t i = 0; i < threads; ++i) {
            jobs.push_back(pool.Spawn(
                [&] { gate.Wait(), workers.insert(*WorkerIndex()); }));
          }
          time.Compute(parent_computes);
          time.Sleep(5ms);
          gate.Done(), JoinAll(jobs), end.Done(), JoinAll(idle);
          EXPECT_EQ(workers.size(), threads)
              << parent_computes.count() << " us, " << bystanders;
        });
      }
    }
  }
}

TEST(Placement, APipelineUsesAWorkerForEachStage) {
  for (const bool migratable : {false, true}) {
    VirtualTime time;
    time.Run({.threads = 3, .migratable = migratable}, [&](Scheduler& pool) {
      const Time start = time.now();
      Channel<int> first, second;
      Tasks stages;
      stages.push_back(pool.Spawn([&] {
        while (second.Receive()) time.Compute(1ms);
      }));
      stages.push_back(pool.Spawn([&] {
        while (first.Receive()) time.Compute(1ms), second.Send(0);
        second.Close();
      }));
      stages.push_back(pool.Spawn([&] {
        for (int i = 0; i < 20; ++i) time.Compute(1ms), first.Send(0);
        first.Close();
      }));
      JoinAll(stages);
      EXPECT_LT(Milliseconds(time.now() - start), 26) << migratable;
    });
  }
}

TEST(Placement, AChildThatIsJoinedAtOnceStaysWithItsParent) {
  VirtualTime time;
  time.Run({.threads = 2}, [&](Scheduler& pool) {
    time.Sleep(1ms);
    EXPECT_EQ(pool.Spawn(WorkerIndex).Join(), WorkerIndex());
  });
}

// Worker 0 begins a job of 50 ms, and 20 ms into it `wait` should return.
void ExpectEscape(const std::function<void(Time due, const std::stop_token&,
                                           Channel<int>&)>& wait,
                  bool other_is_busy) {
  VirtualTime time;
  time.Run({.threads = 2}, [&](Scheduler& pool) {
    const Time due = time.now() + 25ms;
    std::stop_source stop;
    Channel<int> channel(1);
    Time resumed;
    Tasks tasks;
    tasks.push_back(pool.Spawn(
        [&] { wait(due, stop.get_token(), channel), resumed = time.now(); },
        {.migratable = true, .worker = 0}));
    tasks.push_back(pool.Spawn(
        [&] {
          while (other_is_busy && resumed < due)
            time.Compute(50us), Reschedule();
        },
        {.worker = 1}));
    time.Sleep(5ms);
    time.Compute(due - time.now());
    stop.request_stop();
    static_cast<void>(channel.TrySend(0));
    time.Compute(30ms);
    JoinAll(tasks);
    EXPECT_LT(Milliseconds(resumed - due), 1) << other_is_busy;
  });
}

TEST(Migration, ATaskLeavesALongJobBehindWhateverWakesIt) {
  for (const bool busy : {false, true}) {
    ExpectEscape([](Time due, auto&, auto&) { this_fiber::SleepUntil(due); },
                 busy);
    ExpectEscape([](Time, auto& stop,
                    auto&) { this_fiber::SleepUntil(Time::max(), stop); },
                 busy);
    ExpectEscape([](Time, auto&, auto& channel) { channel.Receive(); }, busy);
    ExpectEscape([](Time due, auto&,
                    auto& channel) { EXPECT_TRUE(channel.Receive(due + 1s)); },
                 busy);
  }
}

// Quick tasks make their worker's queues do without a lock.
TEST(Migration, TasksLeaveALongJobThatFollowsManyQuickOnes) {
  VirtualTime time;
  time.Run({.threads = 2, .migratable = true}, [&](Scheduler& pool) {
    Channel<int> ping, pong;
    auto partner = pool.Spawn([&] {
      while (ping.Receive()) pong.Send(0);
      return time.now();
    });
    for (int i = 0; i < 30'000; ++i) ping.Send(0), pong.Receive();
    Time began = time.now();
    ping.Close();
    time.Compute(50ms);
    EXPECT_LT(Milliseconds(partner.Join() - began), 1);

    for (int i = 0; i < 30'000; ++i) pool.Spawn([] {}).Join();
    began = time.now();
    auto child = pool.Spawn([&] { return time.now(); });
    time.Compute(50ms);
    EXPECT_LT(Milliseconds(child.Join() - began), 1);
  });
}

// No other worker is awake when the long job begins.
TEST(Migration, ATimerIsServedBehindAJobThatATimerBegan) {
  VirtualTime time;
  time.Run({.threads = 2}, [&](Scheduler& pool) {
    const Time due = time.now() + 60ms;
    auto sleeper =
        pool.Spawn([&] { return this_fiber::SleepUntil(due), time.now(); },
                   {.migratable = true, .worker = 0});
    time.Sleep(50ms);
    time.Compute(50ms);
    EXPECT_LT(Milliseconds(sleeper.Join() - due), 1);
  });
}

TEST(Idleness, MakesNoWakeUps) {
  VirtualTime time;
  time.Run({.threads = 3, .migratable = true}, [&](Scheduler& pool) {
    pool.Spawn([&] { time.Compute(5ms); }).Join();
    const Time start = time.now();
    time.Sleep(10s);
    EXPECT_EQ(std::ranges::count_if(time.wake_ups(),
                                    [&](Time woke) {
                                      return woke > start + 5ms &&
                                             woke < start + 10s;
                                    }),
              0);
  });
}

TEST(Timers, FireInOrderAndOnTimeUnlessCancelled) {
  VirtualTime time;
  time.Run({.threads = 1, .stack_size = 64 << 10}, [&](Scheduler& pool) {
    std::mt19937_64 random(17);  // NOLINT(cert-msc51-cpp)
    std::stop_source stop;
    const Time start = time.now() + 1s;
    Time last = start;
    Tasks tasks;
    for (int i = 0; i < 300; ++i) {
      const Time due = start + 50us * (random() >> (26 + random() % 38));
      const std::stop_token token =
          i % 3 ? std::stop_token() : stop.get_token();
      tasks.push_back(pool.Spawn([&, due, token] {
        if (!this_fiber::SleepUntil(due, token)) return;
        EXPECT_GE(time.now(), due);
        EXPECT_LT(Milliseconds(time.now() - due), 0.1);
        EXPECT_GE(due, std::exchange(last, due));
      }));
    }
    time.Sleep(2s + 25us);
    stop.request_stop();
    JoinAll(tasks);
  });
}

TEST(Timers, GoAheadOfTasksThatAreMerelyReady) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    bool over = false;
    Tasks tasks;
    for (int i = 0; i < 100; ++i) {
      tasks.push_back(pool.Spawn([&] {
        while (!over) time.Compute(1ms), Reschedule();
      }));
    }
    const Time due = time.now() + 150ms;
    this_fiber::SleepUntil(due);
    EXPECT_LT(Milliseconds(time.now() - due), 8);
    over = true;
    JoinAll(tasks);
  });
}

TEST(GivingWay, ATaskWhoseOperationsAreAllReadyDoesSo) {
  VirtualTime time;
  time.Run({.threads = 1}, [&](Scheduler& pool) {
    Channel<int> channel(1);
    const Task<> ended = Start(pool, [] {});
    const std::function<void()> steps[] = {
        this_fiber::RescheduleIfDue, [&] { ended.Wait(); },
        [&] { channel.Send(0), channel.Receive(); }};
    for (const auto& step : steps) {
      const auto slowly = [&] { time.Compute(1us), step(); };
      EXPECT_TRUE(LetsOthersRun(pool, slowly));
      const NoSuspendScope scope;
      EXPECT_FALSE(LetsOthersRun(pool, slowly));
    }
    EXPECT_FALSE(LetsOthersRun(pool, [&] {
      time.Compute(1ms);
      EXPECT_EQ(channel.TrySend(0), WaitStatus::kOk);
      EXPECT_TRUE(channel.TryReceive());
    }));
  });
}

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
