// Threads other than the workers: a lent one, and the blocking ones.

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <thread>

#include "runtime/sched/pool.h"
#include "runtime/sched/testing.h"
#include "runtime/sched/worker.h"
#include "weft/blocking.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using std::this_thread::get_id;

constexpr TaskOptions kOnLentThread = {.worker = Scheduler::kLentWorker};

TEST(Lend, RunsOnlyItsOwnTasksOnTheCallingThread) {
  const auto main_thread = get_id();
  Scheduler pool({.threads = 2, .migratable = true});
  const auto frame = [&] {
    EXPECT_NE(get_id(), main_thread);
    const auto draw = [] { return this_fiber::SleepFor(kShort), get_id(); };
    return pool.Spawn(draw, kOnLentThread).Join();
  };
  EXPECT_EQ(pool.Lend([&] { return pool.Spawn(frame).Join(); }), main_thread);
  EXPECT_EQ(Scheduler::Current(), nullptr);
  EXPECT_EQ(pool.Lend(Scheduler::Current), &pool);
  EXPECT_EQ(pool.Spawn(Scheduler::Current).Join(), &pool);
#ifdef __cpp_exceptions
  EXPECT_THROW(pool.Lend([] { throw std::range_error(""); }), std::range_error);
#endif
}

TEST(Lend, ReturnsBesideUnfinishedTasksWhichTheDestructorFinishes) {
  bool over = false;
  std::thread::id last;
  {
    Scheduler pool({.threads = 1});
    pool.Spawn(
        [&] {
          while (!over) this_fiber::Reschedule();
          pool.Spawn([&] {
            this_fiber::SleepFor(kShort);
            pool.Spawn([&] { last = get_id(); }, kOnLentThread);
          });
        },
        kOnLentThread);
    pool.Lend([] { this_fiber::Reschedule(); });
    over = true;
  }
  EXPECT_EQ(last, get_id());
}

TEST(Lend, TasksThatWaitForItInVainAreReported) {
  for (const bool sleeps_first : {false, true}) {
    std::atomic<int> reports = 0;
    std::stop_source over;
    Scheduler pool({.threads = 1,
                    .stuck_limit = 10 * kShort,
                    .on_stuck_worker = [&](const StuckWorker& stuck) {
                      reports += stuck.worker == Scheduler::kLentWorker;
                    }});
    // For longer than the monitor stays awake after a call of Lend.
    const auto sleep = [&] {
      while (this_fiber::SleepFor(10 * kShort, over.get_token())) {
      }
    };
    pool.Spawn(sleep, kOnLentThread);
    if (sleeps_first) pool.Lend([] {});
    EXPECT_TRUE(Eventually([&] { return reports > 0; })) << sleeps_first;
    over.request_stop();
  }
}

// The monitor takes the first timer for the time at which a task needs Lend.
TEST(Lend, ACancelledTimerDoesNotCountAsTheFirst) {
  Scheduler pool({.threads = 1});
  const internal::Worker& lent = internal::Pool::Of(pool).lent_worker();
  // Near enough to share a slot of the timers.
  const auto first = WaitLimit::Clock::now() + kLong, second = first + kShort;
  const auto sleep_until = [&](auto due) {
    return pool.Spawn(
        [due](std::stop_token stop) { this_fiber::SleepUntil(due, stop); },
        kOnLentThread);
  };
  Task<> early = sleep_until(first), late = sleep_until(second);
  pool.Lend([&] { early.RequestStop(), early.Join(); });
  EXPECT_GE(lent.next_timer(), second);
  late.RequestStop();
}

TEST(LendDeathTest, MisuseIsNamed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH_IF_SUPPORTED(
      OnOneWorker([](Scheduler& pool) { pool.Lend([] {}); }),
      "Lend was called inside a task");
  EXPECT_DEATH_IF_SUPPORTED(
      OnOneWorker([](Scheduler&) { Scheduler().Spawn([] {}, kOnLentThread); }),
      "wait for a lent thread");
  const auto lend_two_threads = [] {
    Scheduler pool({.threads = 1});
    pool.Spawn([] { this_fiber::SleepFor(kLong); }, kOnLentThread);
    pool.Lend([] {});
    std::thread([&] { pool.Lend([] {}); }).join();
  };
  EXPECT_DEATH_IF_SUPPORTED(lend_two_threads(), "a second thread was lent");
}

TEST(RunBlocking, ALimitDropsACallThatHasNotStarted) {
  Scheduler pool({.threads = 1, .blocking_threads = 1});
  std::atomic<bool> started = false, release = false;
  auto first = pool.Spawn([&](const std::stop_token& stop) {
    return RunBlocking(
        [&] { return started = true, HoldThreadUntil(release), 7; }, stop);
  });
  HoldThreadUntil(started);
  first.RequestStop();
  pool.Spawn([&] {
        const auto never = [] { ADD_FAILURE(); };
        EXPECT_EQ(RunBlocking(never, kShort), WaitStatus::kTimedOut);
        EXPECT_EQ(RunBlocking(never, StoppedSoon(pool)),
                  WaitStatus::kCancelled);
      })
      .Join();
  EXPECT_FALSE(first.done());
  release = true;
  EXPECT_EQ(first.Join().value, 7);
  EXPECT_EQ(pool.Spawn([] { return RunBlocking([] {}, kLong); }).Join(),
            WaitStatus::kOk);
}

}  // namespace
}  // namespace weft::test
