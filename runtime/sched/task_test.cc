#include "weft/task.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <exception>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"
#include "weft/inspect.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using std::chrono::steady_clock;
using this_fiber::Reschedule;
using this_fiber::SleepFor;

TEST(Task, JoinGivesAnyKindOfResult) {
  AsThreadAndAsTask([](Scheduler& pool) {
    int target = 0;
    EXPECT_EQ(&pool.Spawn([&]() -> int& { return target; }).Join(), &target);
    auto moved = [owned = std::make_unique<int>(7)]() mutable {
      return std::move(owned);
    };
    EXPECT_EQ(*pool.Spawn(std::move(moved)).Join(), 7);

    struct alignas(256) Wide {
      std::array<char, 1000> bytes;
    };
    const auto misalignment = [wide = Wide()] {
      const volatile auto address = reinterpret_cast<std::uintptr_t>(&wide);
      return address % alignof(Wide);
    };
    EXPECT_EQ(pool.Spawn(misalignment).Join(), 0U);
  });
}

TEST(Task, TimedJoinKeepsTheHandleUntilItSucceeds) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Task<bool> task =
        pool.Spawn([](std::stop_token stop) { return SleepFor(kLong, stop); });
    EXPECT_FALSE(task.JoinFor(kShort));
    EXPECT_FALSE(task.JoinUntil(std::chrono::system_clock::now() + kShort));
    EXPECT_EQ(task.Wait(StoppedSoon(pool)), WaitStatus::kCancelled);
    EXPECT_FALSE(task.done());
    EXPECT_TRUE(task.RequestStop());
    EXPECT_EQ(task.JoinFor(std::chrono::hours::max()), false);
    EXPECT_FALSE(task);
  });
}

// Its destructor waits, and then counts.
struct SlowToDestroy {
  ~SlowToDestroy() {
    if (!count) return;
    SleepFor(kShort);
    ++*count;
  }
  std::atomic<int>* count = nullptr;
};

TEST(Task, CapturesAndLocalsAreGoneBeforeJoinAndMayWait) {
  std::atomic<int> destroyed = 0;
  FiberLocal<SlowToDestroy> local;
  const auto make = [&] {
    auto made = std::make_unique<SlowToDestroy>();
    made->count = &destroyed;
    return made;
  };
  {
    Scheduler pool({.threads = 2});
    auto body = [&, captured = make()] { local->count = &destroyed; };
    pool.Spawn(std::move(body), {.migratable = true}).Join();
    EXPECT_EQ(destroyed, 2);

    WaitGroup detached(1);
    pool.Spawn([&] { return detached.Wait(), make(); }, {.migratable = true});
    detached.Done();
  }
  EXPECT_EQ(destroyed, 3);
}

TEST(Task, StartsWithFreshState) {
  OnOneWorker([](Scheduler& pool) {
    FiberLocal<int> local;
    for (int i = 0; i < 4; ++i) {
      pool.Spawn([&] {
            EXPECT_EQ(std::fegetround(), FE_TONEAREST);
            EXPECT_EQ((*local)++, 0);
            std::fesetround(FE_UPWARD);
            Reschedule();
            EXPECT_EQ(std::fegetround(), FE_UPWARD);
          })
          .Join();
      EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    }
    // One straight after another, which may reuse the running fiber.
    Task<> last;
    for (int i = 0; i < 4; ++i) {
      last = pool.Spawn([&] {
        EXPECT_EQ(std::fegetround(), FE_TONEAREST);
        EXPECT_EQ((*local)++, 0);
        std::fesetround(FE_UPWARD);
      });
    }
    last.Join();
  });
}

TEST(Task, WaitsFromInsideGeneratorsAndFibers) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> channel;
    pool.Spawn([&] {
      Fiber nested([&] {
        for (int i = 1; i <= 3; ++i) channel.Send(i), this_fiber::Suspend();
      });
      while (!nested.done()) nested.Resume();
      channel.Close();
    });
    Generator<int> values([&](auto& yield) {
      while (auto value = channel.Receive()) yield(*value);
    });
    int sum = 0;
    for (int value : values) sum += value;
    EXPECT_EQ(sum, 6);
  });
}

