#include "weft/io.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <functional>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/sched/testing.h"
#include "runtime/sched/testing_io.h"
#include "weft/channel.h"
#include "weft/net.h"
#include "weft/scheduler.h"
#include "weft/select.h"

namespace weft::test {
namespace {

using this_fiber::Reschedule;

TEST(Io, ADescriptorThatIsReadyByItsDeadlineDoesNotTimeOut) {
  OnOneWorker([](Scheduler& pool) {
    // More than one call of epoll_wait collects.
    const std::vector<Pair> pairs(300);
    std::vector<std::error_code> results(pairs.size());
    UntilSetUpInTime([&](Deadline deadline) {
      std::vector<Task<std::error_code>> waits;
      for (const Pair& pair : pairs) {
        pair.Drain(0);
        waits.push_back(
            Start(pool, [&] { return WaitReadable(pair.ends[0], deadline); }));
      }
      for (const Pair& pair : pairs) pair.Put(1);
      const bool in_time = std::chrono::steady_clock::now() < deadline;
      std::this_thread::sleep_until(deadline);
      for (auto& wait : waits) results[&wait - waits.data()] = wait.Join();
      return in_time;
    });
    EXPECT_EQ(results, std::vector<std::error_code>(pairs.size()));
  });
}

TEST(Io, EndsAtReadinessOrAtTheLimit) {
  AsThreadAndAsTask([](Scheduler& pool) {
    const Pair pair;
    EXPECT_FALSE(WaitWritable(pair.ends[0]));
    EXPECT_EQ(WaitReadable(pair.ends[0], 0 * kShort), std::errc::timed_out);
    EXPECT_EQ(WaitReadable(pair.ends[0], kShort), std::errc::timed_out);
    EXPECT_EQ(WaitReadable(pair.ends[0], StoppedSoon(pool)),
              std::errc::operation_canceled);
    Task<> writer = pool.Spawn([&] { pair.Put(1); });
    errno = EDOM;
    EXPECT_FALSE(WaitReadable(pair.ends[0], kLong));
    EXPECT_EQ(errno, EDOM);
    EXPECT_FALSE(WaitReadable(pair.ends[0], 0 * kShort));
    EXPECT_EQ(pair.Drain(0), 1U);
    writer.Join();
    shutdown(pair.ends[1], SHUT_RDWR);
    EXPECT_FALSE(WaitReadable(pair.ends[0]));
  });
}

TEST(Io, RefusesBadDescriptorsAndPassesFiles) {
  AsThreadAndAsTask([](Scheduler&) {
    const int closed = Pair().ends[0];
    for (const int bad : {closed, -1, INT_MAX}) {
      EXPECT_EQ(WaitReadable(bad), std::errc::bad_file_descriptor);
    }
    std::FILE* file = std::tmpfile();
    errno = EDOM;
    EXPECT_FALSE(WaitReadable(fileno(file)));
    EXPECT_FALSE(WaitWritable(fileno(file), 0 * kShort));
    EXPECT_EQ(errno, EDOM);
    std::fclose(file);
    EXPECT_EQ(WaitWritable(INT_MAX), std::errc::bad_file_descriptor);
  });
}

TEST(Io, ReadersAndWritersShareADescriptor) {
  OnOneWorker([](Scheduler& pool) {
    const Pair pair;
    pair.Fill(0);
    const auto read = [&] { return WaitReadable(pair.ends[0]); };
    auto first = pool.Spawn(read), second = pool.Spawn(read);
    auto writer = pool.Spawn([&] { return WaitWritable(pair.ends[0]); });
    Reschedule();
    pair.Put(1);
    EXPECT_FALSE(first.Join());
    EXPECT_FALSE(second.Join());
    EXPECT_FALSE(writer.JoinFor(kShort));
    pair.Drain(1);
    EXPECT_FALSE(writer.Join());
  });
}

TEST(Io, AReusedNumberIsANewDescriptor) {
  OnOneWorker([](Scheduler& pool) {
    const Pair old, fresh;
    const int number = dup(old.ends[0]);
    EXPECT_EQ(WaitReadable(number, kShort), std::errc::timed_out);
    dup2(fresh.ends[0], number);
    auto reader = pool.Spawn([&] { return WaitReadable(number); });
    Reschedule();
    old.Put(1);
    ASSERT_FALSE(reader.JoinFor(kShort));
    fresh.Put(1);
    EXPECT_FALSE(reader.Join());
    close(number);
  });
}

TEST(Io, ABusyWorkerStillPolls) {
  OnOneWorker([](Scheduler& pool) {
    const Pair pair;
    auto reader = pool.Spawn([&] { return WaitReadable(pair.ends[0]); });
    Reschedule();
    pair.Put(1);
    const WaitLimit patience = kPatience;
    while (!reader.done() && patience.Check() == WaitStatus::kOk) Reschedule();
    EXPECT_TRUE(reader.done());
    EXPECT_FALSE(reader.Join());
  });
}

TEST(Io, AWaitThatIsLateFromTheStartLetsOthersRun) {
  OnOneWorker([](Scheduler& pool) {
    const Pair pair;
    for (const WaitLimit& late : ReachedLimits()) {
      EXPECT_TRUE(LetsOthersRun(
          pool, [&] { EXPECT_TRUE(WaitReadable(pair.ends[0], late)); }));
      EXPECT_TRUE(LetsOthersRun(
          pool, [&] { EXPECT_FALSE(WaitWritable(pair.ends[0], late)); }));
    }
  });
}

TEST(Io, ASelectWaitsForDescriptorsBesideAChannel) {
  AsThreadAndAsTask([](Scheduler& pool) {
    const Pair raw;
    raw.Fill(0);
    auto owned = Socket::Pair().value();
    Channel<int> channel;
    const auto select = [&, number = owned.first.descriptor()](
                            const WaitLimit& limit) {
      char arm = '-';
      Select(
          limit, OnReadable(raw.ends[0], [&] { arm = 'r'; }),
          OnWritable(raw.ends[0], [&] { arm = 'w'; }),
          OnReadable(number,
                     [&](std::error_code error) { arm = error ? 'e' : 's'; }),
          OnReceive(channel, [&](std::optional<int>) { arm = 'c'; }));
      return arm;
    };
    const auto select_beside = [&](const std::function<void()>& action) {
      EXPECT_EQ(select(kShort), '-');
      Task<> task = pool.Spawn([&] { this_fiber::SleepFor(kShort), action(); });
      const char arm = select(kPatience);
      task.Join();
      return arm;
    };
    std::byte byte[1] = {};
    EXPECT_EQ(select_beside([&] { channel.Send(1); }), 'c');
    EXPECT_EQ(select_beside([&] { raw.Put(1); }), 'r');
    EXPECT_EQ(select(0 * kShort), 'r');
    raw.Drain(0);
    EXPECT_EQ(select_beside([&] { raw.Drain(1); }), 'w');
    raw.Fill(0);
    EXPECT_EQ(select_beside([&] { owned.second.Write(byte); }), 's');
    EXPECT_EQ(owned.first.Read(byte), 1U);
    EXPECT_EQ(select_beside([&] { owned.first.Close(); }), 'e');
  });
}

TEST(Io, ReadinessRacesTimeoutsOnManyWorkers) {
  const Pair pairs[6];
  Scheduler pool({.threads = 5});
  for (int id = 0; id < 12; ++id) {
    const auto play = [&pair = pairs[id / 2], end = id % 2] {
      for (int i = 0; i < 100; ++i) {
        if (end == 0) pair.Put(end);
        while (const std::error_code error =
                   WaitReadable(pair.ends[end],
                                std::chrono::microseconds(1 + i * 37 % 200))) {
          ASSERT_EQ(error, std::errc::timed_out);
        }
        ASSERT_EQ(pair.Drain(end), 1U);
        if (end == 1) pair.Put(end);
      }
    };
    pool.Spawn(play, {.migratable = id % 3 == 0});
  }
}

}  // namespace
}  // namespace weft::test
