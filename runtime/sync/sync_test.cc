#include "weft/sync.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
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
  OnOneWorker([](Scheduler& pool) {
    bool locked = false;
    UntilSetUpInTime([&](Deadline deadline) {
      Mutex mutex;
      mutex.lock();
      Task<> timed = Start(pool, [&] {
        locked = std::unique_lock(mutex, deadline).owns_lock();
      });
      // Both timers fire together. This one runs first, and wakes nobody.
      Task<> unlocker = Start(pool, [&] {
        this_fiber::SleepUntil(deadline - std::chrono::microseconds(2));
        mutex.unlock();
      });
      const bool in_time = std::chrono::steady_clock::now() < deadline - kShort;
      std::this_thread::sleep_until(deadline);
      timed.Join(), unlocker.Join();
      return in_time;
    });
    EXPECT_TRUE(locked);
  });
}

TEST(Mutex, DoesNotStayIdleForAWokenWaiterThatCannotRun) {
  Mutex mutex;
  Scheduler other({.threads = 1});
  OnOneWorker([&](Scheduler& pool) {
    const auto enter = [&] { const std::lock_guard lock(mutex); };
    mutex.lock();
    Task<> ahead = Start(pool, enter);
    Task<> behind = other.Spawn(enter);
    other.Spawn([] {}).Join();
    mutex.unlock();  // Wakes `ahead`, whose worker this task then keeps.
    EXPECT_TRUE(Eventually([&] { return behind.done(); }));
    ahead.Join(), behind.Join();
  });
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

TEST(Mutex, AMigratableTaskTakesItInPlaceOfAWaiterWhoseWorkerIsBusy) {
  Mutex mutex;
  std::atomic<bool> busy = false, entered = false;
  Scheduler first({.threads = 1}), second({.threads = 2});
  mutex.lock();
  first.Spawn([&] { const std::lock_guard lock(mutex); }, {.worker = 0});
  first.Spawn([&] { busy = true, HoldThreadUntil(entered); }, {.worker = 0});
  HoldThreadUntil(busy);
  WaitGroup queued(1);
  const auto enter = [&] {
    // This one starts once the caller waits, or it would take the free lock.
    second.Spawn([&] { queued.Done(); }, {.worker = this_fiber::WorkerIndex()});
    const std::lock_guard lock(mutex);
  };
  Task<> task = second.Spawn(enter, {.migratable = true});
  queued.Wait();
  mutex.unlock();
  EXPECT_TRUE(task.Join(kPatience));
  entered = true;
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

// Unlocking it takes another lock, and so may wait.
struct SlowLock {
  void lock() {}
  void unlock() {
    const std::lock_guard guard(inner);
    EXPECT_FALSE(inner_is_held);
  }
  Mutex inner;
  bool inner_is_held = false;
};

TEST(ConditionVariable, ANotificationDoesNotEndAWaitInsideUnlock) {
  for (const auto notify :
       {&ConditionVariable::NotifyOne, &ConditionVariable::NotifyAll}) {
    OnOneWorker([&](Scheduler& pool) {
      SlowLock lock;
      auto changed = std::make_unique<ConditionVariable>();
      lock.inner.lock();
      lock.inner_is_held = true;
      Task<> waiter = Start(pool, [&] { changed->Wait(lock); });
      (*changed.*notify)();
      changed.reset();
      Reschedule();
      lock.inner_is_held = false;
      lock.inner.unlock();
      EXPECT_TRUE(waiter.Join(kPatience));
    });
  }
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

TEST(ConditionVariable, MayBeDestroyedRightAfterNotifyingAThread) {
  OnOneWorker([](Scheduler&) {
    for (int round = 0; round < 50; ++round) {
      std::mutex mutex;
      std::optional<ConditionVariable> changed(std::in_place);
      std::atomic<bool> waits = false;
      const std::jthread waiter([&] {
        std::unique_lock lock(mutex);
        waits = true;
        changed->Wait(lock);
      });
      while (!waits) std::this_thread::yield();
      const std::lock_guard guard(mutex);
      const NoSuspendScope scope;  // Stops the process at any suspension.
      changed->NotifyOne();
      changed.reset();
    }
  });
}

}  // namespace
}  // namespace weft::test
