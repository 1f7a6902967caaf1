#include "weft/channel.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "runtime/sched/testing.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

using this_fiber::Reschedule;
using enum WaitStatus;

TEST(Channel, KeepsOrderAtEachCapacity) {
  AsThreadAndAsTask([](Scheduler& pool) {
    for (const std::size_t capacity : {0, 1, 3, 100}) {
      Channel<std::unique_ptr<int>> channel(capacity);
      Task<> sender = pool.Spawn([&] {
        for (int i = 0; i < 20; ++i) channel.Send(std::make_unique<int>(i));
        channel.Close();
      });
      int next = 0;
      while (auto value = channel.Receive()) EXPECT_EQ(**value, next++);
      EXPECT_EQ(next, 20);
      sender.Join();
    }
  });
}

// Sends `make(0)`, `make(1)` and so on, in each way that a value can go.
template <typename Make>
void ExpectValuesArrive(Make make) {
  OnOneWorker([&](Scheduler& pool) {
    for (const std::size_t capacity : {0, 3}) {
      Channel<decltype(make(0))> channel(capacity);
      Task<> sender = pool.Spawn([&] {
        for (int i = 0; i < 20; ++i) channel.Send(make(i));
        channel.Close();
      });
      for (int i = 0; i < 20; ++i) {
        EXPECT_TRUE((i % 2 ? channel.Receive()
                           : channel.Receive(kLong).value) == make(i));
        if (i % 3 == 0) Reschedule();
      }
      EXPECT_FALSE(channel.Receive());
      sender.Join();
    }
  });
}

TEST(Channel, CarriesSmallValuesWhole) {
  struct Padded {
    bool operator==(const Padded&) const = default;
    const char letter;
    const int number;
  };
  ExpectValuesArrive([](int i) { return static_cast<char>(i); });
  ExpectValuesArrive([](int i) { return ~i; });
  ExpectValuesArrive([](int i) { return -0.1 * i; });
  ExpectValuesArrive([](int i) { return Padded{static_cast<char>(i), ~i}; });
}

// Between threads, a side that would have to wait may pause and try again.
TEST(Channel, KeepsEachSendersOrderBetweenThreads) {
  constexpr int kSenders = 4, kEach = 2000;
  Channel<int> channel(16);
  Scheduler pool({.threads = 1});
  for (int sender = 0; sender < kSenders; ++sender) {
    pool.Spawn([&, sender] {
      for (int i = sender; i < kSenders * kEach; i += kSenders) {
        EXPECT_TRUE(sender % 2 ? channel.Send(i)
                               : channel.Send(i, kLong) == kOk);
      }
    });
  }
  int counts[kSenders] = {};
  for (int i = 0; i < kSenders * kEach; ++i) {
    const int value = *channel.Receive();
    EXPECT_EQ(value / kSenders, counts[value % kSenders]++);
  }
}

TEST(Channel, AFailedSendKeepsItsValue) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Channel<std::string> channel(1);
    EXPECT_EQ(channel.TryReceive().status, kTimedOut);
    EXPECT_EQ(channel.Receive(kShort).status, kTimedOut);
    EXPECT_EQ(channel.Receive(StoppedSoon(pool)).status, kCancelled);
    EXPECT_EQ(channel.TrySend("first"), kOk);

    std::string value = "second";
    // NOLINTBEGIN(bugprone-use-after-move)
    EXPECT_EQ(channel.TrySend(std::move(value)), kTimedOut);
    EXPECT_EQ(channel.Send(std::move(value), kShort), kTimedOut);
    Task<> closer = pool.Spawn([&] { channel.Close(); });
    EXPECT_FALSE(channel.Send(std::move(value)));
    EXPECT_EQ(value, "second");
    // NOLINTEND(bugprone-use-after-move)
    closer.Join();

    EXPECT_TRUE(channel.closed());
    EXPECT_EQ(channel.size(), 1U);
    EXPECT_EQ(channel.Receive(), "first");
    EXPECT_EQ(channel.Receive(kLong).status, kClosed);
  });
}

TEST(Channel, DestroysWhatItStillHolds) {
  const auto value = std::make_shared<int>();
  Channel<std::shared_ptr<int>>(2).Send(value);
  EXPECT_EQ(value.use_count(), 1);
}

