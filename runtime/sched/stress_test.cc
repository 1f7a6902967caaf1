// Races wake-ups against timeouts, closing and cancellation, with more workers
// than processors. For a long run: --gtest_shuffle --gtest_repeat=N, which
// gives each round another seed and prints it.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <stop_token>
#include <thread>
#include <vector>

#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft {
namespace {

constexpr std::size_t kWorkers = 6;

class Dice {
 public:
  explicit Dice(unsigned stream)
      : engine_(Seed() * 7919U + stream * 104'729U + 1) {}

  unsigned Below(unsigned bound) { return (engine_() >> 8) % bound; }
  std::chrono::microseconds Moment() {
    return std::chrono::microseconds(Below(2) ? Below(5) : Below(200));
  }

  void Dawdle() {
    const unsigned choice = Below(8);
    if (choice == 0) this_fiber::SleepFor(Moment());
    if (choice == 1) this_fiber::Reschedule();
  }

  // A timeout, a token that a task is about to stop, both, or no limit.
  WaitLimit Limit(Scheduler& pool) {
    const unsigned choice = Below(12);
    if (choice > 1) return choice < 8 ? WaitLimit(Moment()) : WaitLimit();
    const std::stop_source source;
    pool.Spawn([source = source, delay = Moment()]() mutable {
      this_fiber::SleepFor(delay);
      source.request_stop();
    });
    if (choice == 0) return source.get_token();
    return {Moment(), source.get_token()};
  }

 private:
  static unsigned Seed() {
    return GTEST_FLAG_GET(shuffle)
               ? testing::UnitTest::GetInstance()->random_seed()
               : 0;
  }

  std::minstd_rand engine_;
};

// Runs `count` actors to their end: plain threads, and pinned and migratable
// tasks of two schedulers.
void Crowd(unsigned count,
           const std::function<void(unsigned, Dice&, Scheduler&)>& act) {
  Scheduler large({.threads = kWorkers}), small({.threads = 1});
  std::vector<std::jthread> threads;
  std::vector<Task<>> tasks;
  for (unsigned id = 0; id < count; ++id) {
    const auto body = [&, id] {
      Dice dice(id);
      act(id, dice, dice.Below(2) ? large : small);
    };
    if (id % 5 == 0) {
      threads.emplace_back(body);
    } else {
      tasks.push_back((id % 5 == 1 ? small : large)
                          .Spawn(body, {.migratable = id % 5 > 2}));
    }
  }
  for (Task<>& task : tasks) task.Join();
}

TEST(Stress, EachValueSentIsReceivedOnce) {
  for (const std::size_t capacity : {0, 1, 4}) {
    Channel<std::unique_ptr<unsigned>> channel(capacity);
    std::atomic<std::uint64_t> balance = 0;
    std::atomic<int> receptions = 0;
    Crowd(16, [&](unsigned id, Dice& dice, Scheduler& pool) {
      for (WaitStatus status = {}; status != WaitStatus::kClosed;
           dice.Dawdle()) {
        if (id % 2 == 0) {
          const unsigned number = 1 + dice.Below(1 << 20);
          auto value = std::make_unique<unsigned>(number);
          status = channel.Send(std::move(value), dice.Limit(pool));
          // NOLINTNEXTLINE(bugprone-use-after-move)
          ASSERT_EQ(value == nullptr, status == WaitStatus::kOk);
          if (status == WaitStatus::kOk) balance += number;
          continue;
        }
        Received<std::unique_ptr<unsigned>> got = {WaitStatus::kClosed, {}};
        if (dice.Below(2)) {
          got = channel.Receive(dice.Limit(pool));
        } else if ((got.value = channel.Receive())) {
          got.status = WaitStatus::kOk;
        }
        status = got.status;
        ASSERT_EQ(got.value.has_value(), status == WaitStatus::kOk);
        if (got) balance -= **got.value;
        if (got && ++receptions == 1000) channel.Close();
      }
    });
    EXPECT_EQ(balance, 0U);
    EXPECT_EQ(channel.size(), 0U);
  }
}

TEST(Stress, AMutexHasOneHolder) {
  Mutex mutex;
  int count = 0;
  Crowd(15, [&](unsigned, Dice& dice, Scheduler& pool) {
    for (int i = 0; i < 100; ++i) {
      if (dice.Below(2)) {
        mutex.lock();
      } else {
        while (mutex.Lock(dice.Limit(pool)) != WaitStatus::kOk) dice.Dawdle();
      }
      const int before = count;
      dice.Dawdle();
      count = before + 1;
      mutex.unlock();
    }
  });
  EXPECT_EQ(count, 1500);
}

// A notification that a timed-out waiter swallowed would leave a permit unused,
// and in the end the waiters without a limit asleep.
TEST(Stress, NoNotificationIsLost) {
  Mutex mutex;
  ConditionVariable freed;
  int permits = 2;
  Crowd(15, [&](unsigned id, Dice& dice, Scheduler& pool) {
    const auto available = [&] { return permits > 0; };
    for (int i = 0; i < 100; ++i) {
      std::unique_lock lock(mutex);
      if (id % 2) {
        freed.Wait(lock, available);
      } else if (!available() &&
                 (freed.Wait(lock, dice.Limit(pool)) != WaitStatus::kOk ||
                  !available())) {
        continue;
      }
      --permits;
      lock.unlock();
      dice.Dawdle();
      lock.lock();
      ++permits;
      freed.NotifyOne();
    }
  });
  EXPECT_EQ(permits, 2);
}

TEST(Stress, JoinAndDetachRaceTheEnd) {
  const auto shared = std::make_shared<int>();
  Crowd(10, [&](unsigned, Dice& dice, Scheduler& pool) {
    for (unsigned i = 0; i < 40; ++i) {
      auto task = pool.Spawn(
          [result = shared, i](std::stop_token stop) {
            Dice own(i);
            this_fiber::SleepFor(own.Moment(), stop);
            if (own.Below(8) == 0) RunBlocking([] {});
            return result;
          },
          {.migratable = dice.Below(2) == 0});
      dice.Dawdle();
      if (dice.Below(3) == 0) task.RequestStop();
      if (auto result = task.Join(dice.Limit(pool))) {
        EXPECT_EQ(*result, shared);
      }
    }
  });
  EXPECT_EQ(shared.use_count(), 1);
}

// The waker is still inside its call when the woken side destroys the group,
// and then the scheduler.
TEST(Stress, TheWokenMayDestroyWhatWokeThem) {
  Dice dice(0);
  for (int round = 0; round < 60; ++round) {
    auto group = std::make_unique<WaitGroup>(1);
    std::jthread waker;
    {
      Scheduler pool({.threads = 1 + dice.Below(3)});
      waker = std::jthread([&woken = *group, delay = dice.Moment()] {
        this_fiber::SleepFor(delay);
        woken.Done();
      });
      pool.Spawn([&] { group->Wait(), group.reset(); },
                 {.migratable = dice.Below(2) == 0});
    }
    EXPECT_FALSE(group);
  }
}

// The parent keeps its worker, so a child that nobody is woken for never runs.
TEST(Stress, WorkersThatFallAsleepMissNoWork) {
  Scheduler pool({.threads = 3});
  Dice dice(0);
  int runs = 0;
  for (int round = 0; round < 200; ++round) {
    this_fiber::SleepFor(dice.Moment());
    const auto parent = [&] {
      const auto until = WaitLimit(dice.Moment());
      while (until.Check() == WaitStatus::kOk) {
      }
      const Task<> child = pool.Spawn([&] { ++runs; });
      while (!child.done()) std::this_thread::yield();
    };
    pool.Spawn(parent).Join();
  }
  EXPECT_EQ(runs, 200);
}

}  // namespace
}  // namespace weft