TEST(Task, ShowsWhatItWaitsFor) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> channel;
    Mutex mutex;
    mutex.lock();
    auto reader = pool.Spawn([&] { channel.Receive(); }, {.name = "reader"});
    auto locker =
        pool.Spawn([&] { std::lock_guard lock(mutex); }, {.name = "locker"});
    auto joiner = pool.Spawn([&] { reader.Join(); }, {.name = "joiner"});
    pool.Spawn([] {}).Join();

    std::map<std::string, std::string> waits;
    int fibers = 0;
    ForEachFiber([&](const FiberInfo& info) {
      waits[std::string(info.name)] = info.waiting_for;
      ++fibers;
    });
    const std::map<std::string, std::string> expected = {
        {"", ""},
        {"joiner", "a task"},
        {"locker", "a mutex"},
        {"reader", "a value from a channel"}};
    EXPECT_EQ(waits, expected);
    EXPECT_EQ(fibers, 4);
    channel.Close();
    mutex.unlock();
    locker.Join();
    joiner.Join();
  });
}

TEST(Task, ThatGetsNoStackSaysSo) {
  AsThreadAndAsTask([](Scheduler& pool) {
    const auto captured = std::make_shared<int>();
    Task<> task =
        pool.Spawn([captured] { ADD_FAILURE(); }, {.stack_size = SIZE_MAX});
    task.Wait();
    EXPECT_EQ(task.start_error(), StackError::kTooLarge);
    EXPECT_EQ(captured.use_count(), 1);
#ifdef __cpp_exceptions
    EXPECT_THROW(task.Join(), std::system_error);
#endif
    EXPECT_EQ(pool.Spawn([] { return 1; }).Join(), 1);
  });
}

#ifdef __cpp_exceptions
TEST(Task, JoinRethrows) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Task<int> task = pool.Spawn([]() -> int { throw std::range_error("x"); });
    EXPECT_THROW(task.Join(), std::range_error);
    EXPECT_THROW(RunBlocking([] { throw 1; }), int);
  });
}

TEST(Task, KeepsItsOwnExceptionAcrossWaits) {
  OnOneWorker([](Scheduler& pool) {
    const auto rethrow_later = [](auto value) {
      EXPECT_FALSE(std::current_exception());
      try {
        throw value;
      } catch (...) {
        Reschedule();
        throw;
      }
    };
    Task<> first = pool.Spawn([&] { rethrow_later(1); });
    Task<> second = pool.Spawn([&] { rethrow_later('c'); });
    EXPECT_THROW(first.Join(), int);
    EXPECT_THROW(second.Join(), char);
  });
}

