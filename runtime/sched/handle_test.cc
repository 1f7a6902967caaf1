// What happens to a task, and to those who wait for it, when its handle goes.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/channel.h"
#include "weft/fiber.h"
#include "weft/scheduler.h"
#include "weft/sync.h"
#include "weft/task.h"

namespace weft::test {
namespace {

using enum WaitStatus;

TEST(Handle, WaitsEndWithTheTaskThoughItIsDetached) {
  OnOneWorker([](Scheduler& pool) {
    WaitGroup gate(1);
    Task<> job = pool.Spawn([&] { gate.Wait(); });
    Task<> plain = Start(pool, [&] { job.Wait(); });
    auto limited = Start(pool, [&] { return job.Wait(kPatience); });
    job.Detach();
    gate.Done();
    EXPECT_EQ(limited.Join(), kOk);
    EXPECT_TRUE(plain.Join(kPatience));
  });
}

// The watcher is cancelled, but does not run until the task and its handle are
// both gone. The result lives as long as the record does.
TEST(Handle, AWaitThatReachedItsLimitKeepsTheRecord) {
  for (const bool joins : {false, true}) {
    OnOneWorker([&](Scheduler& pool) {
      struct Copied {
        const std::shared_ptr<int> value;
      };
      const auto result = std::make_shared<int>();
      WaitGroup gate(1);
      auto job = Start(pool, [&] { return gate.Wait(), Copied{result}; });

      Scheduler other({.threads = 1});
      std::stop_source source;
      std::atomic<bool> held = false, released = false;
      auto watcher = other.Spawn([&] { return job.Wait(source.get_token()); });
      other.Spawn([&] { held = true, HoldThreadUntil(released); });
      HoldThreadUntil(held);
      source.request_stop();
      gate.Done();
      job.Wait();
      joins ? static_cast<void>(job.Join()) : job.Detach();
      EXPECT_EQ(result.use_count(), 2);
      released = true;
      EXPECT_EQ(watcher.Join(), kCancelled);
      EXPECT_EQ(result.use_count(), 1);
    });
  }
}

TEST(Handle, MayBeJoinedAgainAfterATimedJoinAndStoppedDuringAJoin) {
  OnOneWorker([](Scheduler& pool) {
    auto job = pool.Spawn(
        [](std::stop_token stop) { return this_fiber::SleepFor(kLong, stop); });
    EXPECT_FALSE(job.JoinFor(kShort));
    auto joiner = Start(pool, [&] { return job.Join(); });
    EXPECT_TRUE(job.RequestStop());
    EXPECT_FALSE(joiner.Join());
  });
}

struct CallsWhenDestroyed {
  ~CallsWhenDestroyed() { function(); }
  std::function<void()> function;
};

TEST(Handle, CleanupAfterATaskThatGotNoStackMayWait) {
  OnOneWorker([](Scheduler&) {
    constexpr int kTasks = 5;
    Channel<int> reports;
    const auto report = [&] { EXPECT_EQ(reports.Send(1, kPatience), kOk); };
    Scheduler pool(
        {.threads = 1, .on_unjoined_failure = [&](auto, auto) { report(); }});
    pool.Spawn([&] {
      for (int i = 0; i < kTasks; ++i) {
        pool.Spawn([capture = std::unique_ptr<CallsWhenDestroyed>(
                        new CallsWhenDestroyed{report})] {},
                   {.stack_size = SIZE_MAX, .migratable = true});
      }
      for (int i = 0; i < 2 * kTasks; ++i) {
        ASSERT_TRUE(reports.Receive(kPatience));
      }
    });
  });
}

#ifdef __cpp_exceptions
// Makes tasks that run until they are stopped.
class Sleepers {
 public:
  explicit Sleepers(Scheduler& pool) : pool_(pool) {}
  ~Sleepers() {
    release_.Close();
    running_.Wait();
  }

  Task<> Spawn() {
    running_.Add();
    return pool_.Spawn([this](std::stop_token stop) {
      stopped_ += release_.Receive(stop).status == kCancelled;
      running_.Done();
    });
  }

  // How many were stopped and have ended, once all have been let go.
  int StoppedInTheEnd() {
    release_.Close();
    running_.Wait();
    return stopped_;
  }
  int stopped() const { return stopped_; }

 private:
  Scheduler& pool_;
  Channel<int> release_;
  WaitGroup running_;
  std::atomic<int> stopped_ = 0;
};

TEST(Handle, AnExceptionThatDestroysItStopsAndAwaitsTheTask) {
  const std::function<void(Sleepers&)> ways[] = {
      [](Sleepers& sleepers) {
        const Task<> local = sleepers.Spawn();
        throw 1;
      },
      [](Sleepers& sleepers) { sleepers.Spawn(), throw 1; },
      [](Sleepers& sleepers) {
        std::vector<Task<>> container;
        container.push_back(sleepers.Spawn());
        container.resize(100);
        throw 1;
      },
      [](Sleepers& sleepers) {
        static thread_local Task<> outlives;
        outlives = sleepers.Spawn();
        const CallsWhenDestroyed assigns{[] { outlives = {}; }};
        throw 1;
      },
      [](Sleepers& sleepers) {
        std::optional<Task<>> outer;
        const CallsWhenDestroyed spawns{[&] { outer = sleepers.Spawn(); }};
        throw 1;
      },
      [](Sleepers& sleepers) {
        const CallsWhenDestroyed throws_again{
            [&] { EXPECT_ANY_THROW((sleepers.Spawn(), throw 2)); }};
        throw 1;
      },
      [](Sleepers& sleepers) {
        Fiber([&] { sleepers.Spawn(), this_fiber::Suspend(); }).Resume();
        throw 1;
      }};
  AsThreadAndAsTask([&](Scheduler& pool) {
    for (const auto& way : ways) {
      Sleepers sleepers(pool);
      EXPECT_THROW(way(sleepers), int);
      EXPECT_EQ(sleepers.stopped(), 1) << "way " << &way - ways;
    }
    Sleepers sleepers(pool);
    Task<> captures = pool.Spawn([child = sleepers.Spawn()] { throw 1; });
    EXPECT_THROW(captures.Join(), int);
    EXPECT_EQ(sleepers.stopped(), 1);
  });
}

TEST(Handle, DetachesIfNoExceptionDestroysIt) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Sleepers sleepers(pool);
    sleepers.Spawn();
    try {
      Task<> detached = sleepers.Spawn();
      const CallsWhenDestroyed cleanup{[&] {
        sleepers.Spawn();
        detached.Detach();
      }};
      throw 1;
    } catch (int) {
      sleepers.Spawn();
    }
    EXPECT_EQ(sleepers.StoppedInTheEnd(), 0);
  });
}

TEST(Handle, ATaskThatThrowsWhileItOwnsItsHandleDoesNotWaitForItself) {
  OnOneWorker([](Scheduler& pool) {
    Task<> task;
    WaitGroup ended(1);
    task = pool.Spawn([&] {
      EXPECT_ANY_THROW((Task<>(std::move(task)), throw 1));
      ended.Done();
    });
    EXPECT_EQ(ended.Wait(kPatience), kOk);
  });
}
#endif

}  // namespace
}  // namespace weft::test
