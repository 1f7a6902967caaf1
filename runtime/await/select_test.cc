#include "weft/select.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using enum WaitStatus;

constexpr auto kNot = [](auto&&...) { ADD_FAILURE() << "a wrong arm ran"; };
constexpr auto kIgnore = [](auto&&...) {};

auto Into(int& place) {
  return [&place](std::optional<int> value) { place = value.value_or(-1); };
}

TEST(Select, EachKindOfArmEndsAWait) {
  AsThreadAndAsTask([](Scheduler& pool) {
    for (int expected = 0; expected < 5; ++expected) {
      Channel<int> in, out;
      Promise<> promise, release;
      WaitGroup group(1);
      Task<> task = pool.Spawn([&] { release.Wait(); });
      const std::array<std::function<void()>, 5> causes = {
          [&] { in.Send(0); }, [&] { EXPECT_EQ(out.Receive(), 7); },
          [&] { release.SetValue(); }, [&] { promise.SetValue(); },
          [&] { group.Done(); }};
      Task<> cause = pool.Spawn(causes[expected]);
      std::vector<int> ran;
      const auto arm = [&](int number) {
        return [&ran, number](auto&&...) { ran.push_back(number); };
      };
      EXPECT_EQ(Select(OnReceive(in, arm(0)), OnSend(out, 7, arm(1)),
                       OnDone(task, arm(2)), OnDone(promise, arm(3)),
                       OnDone(group, arm(4)), OnTimeout(kLong, arm(5))),
                kOk);
      EXPECT_EQ(ran, std::vector{expected});
      release.SetValue();
      task.Join(), cause.Join();
    }
  });
}

TEST(Select, ALimitRunsNoArmAndMovesNothing) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Channel<std::unique_ptr<int>> in, out;
    auto value = std::make_unique<int>();
    const auto select = [&](const WaitLimit& limit) {
      return Select(limit, OnReceive(in, kNot),
                    OnSend(out, std::move(value), kNot),
                    OnTimeout(kLong, kNot));
    };
    EXPECT_EQ(select(kShort), kTimedOut);
    EXPECT_EQ(select(StoppedSoon(pool)), kCancelled);
    for (const WaitLimit& limit : ReachedLimits()) {
      EXPECT_EQ(select(limit), limit.Check());
    }
    EXPECT_EQ(TrySelect(OnReceive(in, kNot)), kTimedOut);
    EXPECT_TRUE(value);
    EXPECT_EQ(out.TryReceive().status, kTimedOut);
  });
}

TEST(Select, TheEarliestTimerHappens) {
  AsThreadAndAsTask([](Scheduler&) {
    Channel<int> silent;
    const auto time = WaitLimit::Clock::now() + kShort;
    EXPECT_EQ(Select(kLong, OnReceive(silent, kNot), OnTimeout(kLong, kNot),
                     OnTimeout(time, kIgnore)),
              kOk);
    EXPECT_GE(WaitLimit::Clock::now(), time);
  });
}

TEST(Select, AClosedChannelIsReady) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Channel<int> in, out;
    int got = 0;
    Task<> closer = pool.Spawn([&] { in.Close(); });
    EXPECT_EQ(Select(OnReceive(in, Into(got)), OnSend(out, 1, kNot)), kOk);
    EXPECT_EQ(got, -1);
    closer.Join();
    closer = pool.Spawn([&] { out.Close(); });
    bool sent = true;
    Select(OnlyIf(false, OnReceive(in, kNot)),
           OnSend(out, got, [&](bool result) { sent = result; }));
    EXPECT_FALSE(sent);
    EXPECT_EQ(Select(OnlyIf(false, OnReceive(in, kNot))), kClosed);
    closer.Join();
  });
}

TEST(Select, ReadyArmsAreEquallyLikely) {
  AsThreadAndAsTask([](Scheduler&) {
    Channel<int> closed, silent;
    closed.Close();
    WaitGroup zero;
    std::array<int, 3> counts = {};
    for (int i = 0; i < 6000; ++i) {
      Select(OnReceive(silent, kNot), OnReceive(silent, kNot),
             OnReceive(closed, [&](auto) { ++counts[0]; }),
             OnDone(zero, [&] { ++counts[1]; }),
             OnSend(closed, 0, [&](bool) { ++counts[2]; }));
    }
    // Eight standard deviations.
    for (const int count : counts) EXPECT_NEAR(count, 2000, 300);
  });
}

TEST(Select, DoesNotMeetItselfOnOneChannel) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> channel;
    EXPECT_EQ(
        Select(kShort, OnSend(channel, 1, kNot), OnReceive(channel, kNot)),
        kTimedOut);
    int runs = 0;
    const auto count = [&](auto) { ++runs; };
    Task<> twice = Start(pool, [&] {
      Select(OnReceive(channel, count), OnReceive(channel, count));
    });
    EXPECT_EQ(channel.TrySend(1), kOk);
    EXPECT_EQ(channel.TrySend(2), kTimedOut);
    twice.Join();
    EXPECT_EQ(runs, 1);
  });
}