TEST(Task, NoFailureIsLost) {
  std::vector<std::string> reported;
  Task<> outlives;
  {
    Scheduler pool(
        {.threads = 1, .on_unjoined_failure = [&](auto name, auto exception) {
           EXPECT_THROW(std::rethrow_exception(exception), int);
           reported.emplace_back(name);
         }});
    WaitGroup detached(1);
    pool.Spawn([&] { detached.Wait(), throw 1; }, {.name = "detached"});
    detached.Done();
    outlives = pool.Spawn([] { throw 2; }, {.name = "late"});
    outlives.Wait();
  }
  outlives.Detach();
  EXPECT_EQ(reported, (std::vector<std::string>{"detached", "late"}));

  testing::internal::CaptureStderr();
  Scheduler().Spawn([] { throw std::range_error("a\nb"); }, {.name = "n"});
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(
      text.starts_with(R"(weft: task "n" failed, and nobody joined it: "a\)"))
      << text;
}
#endif

TEST(Sleep, LastsItsTimeAndEndsInOrder) {
  AsThreadAndAsTask([](Scheduler&) {
    const auto start = steady_clock::now();
    EXPECT_TRUE(SleepFor(kShort));
    EXPECT_GE(steady_clock::now() - start, kShort);
    const auto end = std::chrono::system_clock::now() + kShort;
    EXPECT_TRUE(this_fiber::SleepUntil(end));
    EXPECT_GE(std::chrono::system_clock::now(), end);
  });
  OnOneWorker([](Scheduler& pool) {
    std::string order;
    UntilSetUpInTime([&](Deadline base) {
      order.clear();
      std::vector<Task<>> tasks;
      for (int digit : {3, 1, 4, 0, 2}) {
        tasks.push_back(Start(pool, [&, digit] {
          this_fiber::SleepUntil(base + digit * kShort);
          order += std::to_string(digit);
        }));
      }
      const bool in_time = steady_clock::now() < base;
      for (Task<>& task : tasks) task.Join();
      return in_time;
    });
    EXPECT_EQ(order, "01234");
  });
}

TEST(Sleep, TakesExtremeTimes) {
  using Seconds = std::chrono::duration<double>;
  using Days = std::chrono::sys_days;
  AsThreadAndAsTask([](Scheduler& pool) {
    EXPECT_TRUE(SleepFor(std::chrono::hours::min()));
    EXPECT_TRUE(SleepFor(Seconds(std::numeric_limits<double>::quiet_NaN())));
    EXPECT_TRUE(this_fiber::SleepUntil(steady_clock::time_point::min()));
    EXPECT_FALSE(SleepFor(std::chrono::hours::max(), StoppedSoon(pool)));
    EXPECT_FALSE(SleepFor(Seconds::max(), StoppedSoon(pool)));
    EXPECT_FALSE(this_fiber::SleepUntil(Days::max(), StoppedSoon(pool)));
    EXPECT_FALSE(this_fiber::SleepUntil(
        steady_clock::time_point::max() - kShort, StoppedSoon(pool)));
  });
}

TEST(RunBlocking, LeavesTheWorkerFree) {
  OnOneWorker([](Scheduler& pool) {
    std::atomic<bool> first = false, second = false;
    Task<> other = pool.Spawn(
        [&] { RunBlocking([&] { second = true, HoldThreadUntil(first); }); });
    const int result = RunBlocking([&] {
      first = true, HoldThreadUntil(second);
      errno = EDOM;
      return 7;
    });
    EXPECT_EQ(errno, EDOM);
    EXPECT_EQ(result, 7);
    other.Join();
  });
}

TEST(RunBlocking, QueuesBeyondItsLimit) {
  Scheduler pool({.threads = 1, .blocking_threads = 2});
  std::atomic<int> begun = 0;
  std::atomic<bool> released = false;
  const auto call = [&] {
    ++begun;
    HoldThreadUntil(released);
    return std::this_thread::get_id();
  };
  std::vector<Task<std::thread::id>> tasks(10);
  for (auto& task : tasks) task = pool.Spawn([&] { return RunBlocking(call); });
  pool.Spawn([] {}).Join();
  EXPECT_TRUE(Eventually([&] { return begun >= 2; }));
  released = true;
  std::set<std::thread::id> threads;
  for (auto& task : tasks) threads.insert(task.Join());
  EXPECT_EQ(threads.size(), 2U);
}

TEST(RunBlocking, ALoopOfCallsNeedsOneThread) {
  OnOneWorker([](Scheduler&) {
    const auto id = [] { return std::this_thread::get_id(); };
    const std::thread::id first = RunBlocking(id);
    for (int i = 0; i < 1000; ++i) {
      // Some calls come just as the thread stops spinning for them.
      internal::SpinFor(std::chrono::nanoseconds(7 * i));
      ASSERT_EQ(RunBlocking(id, kLong).value, first);
    }
  });
}

TEST(RunBlocking, CallsStartInOrderBesideALoop) {
  Scheduler pool({.threads = 1, .blocking_threads = 1});
  int submitted = 0, started = 0;
  const auto loop = [&] {
    for (int i = 0; i < 300; ++i) {
      RunBlocking([&, place = submitted++] { EXPECT_EQ(started++, place); });
    }
  };
  Task<> tasks[] = {pool.Spawn(loop), pool.Spawn(loop), pool.Spawn(loop)};
  for (Task<>& task : tasks) task.Join();
}

}  // namespace
}  // namespace weft::test
