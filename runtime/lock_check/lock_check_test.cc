#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft {
namespace {

using namespace std::chrono_literals;

void AsTask(const std::function<void()>& body) {
  Scheduler pool({.threads = 1});
  pool.Spawn(body, {.name = "holder"}).Join();
}

template <typename Guard>
void WaitUnder(auto... how) {
  AsTask([&] {
    typename Guard::mutex_type mutex;
    const Guard guard(mutex, how...);
    this_fiber::SleepFor(1us);
  });
}

TEST(LockCheckDeathTest, StopsAWaitUnderEachKindOfMutex) {
  const char* const mutex = "\"holder\" .* held a std::mutex";
  EXPECT_DEATH(WaitUnder<std::unique_lock<std::mutex>>(), mutex);
  EXPECT_DEATH(WaitUnder<std::unique_lock<std::mutex>>(std::try_to_lock),
               mutex);
  EXPECT_DEATH(WaitUnder<std::unique_lock<std::recursive_mutex>>(), mutex);
  const char* const shared = "\"holder\" .* held a std::shared_mutex";
  EXPECT_DEATH(WaitUnder<std::unique_lock<std::shared_mutex>>(), shared);
  EXPECT_DEATH(WaitUnder<std::shared_lock<std::shared_mutex>>(), shared);
#ifdef __GLIBCXX__
  EXPECT_DEATH(WaitUnder<std::unique_lock<std::timed_mutex>>(1s), mutex);
  EXPECT_DEATH(WaitUnder<std::shared_lock<std::shared_timed_mutex>>(1s),
               shared);
#endif
}

TEST(LockCheckDeathTest, StopsAWaitInCallOnce) {
  std::once_flag flag;
  EXPECT_DEATH(AsTask([&] { std::call_once(flag, this_fiber::Reschedule); }),
               "inside std::call_once");
}

TEST(LockCheckDeathTest, StopsAWaitInTheInitializerOfAStatic) {
#ifdef WEFT_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer has its own functions for statics";
#endif
  const auto body = [] {
    [[maybe_unused]] static const bool kSlept = this_fiber::SleepFor(1us);
  };
  EXPECT_DEATH(AsTask(body), "inside the initializer of a static");
}

// In another run it would have to wait, or its time slice would be over.
TEST(LockCheckDeathTest, StopsACallThatHappensNotToWait) {
  std::mutex mutex;
  const auto body = [&] {
    const std::lock_guard lock(mutex);
    {
      const NoSuspendScope scope;
      this_fiber::RescheduleIfDue();
    }
    Scheduler::Current()->Spawn([] {});
    this_fiber::RescheduleIfDue();
    std::_Exit(0);
  };
  EXPECT_DEATH(AsTask(body), "may wait");
}

TEST(LockCheckDeathTest, CountsEachLevelOfARecursiveMutex) {
  const auto body = [] {
    std::recursive_mutex mutex;
    const std::lock_guard outer(mutex);
    mutex.lock();
    mutex.unlock();
    this_fiber::Reschedule();
  };
  EXPECT_DEATH(AsTask(body), "std::recursive_mutex");
}

TEST(LockCheck, AllowsWaitsOnceTheLocksAreGone) {
  std::mutex taken;
  const std::lock_guard by_this_thread(taken);
  AsTask([&] {
    std::shared_mutex shared;
    shared.lock_shared();
    shared.unlock_shared();
    EXPECT_FALSE(taken.try_lock());
    std::once_flag flag;
    std::call_once(flag, [] {});
    [[maybe_unused]] static const int kValue = std::rand();
#ifdef __cpp_exceptions
    const auto fail = []() -> int { throw std::runtime_error("fails"); };
    std::once_flag failing;
    EXPECT_THROW(std::call_once(failing, fail), std::runtime_error);
    EXPECT_THROW([[maybe_unused]] static const int kNever = fail(),
                 std::runtime_error);
#endif
    EXPECT_TRUE(this_fiber::SleepFor(1us));
  });
}

TEST(LockCheck, AllowsCallsThatCannotSuspendUnderTheLock) {
  AsTask([] {
    std::mutex mutex;
    Channel<int> channel(2);
    std::unique_lock lock(mutex);
    EXPECT_EQ(channel.TrySend(1), WaitStatus::kOk);
    {
      const NoSuspendScope scope;
      EXPECT_TRUE(channel.Send(2));
    }
    EXPECT_EQ(ConditionVariable().Wait(lock, 1ms), WaitStatus::kTimedOut);
  });
}

}  // namespace
}  // namespace weft
