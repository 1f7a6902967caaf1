// exit() gives its status, wherever it is called and whatever is still running.

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "runtime/sched/testing.h"
#include "runtime/sched/testing_linux.h"
#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/fiber.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

void Exit() { std::exit(7); }

void ExpectStatus(void (*body)(), const char* output = "^$") {
  EXPECT_EXIT((alarm(kPatience.count()), body()), testing::ExitedWithCode(7),
              output);
}

TEST(ExitDeathTest, FromAnyThreadOfAStaticScheduler) {
  ExpectStatus([] {
    static Scheduler pool;
    static Task<> task = pool.Spawn([] { this_fiber::SleepFor(kLong); });
    pool.Spawn(Exit).Join();
  });
  ExpectStatus([] {
    static Scheduler pool;
    static Task<> task;
    WaitGroup stored(1);
    task = pool.Spawn([&] { stored.Wait(), RunBlocking(Exit); });
    stored.Done();
    task.Join();
  });
  ExpectStatus([] {
    static Scheduler pool;
    pool.Spawn([] { Fiber(Exit).Resume(); }).Join();
  });
  ExpectStatus([] {
    static Scheduler pool, other;
    pool.Spawn([] { NoSuspendScope(), Exit(); }).Join();
  });
}

TEST(ExitDeathTest, TasksStopBeforeTheStaticsThatTheyUseAreDestroyed) {
  ExpectStatus([] {
    static std::atomic<bool> destroyed = false;
    static std::atomic<pid_t> busy_thread = 0;
    // Runs after the scheduler's destructor, as that of an earlier static
    // would.
    std::atexit([] {
      if (!Eventually([] { return IsBlocked(busy_thread); })) _exit(1);
      destroyed = true;
    });
    static Scheduler pool({.threads = 2});
    const auto busy = [] {
      for (busy_thread = gettid(); !destroyed;) this_fiber::Reschedule();
      _exit(2);
    };
    pool.Spawn(busy, {.worker = 0});
    Eventually([] { return busy_thread != 0; });
    pool.Spawn(Exit, {.worker = 1}).Join();
  });
}

TEST(ExitDeathTest, WhileStaticObjectsHaveWaiters) {
  ExpectStatus([] {
    OnOneWorker([](Scheduler& pool) {
      static Channel<int> channel;
      static Mutex mutex;
      static ConditionVariable changed;
      static WaitGroup group(1);
      Start(pool, [] { channel.Receive(); });
      Start(pool, [] { static_cast<void>(channel.Receive(kLong)); });
      Start(pool, [] { group.Wait(); });
      Start(pool, [] {
        std::unique_lock lock(mutex);
        changed.Wait(lock);
      });
      mutex.lock();
      Start(pool, [] { mutex.lock(); });
      Exit();
    });
  });
}

TEST(ExitDeathTest, AStaticSchedulerFinishesTheTasksThatEnd) {
  ExpectStatus(
      [] {
        static WaitGroup exiting(1);
        static Scheduler pool;
        pool.Spawn([] { exiting.Wait(), std::fputs("ended", stderr); });
        std::atexit([] { exiting.Done(); });
        Exit();
      },
      "^ended");
}

TEST(ExitDeathTest, AStaticSchedulerLeavesTheTasksThatDoNot) {
  ExpectStatus(
      [] {
        static Scheduler pool;
        // It is destroyed first, and used all the while.
        static Channel<std::string> channel(100);
        pool.Spawn([] {
          for (;; this_fiber::SleepFor(kShort)) {
            static_cast<void>(channel.TrySend(std::string(100, 'x')));
          }
        });
        Exit();
      },
      "leaves a Scheduler's tasks unfinished");
}

// Longer than a static scheduler waits for tasks that do not end.
constexpr std::chrono::milliseconds kPastPatience{2600};

TEST(ExitDeathTest, ATaskThatComputesReachesItsNextSwitch) {
  ExpectStatus(
      [] {
        static std::atomic<bool> computed = false;
        std::atexit([] {
          if (!computed) _exit(1);
        });
        static Scheduler pool;
        pool.Spawn([] {
          const auto end = std::chrono::steady_clock::now() + kPastPatience;
          while (std::chrono::steady_clock::now() < end) {
          }
          computed = true;
        });
        Exit();
      },
      "");
}

TEST(ExitDeathTest, ASchedulerMadeDuringExitFinishesEveryTask) {
  ExpectStatus([] {
    std::atexit([] {
      bool saved = false;
      Scheduler().Spawn([&] { saved = this_fiber::SleepFor(kPastPatience); });
      if (!saved) _exit(1);
    });
    Exit();
  });
}

}  // namespace
}  // namespace weft::test
