// RecursiveMutex, SharedMutex, Semaphore, CallOnce and Promise.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using this_fiber::Reschedule;
using enum WaitStatus;

// Runs step(0), step(1) and so on in two threads and four tasks at once.
void FromThreadsAndTasks(int steps, const std::function<void(int)>& step) {
  const auto run = [&] {
    for (int i = 0; i < steps; ++i) step(i);
  };
  Scheduler pool({.threads = 2});
  for (int i = 0; i < 4; ++i) pool.Spawn(run, {.migratable = i < 2});
  const std::jthread one(run), two(run);
}

WaitLimit SometimesShort(int step) {
  return step % 3 ? WaitLimit() : std::chrono::microseconds(step % 50);
}

TEST(RecursiveMutex, BelongsToTheTaskAndNotToItsThread) {
  AsThreadAndAsTask([](Scheduler& pool) {
    RecursiveMutex mutex;
    const auto other_gets_it = [&] {
      const auto attempt = [&] {
        return std::unique_lock(mutex, kShort).owns_lock();
      };
      return pool.Spawn(attempt).Join();
    };
    mutex.lock();
    EXPECT_TRUE(mutex.try_lock());
    EXPECT_EQ(mutex.Lock(kLong), kOk);
    for (int i = 0; i < 3; ++i) {
      EXPECT_FALSE(other_gets_it());
      mutex.unlock();
    }
    EXPECT_TRUE(other_gets_it());
  });
}

TEST(RecursiveMutex, FollowsATaskThatChangesThreads) {
  RecursiveMutex mutex;
  int count = 0;
  FromThreadsAndTasks(300, [&](int) {
    const std::lock_guard outer(mutex);
    const int before = count;
    Reschedule();
    const std::lock_guard inner(mutex);
    count = before + 1;
  });
  EXPECT_EQ(count, 6 * 300);
}

TEST(SharedMutex, AdmitsInOrderAndReadersTogether) {
  OnOneWorker([](Scheduler& pool) {
    SharedMutex mutex;
    std::string log;
    std::vector<Task<>> tasks;
    mutex.lock_shared();
    for (const char kind : std::string("WrrWr")) {
      tasks.push_back(Start(pool, [&, kind] {
        kind == 'W' ? mutex.lock() : mutex.lock_shared();
        log += kind;
        Reschedule();
        log += '.';
        kind == 'W' ? mutex.unlock() : mutex.unlock_shared();
      }));
    }
    EXPECT_FALSE(mutex.try_lock_shared());
    mutex.unlock_shared();
    for (Task<>& task : tasks) task.Join();
    EXPECT_EQ(log, "W.rr..W.r.");
  });
}

TEST(SharedMutex, AWriterThatGivesUpLetsInTheReadersBehindIt) {
  OnOneWorker([](Scheduler& pool) {
    SharedMutex mutex;
    const std::shared_lock held(mutex);
    auto writer =
        Start(pool, [&](std::stop_token stop) { return mutex.Lock(stop); });
    Task<> reader = Start(pool, [&] { const std::shared_lock lock(mutex); });
    writer.RequestStop();
    EXPECT_EQ(writer.Join(), kCancelled);
    EXPECT_TRUE(reader.Join(kPatience));
    EXPECT_FALSE(mutex.try_lock_for(kShort));
    EXPECT_TRUE(std::shared_lock(mutex, std::try_to_lock).owns_lock());
  });
}

TEST(SharedMutex, KeepsWritersApartFromEveryone) {
  SharedMutex mutex;
  int value = 0;  // Odd only while a writer holds the lock.
  FromThreadsAndTasks(500, [&](int step) {
    if (step % 4 == 0 && mutex.Lock(SometimesShort(step)) == kOk) {
      EXPECT_EQ(value++ % 2, 0);
      Reschedule();
      ++value;
      mutex.unlock();
    } else if (mutex.LockShared(SometimesShort(step)) == kOk) {
      EXPECT_EQ(value % 2, 0);
      mutex.unlock_shared();
    }
  });
  EXPECT_TRUE(std::unique_lock(mutex, std::try_to_lock).owns_lock());
}

TEST(Semaphore, ServesInOrderAndPassesOverThoseWhoGaveUp) {
  OnOneWorker([](Scheduler& pool) {
    Semaphore semaphore(0);
    std::vector<Task<WaitStatus>> tasks;
    for (int i = 0; i < 4; ++i) {
      tasks.push_back(Start(
          pool, [&](std::stop_token stop) { return semaphore.Acquire(stop); }));
    }
    tasks[1].RequestStop();
    semaphore.Release(2);
    EXPECT_FALSE(semaphore.TryAcquire());
    tasks[3].RequestStop();
    for (int i = 0; i < 4; ++i) {
      EXPECT_EQ(tasks[i].Join(), i % 2 ? kCancelled : kOk);
    }
  });
}

