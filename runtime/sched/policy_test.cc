// The guarantees of docs/scheduler.md about where and when a task runs, on a
// virtual clock.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <random>
#include <set>
#include <stop_token>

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

}  // namespace
}  // namespace weft::test