TEST(Channel, ATryNeverSuspends) {
  OnOneWorker([](Scheduler& pool) {
    Channel<int> channel;
    const Task<> other = pool.Spawn([] {});
    EXPECT_EQ(channel.TryReceive().status, kTimedOut);
    EXPECT_EQ(channel.TrySend(1), kTimedOut);
    EXPECT_FALSE(other.done());
  });
}

// Moving it calls a function, which may throw.
struct Fragile {
  explicit Fragile(
      int number, std::function<void()> hook = [] {})
      : value(number), on_move(std::move(hook)) {}
  Fragile(const Fragile& other) : value(other.value), on_move(other.on_move) {
    on_move();
  }
  int value;
  std::function<void()> on_move;
};

TEST(Channel, ServesSendersInOrderThoughAMoveMayThrow) {
  OnOneWorker([](Scheduler& pool) {
    Channel<Fragile> channel(1);
    for (int i = 0; i < 4; ++i) {
      Start(pool, [&, i] { channel.Send(Fragile(i)); });
    }
    EXPECT_EQ(channel.Receive()->value, 0);
    EXPECT_EQ(channel.TrySend(Fragile(9)), kTimedOut);
    for (int i = 1; i < 4; ++i) EXPECT_EQ(channel.Receive()->value, i);
  });
}

#ifdef __cpp_exceptions
void Throw() { throw 0; }

TEST(Channel, AReceiverKeepsItsPlaceWhenAMoveThrows) {
  for (const WaitLimit& limit : {WaitLimit(), WaitLimit(kLong)}) {
    OnOneWorker([&](Scheduler& pool) {
      Channel<Fragile> channel;
      const auto receive = [&] { return channel.Receive(limit).value->value; };
      Task<int> first = pool.Spawn(receive), second = pool.Spawn(receive);
      Reschedule();
      EXPECT_THROW(channel.Send(Fragile(0, Throw)), int);
      channel.Send(Fragile(1));
      channel.Send(Fragile(2));
      EXPECT_EQ(first.Join(), 1);
      EXPECT_EQ(second.Join(), 2);
    });
  }
}

TEST(Channel, AReceiverHearsAStopThatComesDuringAMoveThatThrows) {
  OnOneWorker([](Scheduler& pool) {
    Channel<Fragile> channel;
    auto receiver = pool.Spawn(
        [&](std::stop_token stop) { return channel.Receive(stop).status; });
    Reschedule();
    const auto stop_and_throw = [&] { receiver.RequestStop(), Throw(); };
    EXPECT_THROW(channel.Send(Fragile(0, stop_and_throw)), int);
    Reschedule();
    channel.Close();
    EXPECT_EQ(receiver.Join(), kCancelled);
  });
}

TEST(Channel, AWaitingSenderGetsItsExceptionAndTheNextIsServed) {
  for (const int capacity : {0, 1}) {
    OnOneWorker([&](Scheduler& pool) {
      Channel<Fragile> channel(capacity);
      if (capacity > 0) channel.Send(Fragile(0));
      auto bad = Start(pool, [&] { channel.Send(Fragile(9, Throw)); });
      for (int i = capacity; i < 3; ++i) {
        Start(pool, [&, i] { channel.Send(Fragile(i)); });
      }
      for (int i = 0; i < 3; ++i) {
        EXPECT_NO_THROW(EXPECT_EQ(channel.Receive()->value, i));
      }
      channel.Close();
      EXPECT_THROW(bad.Join(), int);
    });
  }
}

TEST(Channel, LosesNothingWhenAMoveThrows) {
  const auto retry = [](auto step) {
    for (;;) try {
        return step();
      } catch (int) {
      }
  };
  OnOneWorker([&](Scheduler& pool) {
    for (const std::size_t capacity : {0, 2}) {
      int moves = 0;
      const auto throw_at_times = [&] {
        if (++moves % 3 == 0) Throw();
      };
      Channel<Fragile> channel(capacity);
      Task<> sender = pool.Spawn([&] {
        for (int i = 0; i < 20; ++i) {
          retry([&] { return channel.Send(Fragile(i, throw_at_times)); });
        }
      });
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(retry([&] { return channel.Receive()->value; }), i);
      }
      sender.Join();
    }
  });
}
#endif

}  // namespace
}  // namespace weft::test
