#include "weft/sync.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "runtime/sched/testing.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

using this_fiber::Reschedule;
using enum WaitStatus;

TEST(Mutex, ATimedWaiterTakesItIfItIsFreeAtTheDeadline) {
  Mutex mutex;
  std::atomic<bool> queued = false;
  std::atomic<bool> finished = false;
  std::atomic<bool> released = false;
  Scheduler pool({.threads = 1});
  pool.Spawn([&] {
    mutex.lock();
    pool.Spawn([&] { const std::lock_guard lock(mutex); });
    this_fiber::Reschedule();
    queued = true;
    std::this_thread::sleep_for(5 * kShort);
    mutex.unlock();  // Wakes the task, which cannot run.
    released = true;
    HoldThreadUntil(finished);
  });
  HoldThreadUntil(queued);
  const auto deadline = std::chrono::steady_clock::now() + 50 * kShort;
  bool free_in_time = false;
  std::thread witness([&] {
    HoldThreadUntil(released);
    free_in_time = std::chrono::steady_clock::now() < deadline;
  });
  const bool locked = mutex.try_lock_until(deadline);
  witness.join();
  EXPECT_TRUE(locked || !free_in_time);
  if (locked) mutex.unlock();
  finished = true;
}

TEST(Mutex, DoesNotStayIdleForAWokenWaiterThatCannotRun) {
  for (const bool as_task : {false, true}) {
    Mutex mutex;
    WaitGroup queued(1);
    std::atomic<bool> entered = false;
    const auto enter = [&] {
      queued.Wait();
      const std::lock_guard lock(mutex);
      entered = true;
    };
    Scheduler pool({.threads = 2});
    const auto hog = [&] {
      mutex.lock();
      pool.Spawn([&] { const std::lock_guard lock(mutex); }, {.worker = 0});
      Reschedule();
      queued.Done();
      std::this_thread::sleep_for(10 * kShort);
      mutex.unlock();  // Wakes the task that is behind this one.
      const WaitLimit give_up = std::chrono::seconds(10);
      while (!entered && give_up.Check() == kOk) std::this_thread::yield();
      EXPECT_TRUE(entered);
    };
    Task<> task = pool.Spawn(hog, {.worker = 0});
    as_task ? pool.Spawn(enter, {.worker = 1}).Join() : enter();
    task.Join();
  }
}

TEST(Mutex, ExcludesTasksAndThreadsAcrossWaits) {
  Mutex mutex;
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard lock(mutex);
      const int before = count;
      Reschedule();
      count = before + 1;
    }
  };
  {
    Scheduler first({.threads = 1}), second({.threads = 2});
    for (int i = 0; i < 3; ++i) first.Spawn(add), second.Spawn(add);
    add();
  }
  EXPECT_EQ(count, 700);
}

TEST(Mutex, LockEndsAtItsLimit) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Mutex mutex;
    mutex.lock();
    EXPECT_FALSE(mutex.try_lock());
    EXPECT_FALSE(mutex.try_lock_for(kShort));
    EXPECT_EQ(mutex.Lock(StoppedSoon(pool)), kCancelled);
    mutex.unlock();
    EXPECT_TRUE(std::unique_lock(mutex, kLong).owns_lock());
  });
}

TEST(Mutex, LockEndsAtItsLimitBehindTheTaskOfAnotherWorker) {
  Mutex mutex;
  Scheduler pool({.threads = 1});
  mutex.lock();
  Task<> ahead = pool.Spawn([&] { const std::lock_guard lock(mutex); });
  pool.Spawn([] {}).Join();
  AsThreadAndAsTask([&](Scheduler& other) {
    const auto deadline = std::chrono::steady_clock::now() + 5 * kShort;
    EXPECT_EQ(mutex.Lock(deadline), kTimedOut);
    EXPECT_GE(std::chrono::steady_clock::now(), deadline);
    EXPECT_EQ(mutex.Lock(StoppedSoon(other)), kCancelled);
  });
  mutex.unlock();
  ahead.Join();
}

TEST(Mutex, AWaiterIsNotOvertakenForEver) {
  OnOneWorker([](Scheduler& pool) {
    Mutex mutex;
    bool entered = false;
    Task<> waiter = pool.Spawn([&] {
      const std::lock_guard lock(mutex);
      entered = true;
    });
    for (int i = 0; i < 20; ++i) {
      const std::lock_guard lock(mutex);
      Reschedule();
    }
    EXPECT_TRUE(entered);
    waiter.Join();
  });
}

TEST(ConditionVariable, WakesOneInOrderOrAll) {
  OnOneWorker([](Scheduler& pool) {
    Mutex mutex;
    ConditionVariable changed;
    std::string woken;
    for (char letter : {'a', 'b', 'c'}) {
      pool.Spawn([&, letter] {
        std::unique_lock lock(mutex);
        changed.Wait(lock);
        woken += letter;
      });
    }
    Reschedule();
    changed.NotifyOne();
    Reschedule();
    EXPECT_EQ(woken, "a");
    changed.NotifyAll();
    Reschedule();
    EXPECT_EQ(woken, "abc");
  });
}

TEST(ConditionVariable, WaitEndsAtItsLimitWithTheLockHeld) {
  AsThreadAndAsTask([](Scheduler& pool) {
    std::mutex mutex;
    ConditionVariable changed;
    bool ready = false;
    const auto is_ready = [&] { return ready; };
    std::unique_lock lock(mutex);
    EXPECT_EQ(changed.Wait(lock, kShort, is_ready), kTimedOut);
    EXPECT_EQ(changed.Wait(lock, {kLong, StoppedSoon(pool)}), kCancelled);
    EXPECT_TRUE(lock.owns_lock());
    const std::jthread setter([&] {
      const std::lock_guard held(mutex);
      ready = true;
      changed.NotifyOne();
    });
    EXPECT_EQ(changed.Wait(lock, kLong, is_ready), kOk);
  });
}

TEST(ConditionVariable, MayBeDestroyedWhileACancelledWaiterLeaves) {
  OnOneWorker([](Scheduler& pool) {
    Mutex mutex;
    auto changed = std::make_unique<ConditionVariable>();
    auto waiter = pool.Spawn([&, &condition = *changed](std::stop_token stop) {
      std::unique_lock lock(mutex);
      return condition.Wait(lock, stop);
    });
    Reschedule();
    waiter.RequestStop();
    changed->NotifyAll();
    changed.reset();
    EXPECT_TRUE(waiter.done());
    EXPECT_EQ(waiter.Join(), kCancelled);
  });
}

TEST(WaitGroup, WaitsForZeroAgainAndAgain) {
  AsThreadAndAsTask([](Scheduler& pool) {
    WaitGroup group;
    group.Wait();
    for (int round = 0, done = 0; round < 2; ++round, done = 0) {
      group.Add(3);
      EXPECT_EQ(group.Wait(kShort), kTimedOut);
      for (int i = 0; i < 3; ++i) pool.Spawn([&] { ++done, group.Done(); });
      group.Wait();
      EXPECT_EQ(done, 3);
    }
  });
}

}  // namespace
}  // namespace weft::test
