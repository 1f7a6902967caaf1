// pthread_cancel, and other ways to end the wait of a plain thread.

#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <system_error>

#include "runtime/sched/testing.h"
#include "runtime/sched/testing_io.h"
#include "runtime/sched/testing_linux.h"
#include "runtime/wait/os.h"
#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/fiber.h"
#include "weft/io.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

class CancellationPoint : public testing::Test {
 protected:
  void SetUp() override {
    if (!internal::os::CancellationRunsDestructors()) {
      GTEST_SKIP() << "cancellation stays pending with these libraries";
    }
  }
};

// The destructors of the objects stop the process if a waiter is left in them.
TEST_F(CancellationPoint, EndsEachWaitThatHasOneInPosix) {
  const Pair pair;
  WaitGroup gate(1);
  std::stop_source source;
  Scheduler pool({.threads = 1});
  Task<> task = pool.Spawn([&] { gate.Wait(); });
  const WaitLimit limit = {kLong, source.get_token()};
  const std::function<void()> waits[] = {
      [&] { gate.Wait(); },
      [&] { static_cast<void>(gate.Wait(limit)); },
      [&] { task.Wait(); },
      [&] { task.Join(); },
      [&] { static_cast<void>(task.Join(limit)); },
      [&] { this_fiber::SleepFor(kLong, source.get_token()); },
      [&] { static_cast<void>(WaitReadable(pair.ends[0], limit)); },
      [&] { RunBlocking([&] { gate.Wait(); }); }};
  for (const auto& wait : waits) {
    const BlockedThread thread(wait);
    thread.Cancel();
    EXPECT_TRUE(thread.Join() && !thread.returned()) << &wait - waits;
  }
  source.request_stop();
  gate.Done();
  task.Join();
}

TEST_F(CancellationPoint, AConditionWaitRelocksAndConsumesNoNotification) {
  for (int round = 0; round < 20; ++round) {
    Mutex mutex;
    ConditionVariable changed;
    const auto wait = [&] {
      std::unique_lock lock(mutex);
      const std::unique_ptr<Mutex, void (*)(Mutex*)> check(
          &mutex, [](Mutex* held) { EXPECT_FALSE(held->try_lock()); });
      changed.Wait(lock);
    };
    const BlockedThread first(wait), second(wait);
    first.Cancel();
    changed.NotifyOne();
    first.Join();
    // If the notification came first, the thread has rightly taken it.
    if (first.returned()) changed.NotifyOne();
    ASSERT_TRUE(Eventually([&] { return second.returned(); }));
    second.Join();
  }
}

TEST_F(CancellationPoint, HandlesThatItDestroysStopTheirTasks) {
  Scheduler pool({.threads = 1});
  std::atomic<bool> stopped = false;
  const BlockedThread thread([&] {
    pool.Spawn([&](std::stop_token stop) {
          stopped = !this_fiber::SleepFor(kPatience, stop);
        })
        .Join();
  });
  thread.Cancel();
  thread.Join();
  EXPECT_TRUE(stopped);
}

// Cancels a thread in `wait`, which must go on until `release` ends it.
void ExpectDeferred(const std::function<void()>& wait,
                    const std::function<void()>& release) {
  // The request is pending from the start, so any cancellation point acts on
  // it.
  const BlockedThread thread([&] { pthread_cancel(pthread_self()), wait(); });
  release();
  EXPECT_TRUE(thread.Join());
  EXPECT_TRUE(thread.returned());
}

TEST(Cancellation, StaysPendingInOtherWaits) {
  Mutex mutex;
  mutex.lock();
  ExpectDeferred([&] { const std::lock_guard lock(mutex); },
                 [&] { mutex.unlock(); });
  mutex.lock();
  ExpectDeferred([&] { const std::unique_lock lock(mutex, kLong); },
                 [&] { mutex.unlock(); });

  Channel<int> channel;
  std::optional<int> received;
  ExpectDeferred([&] { received = channel.Receive(); },
                 [&] { channel.Send(1); });
  EXPECT_EQ(received, 1);
  ExpectDeferred([&] { static_cast<void>(channel.Send(2, kLong)); },
                 [&] { EXPECT_EQ(channel.Receive(), 2); });

  WaitGroup gate(1);
  ExpectDeferred([&] { Scheduler().Spawn([&] { gate.Wait(); }); },
                 [&] { gate.Done(); });
  gate.Add();
  ExpectDeferred([&] { Fiber([&] { gate.Wait(); }).Resume(); },
                 [&] { gate.Done(); });
}

TEST(Cancellation, StaysPendingInACallThatWakesAWorker) {
  const Pair pair;
  Scheduler pool({.threads = 1});
  pool.Spawn([&] { EXPECT_FALSE(WaitWritable(pair.ends[0])); }).Join();
  AwaitSleepingWorkers(pool);
  Channel<int> channel;
  ExpectDeferred([&] { pool.Spawn([] {}), channel.Receive(); },
                 [&] { channel.Close(); });
}

TEST(PlainThread, IsWokenByAStopToken) {
  const Pair pair;
  Channel<int> channel;
  std::stop_source source;
  const BlockedThread receiver([&] {
    EXPECT_EQ(channel.Receive(source.get_token()).status,
              WaitStatus::kCancelled);
  });
  const BlockedThread reader([&] {
    EXPECT_EQ(WaitReadable(pair.ends[0], source.get_token()),
              std::errc::operation_canceled);
  });
  source.request_stop();
  receiver.Join(), reader.Join();
}

TEST(PlainThread, TakesAMutexWhoseWokenWaiterCannotRun) {
  Mutex mutex;
  OnOneWorker([&](Scheduler& pool) {
    mutex.lock();
    Task<> ahead = Start(pool, [&] { const std::lock_guard lock(mutex); });
    const BlockedThread thread([&] { const std::lock_guard lock(mutex); });
    mutex.unlock();
    EXPECT_TRUE(Eventually([&] { return thread.returned(); }));
    ahead.Join();
    thread.Join();
  });
}

}  // namespace
}  // namespace weft::test
