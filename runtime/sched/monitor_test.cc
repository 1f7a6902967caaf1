#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <system_error>
#include <thread>

#include "runtime/sched/monitor_testing.h"
#include "runtime/sched/testing.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

// A task that keeps its worker until this is destroyed, or `release` is set.
struct Hog {
  Hog(
      Scheduler& pool, const TaskOptions& options,
      const std::function<void()>& first = [] {}) {
    task = pool.Spawn(
        [this, first] {
          first();
          started = true;
          HoldThreadUntil(release);
        },
        options);
    HoldThreadUntil(started);
  }
  ~Hog() {
    release = true;
    task.Join();
  }

  std::atomic<bool> started = false, release = false;
  Task<> task;
};

TEST(Monitor, SeesEachWayOfWaitingForAWorker) {
  StuckReports reports;
  Scheduler pool(reports.Options(1));
  const auto is_reported = [&](const char* name) {
    return Eventually([&] { return reports.Has(name); });
  };
  {
    const Hog hog(pool, {.name = "stuck: outside"});
    pool.Spawn([] {});
    EXPECT_TRUE(is_reported("stuck: outside"));
  }
  {
    const Hog hog(pool, {.name = "stuck: child"}, [&] { pool.Spawn([] {}); });
    EXPECT_TRUE(is_reported("stuck: child"));
  }
  {
    const Hog hog(pool, {.name = "stuck: posted"});
    pool.Spawn([] {}, {.worker = 0});
    EXPECT_TRUE(is_reported("stuck: posted"));
  }
  {
    WaitGroup gate(1);
    const Hog hog(pool, {.name = "stuck: woken"}, [&] {
      Start(pool, [&] { gate.Wait(); });
      gate.Done();
    });
    EXPECT_TRUE(is_reported("stuck: woken"));
  }
  const Hog hog(pool, {.name = "stuck: timer"}, [&] {
    Start(pool, [&] {
      while (!reports.Has("stuck: timer")) this_fiber::SleepFor(1ms);
    });
  });
  EXPECT_TRUE(is_reported("stuck: timer"));
}

TEST(Monitor, ReportsEachWorkerOnceAndOnlyWhileTasksWait) {
  StuckReports reports;
  Scheduler pool(reports.Options(3));
  const Hog alone(pool, {.name = "stuck alone", .worker = 0});
  const Hog first(pool, {.name = "stuck first", .worker = 1});
  pool.Spawn([] {}, {.worker = 1});
  EXPECT_EQ(reports.Await(1).worker, 1U);
  // These reports show that the monitor has looked many more times.
  const std::string long_name = "stuck " + std::string(200, 'x');
  for (std::size_t count = 2; count < 5; ++count) {
    const Hog later(pool, {.name = long_name, .worker = 2});
    pool.Spawn([] {}, {.worker = 2});
    EXPECT_EQ(reports.Await(count).name, long_name);
  }
}

TEST(Monitor, ReportsAllWorkersWhenAllAreStuck) {
  StuckReports reports;
  Scheduler pool(reports.Options(2));
  AwaitSleepingWorkers(pool);
  // Long enough for the monitor to fall asleep too, as a rule.
  std::this_thread::sleep_for(20ms);
  const Hog first(pool, {.name = "stuck", .worker = 0});
  const Hog second(pool, {.name = "stuck", .worker = 1});
  pool.Spawn([] {});
  EXPECT_EQ(reports.Await(2).worker + reports.Await(1).worker, 1U);
}

TEST(Monitor, WatchesALentThread) {
  StuckReports reports;
  Scheduler pool(reports.Options(1));
  std::this_thread::sleep_for(20ms);
  const auto hog = [&] {
    pool.Spawn([] {}, {.worker = Scheduler::kLentWorker});
    EXPECT_EQ(reports.Await().worker, Scheduler::kLentWorker);
  };
  pool.Lend([&] {
    pool.Spawn(hog, {.name = "stuck", .worker = Scheduler::kLentWorker}).Join();
  });
}

// Each task ends at about the moment of its report, and frees its name.
TEST(Monitor, NeverGivesTheNameOfAnotherTask) {
  std::atomic<int> wrong = 0;
  Scheduler pool({.threads = 1,
                  .stuck_limit = 1ms,
                  .on_stuck_worker = [&](const StuckWorker& stuck) {
                    const auto name = stuck.task_name;
                    wrong += !name.empty() &&
                             name != std::string(name[0] - 'A' + 10, name[0]);
                  }});
  Task<> last;
  for (int i = 0; i < 150; ++i) {
    const std::string name(i % 26 + 10, static_cast<char>('A' + i % 26));
    last = pool.Spawn([i] { std::this_thread::sleep_for(1ms + i * 10us); },
                      {.name = name});
  }
  last.Join();
  EXPECT_EQ(wrong, 0);
}

TEST(Monitor, RefusesANegativeLimitAndTakesAnyOther) {
  std::error_code error;
  EXPECT_FALSE(Scheduler::TryCreate({.stuck_limit = -1ms}, error));
  EXPECT_EQ(error, std::errc::invalid_argument);
  for (const auto limit : {0ms, (std::chrono::milliseconds::max)()}) {
    std::atomic<bool> reported = false;
    Scheduler pool({.threads = 1,
                    .stuck_limit = limit,
                    .on_stuck_worker = [&](auto&) { reported = true; }});
    const Hog hog(pool, {}, [&] { pool.Spawn([] {}); });
    std::this_thread::sleep_for(20ms);
    EXPECT_FALSE(reported);
  }
}

}  // namespace
}  // namespace weft::test