TEST(Semaphore, NeitherLosesNorMakesAPermit) {
  Semaphore semaphore(2);
  std::atomic<int> inside = 0;
  FromThreadsAndTasks(500, [&](int step) {
    if (semaphore.Acquire(SometimesShort(step)) != kOk) return;
    EXPECT_LE(++inside, 2);
    Reschedule();
    --inside;
    semaphore.Release();
  });
  EXPECT_TRUE(semaphore.TryAcquire() && semaphore.TryAcquire());
  EXPECT_FALSE(semaphore.TryAcquire());
}

TEST(CallOnce, OthersWaitForAFunctionThatWaits) {
  OnceFlag flag;
  int value = 0;
  FromThreadsAndTasks(2, [&](int) {
    CallOnce(
        flag, [&](int add) { this_fiber::SleepFor(kShort), value += add; }, 5);
    EXPECT_EQ(value, 5);
  });
}

TEST(Promise, TheFirstValueReachesEveryWaiter) {
  Promise<std::unique_ptr<int>> promise;
  EXPECT_EQ(promise.Wait(kShort), kTimedOut);
  std::atomic<int> arrivals = 0, winners = 0;
  FromThreadsAndTasks(1, [&](int) {
    if (++arrivals > 3) winners += promise.SetValue(std::make_unique<int>(8));
    EXPECT_EQ(*promise.Get(), 8);
  });
  EXPECT_EQ(winners, 1);
  EXPECT_TRUE(promise.done());
}

TEST(Promise, MayBeDestroyedAsSoonAsItIsDone) {
  Scheduler pool({.threads = 1});
  for (int i = 0; i < 300; ++i) {
    const auto promise = std::make_unique<Promise<int>>();
    pool.Spawn([target = promise.get(), i] { target->SetValue(i); });
    while (!promise->done()) std::this_thread::yield();
    EXPECT_EQ(promise->Get(), i);
  }
}

TEST(Sync, WhatCouldWaitGivesWayAndATryDoesNot) {
  OnOneWorker([](Scheduler& pool) {
    Mutex mutex;
    RecursiveMutex recursive;
    SharedMutex shared;
    Semaphore semaphore(Semaphore::kMostPermits);
    WaitGroup group;
    OnceFlag flag;
    Promise<> promise;
    Channel<int> closed;
    promise.SetValue(), closed.Close();
    const std::lock_guard held(recursive);
    const std::function<void()> waits[] = {
        [&] { const std::lock_guard lock(mutex); },
        [&] { const std::unique_lock lock(mutex, kLong); },
        [&] { const std::lock_guard lock(recursive); },
        [&] { const std::unique_lock lock(recursive, kLong); },
        [&] { const std::lock_guard lock(shared); },
        [&] { const std::shared_lock lock(shared); },
        [&] { semaphore.Acquire(), semaphore.Release(); },
        [&] { group.Wait(); },
        [&] { CallOnce(flag, [] {}); },
        [&] { promise.Get(); },
        [&] { closed.Send(0); },
        [&] { closed.Receive(); },
        [&] { std::ignore = closed.Receive(kLong); }};
    for (const auto& wait : waits) {
      EXPECT_TRUE(GivesWayInTime(pool, wait)) << &wait - waits;
    }
    EXPECT_TRUE(NeverGivesWay(pool, [&] {
      const std::unique_lock a(mutex, std::try_to_lock);
      const std::unique_lock b(recursive, std::try_to_lock);
      const std::shared_lock c(shared, std::try_to_lock);
      if (semaphore.TryAcquire()) semaphore.Release();
      std::ignore = std::tuple(shared.try_lock(), closed.TrySend(0),
                               closed.TryReceive(), promise.done());
    }));
  });
}

#ifdef __cpp_exceptions
TEST(CallOnce, AfterAnExceptionTheNextCallerRuns) {
  OnOneWorker([](Scheduler& pool) {
    OnceFlag flag;
    Promise<> release;
    int calls = 0;
    Task<> first =
        Start(pool, [&] { CallOnce(flag, [&] { release.Wait(), throw 1; }); });
    const auto count = [&] { CallOnce(flag, [&] { ++calls; }); };
    Task<> second = Start(pool, count), third = Start(pool, count);
    release.SetValue();
    EXPECT_THROW(first.Join(), int);
    second.Join(), third.Join();
    EXPECT_EQ(calls, 1);
  });
}

TEST(Promise, AnExceptionIsTheResultEachTime) {
  struct Unmovable {
    Unmovable() = default;
    Unmovable(const Unmovable&) { throw 1; }
  };
  Promise<Unmovable> promise;
  EXPECT_TRUE(promise.SetValue({}));
  EXPECT_FALSE(promise.SetException(std::make_exception_ptr(2.0)));
  EXPECT_THROW(promise.Get(), int);
  EXPECT_THROW(promise.Get(), int);
}
#endif

}  // namespace
}  // namespace weft::test