TEST(Select, AChannelOutlastsTheArmThatLostOnIt) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> winner;
    auto loser = std::make_unique<Channel<int>>();
    bool left = false;
    Task<> task = Start(pool, [&] {
      Select(OnReceive(winner, [&](auto) { left = true; }),
             OnReceive(*loser, kNot));
    });
    winner.Send(1);
    loser.reset();
    EXPECT_TRUE(left);
    task.Join();
  });
}

TEST(Select, GivesWayWhenAlwaysReadyButNeverInATry) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> closed;
    closed.Close();
    const auto select = [&] { Select(OnReceive(closed, kIgnore)); };
    EXPECT_TRUE(GivesWayInTime(pool, select));
    EXPECT_TRUE(
        NeverGivesWay(pool, [&] { TrySelect(OnReceive(closed, kIgnore)); }));
  });
}

// Threads and tasks all offer and ask on the same two channels, in opposite
// orders and with limits that race against their peers.
TEST(Select, EveryValueThatIsSentIsReceivedOnce) {
  for (const std::size_t capacity : {0, 1}) {
    Channel<int> first(capacity), second(capacity);
    std::atomic<long> balance = 0, sends = 0;
    const auto take = [&](std::optional<int> value) { balance -= *value; };
    const auto trade = [&](int id) {
      Channel<int>&a = id % 2 ? first : second, &b = id % 2 ? second : first;
      for (int value = id; sends < 3000; value += 8) {
        int ran = 0;
        const auto sent = [&](bool) { balance += value, ++sends, ++ran; };
        const auto received = [&](auto got) { take(got), ++ran; };
        const WaitStatus status =
            Select(std::chrono::microseconds(value % 97),
                   OnSend(a, value, sent), OnReceive(b, received),
                   OnSend(b, value, sent), OnReceive(a, received));
        ASSERT_EQ(ran, status == kOk ? 1 : 0);
      }
    };
    {
      Scheduler pool({.threads = 2});
      for (int id = 0; id < 4; ++id) {
        pool.Spawn([&, id] { trade(id); }, {.migratable = id < 2});
      }
      const std::jthread one(trade, 4), two(trade, 5);
    }
    while (TrySelect(OnReceive(first, take), OnReceive(second, take)) == kOk) {
    }
    EXPECT_EQ(balance, 0);
  }
}

TEST(Select, TwoWithoutLimitsAlwaysMeet) {
  Channel<int> a, b;
  const auto talk = [](Channel<int>& in, Channel<int>& out, int& sends) {
    for (int i = 0; i < 3000; ++i) {
      Select(OnReceive(in, kIgnore), OnSend(out, i, [&](bool) { ++sends; }));
    }
  };
  int here = 0, there = 0;
  Scheduler pool({.threads = 1});
  Task<> task = pool.Spawn([&] { talk(a, b, there); });
  talk(b, a, here);
  task.Join();
  EXPECT_EQ(here + there, 3000);
}

#ifdef __cpp_exceptions
// Moving it calls a function, if it has one, and then throws.
struct Fragile {
  Fragile() = default;
  explicit Fragile(std::function<void()> hook) : on_move(std::move(hook)) {}
  // NOLINTNEXTLINE(*-noexcept-move-*,*-exception-escape)
  Fragile(Fragile&& other) {
    if (other.on_move) other.on_move(), throw 0;
  }
  std::function<void()> on_move;
};

TEST(Select, ThrowsIfItsOwnValueCannotMove) {
  OnOneWorker([](Scheduler& pool) {
    Channel<Fragile> channel;
    Channel<int> other;
    const auto select = [&] {
      Select(OnSend(channel, Fragile([] {}), kNot), OnReceive(other, kNot));
    };
    Task<> waiting = Start(pool, select);
    Task<bool> receiver = Start(pool, [&] { return !!channel.Receive(); });
    EXPECT_THROW(waiting.Join(), int);
    EXPECT_THROW(select(), int);
    EXPECT_TRUE(channel.Send(Fragile()));
    EXPECT_TRUE(receiver.Join());
  });
}

TEST(Select, HearsAnArmThatGetsReadyDuringAMoveThatThrows) {
  OnOneWorker([](Scheduler& pool) {
    Channel<Fragile> channel;
    Channel<int> other(1);
    int got = 0;
    Task<> task = Start(pool, [&] {
      Select(OnReceive(channel, kNot), OnReceive(other, Into(got)));
    });
    const auto send = [&] { std::jthread([&] { other.Send(5); }); };
    EXPECT_THROW(channel.Send(Fragile(send)), int);
    EXPECT_TRUE(task.Join(kPatience));
    EXPECT_EQ(got, 5);
  });
}
#endif

}  // namespace
}  // namespace weft::test
