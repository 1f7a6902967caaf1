// Reading, writing and closing streams.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/io/testing.h"
#include "runtime/sched/testing.h"
#include "runtime/sched/testing_linux.h"
#include "weft/io.h"
#include "weft/net.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

// More than the system buffers for the streams below.
constexpr std::size_t kHuge = 2 << 20;

std::pair<Socket, Socket> NarrowTcpPair() {
  auto ends = TcpPair();
  for (Socket* end : {&ends.first, &ends.second}) {
    end->SetOption(SOL_SOCKET, SO_SNDBUF, 64 << 10);
    end->SetOption(SOL_SOCKET, SO_RCVBUF, 128 << 10);
  }
  return ends;
}

// In each, the first end can read what the second writes.
std::vector<std::pair<Socket, Socket>> EachKindOfStream() {
  std::vector<std::pair<Socket, Socket>> streams;
  streams.push_back(NarrowTcpPair());
  streams.push_back(Socket::Pair().value());
  streams.push_back(Socket::Pipe().value());
  return streams;
}

WEFT_ON_EACH_BACKEND(Streams);

TEST_P(Streams, AReadEndsWithBytesTheLimitOrTheEnd) {
  AsThreadAndAsTask([](Scheduler& pool) {
    for (auto& [reader, writer] : EachKindOfStream()) {
      errno = EDOM;
      EXPECT_EQ(reader.Read({}), 0U);
      EXPECT_EQ(ReadError(reader, 0 * kShort), std::errc::timed_out);
      EXPECT_EQ(ReadError(reader, kShort), std::errc::timed_out);
      EXPECT_EQ(ReadError(reader, StoppedSoon(pool)),
                std::errc::operation_canceled);
      auto write = pool.Spawn([w = &writer] { return w->Write(Bytes("one")); });
      EXPECT_EQ(ReadText(reader), "one");
      EXPECT_EQ(write.Join(), 3U);
      // No poll has seen these bytes, yet a call that need not wait succeeds.
      for (const WaitLimit& late : ReachedLimits()) {
        EXPECT_EQ(writer.WriteAll(Bytes("two"), late), 3U);
        pollfd arrival = {reader.descriptor(), POLLIN, 0};
        ASSERT_EQ(poll(&arrival, 1, -1), 1);
        EXPECT_EQ(ReadText(reader, late), "two");
      }
      EXPECT_EQ(fcntl(reader.descriptor(), F_GETFD), FD_CLOEXEC);
      EXPECT_EQ(fcntl(writer.descriptor(), F_GETFD), FD_CLOEXEC);
      writer.Close();
      EXPECT_EQ(ReadText(reader), "");
      EXPECT_EQ(errno, EDOM);
    }
  });
}

TEST_P(Streams, AWriteThatTimesOutSaysHowMuchItWrote) {
  const std::vector<std::byte> sent = Pattern(kHuge);
  OnOneWorker([&](Scheduler& pool) {
    for (auto& [reader, writer] : EachKindOfStream()) {
      const IoResult<std::size_t> first = writer.WriteAll(sent, kShort);
      ASSERT_EQ(first.error(), std::errc::timed_out);
      ASSERT_GT(first.transferred(), 0U);
      auto rest = pool.Spawn([&, writer = std::move(writer)]() mutable {
        return writer.WriteAll(std::span(sent).subspan(first.transferred()));
      });
      std::vector<std::byte> received(kHuge + 1);
      EXPECT_EQ(reader.ReadAll(received), kHuge);
      EXPECT_TRUE(std::equal(sent.begin(), sent.end(), received.begin()));
      EXPECT_EQ(rest.Join(), kHuge - first.transferred());
    }
  });
}

TEST_P(Streams, AReadAllThatTimesOutSaysHowMuchItRead) {
  auto [reader, writer] = Socket::Pair().value();
  writer.WriteAll(Bytes("abc"));
  std::byte buffer[5];
  const IoResult<std::size_t> result = reader.ReadAll(buffer, kShort);
  EXPECT_EQ(result.error(), std::errc::timed_out);
  EXPECT_EQ(result.transferred(), 3U);
}

TEST_P(Streams, APeerThatKeepsUpDoesNotCarryATransferPastItsLimit) {
  std::vector<std::byte> bytes(kHuge);
  // So large that no buffer takes all the pieces of one step.
  constexpr std::size_t kPiece = 256 << 10;
  const std::vector<std::span<const std::byte>> pieces(
      1024, std::span(bytes).first(kPiece));
  OnOneWorker([&](Scheduler& pool) {
    // The peer takes one step each time that the transfer gives way.
    const auto expect_timeout = [&](const auto& transfer, const auto& step) {
      for (auto& ends : EachKindOfStream()) {
        bool done = false;
        Task<> peer = Start(pool, [&] {
          while (!done) step(ends), this_fiber::Reschedule();
        });
        EXPECT_EQ(transfer(ends).error(), std::errc::timed_out);
        done = true;
        peer.Join();
      }
    };
    const auto drip = [](auto& ends) {
      EXPECT_EQ(write(ends.second.descriptor(), "x", 1), 1);
    };
    const auto drain = [](auto& ends) {
      for (char sink[4096];
           read(ends.first.descriptor(), sink, sizeof sink) > 0;) {
      }
    };
    const WaitLimit late = 0 * kShort;
    expect_timeout(
        [&](auto& ends) {
          return ends.first.ReadAll(std::span(bytes).first(100), late);
        },
        drip);
    expect_timeout(
        [&](auto& ends) { return ends.second.WriteAll(bytes, late); }, drain);
    expect_timeout(
        [&](auto& ends) { return ends.second.WriteAll(pieces, late); }, drain);
  });
}

TEST_P(Streams, AReadAllFindsTheEndWhateverItsLimit) {
  for (const WaitLimit& late : ReachedLimits()) {
    auto [reader, writer] = Socket::Pair().value();
    writer.WriteAll(Bytes("abc")), writer.Close();
    std::byte buffer[5];
    EXPECT_EQ(reader.ReadAll(buffer, late), 3U);
  }
}

TEST_P(Streams, GatheredWritesOfTwoTasksDoNotMix) {
  const std::vector<std::byte> sent = Pattern(kHuge);
  std::vector<std::span<const std::byte>> pieces;
  for (std::span<const std::byte> rest = sent; !rest.empty();) {
    // Every third is empty.
    pieces.push_back(
        rest.first(std::min(rest.size(), pieces.size() % 3 * 999)));
    rest = rest.subspan(pieces.back().size());
  }
  OnOneWorker([&](Scheduler& pool) {
    for (auto& [reader, writer] : EachKindOfStream()) {
      const auto write = [&, w = &writer] { return w->WriteAll(pieces); };
      auto first = Start(pool, write), second = Start(pool, write);
      EXPECT_EQ(writer.Write(Bytes("x"), kShort).error(), std::errc::timed_out);
      for (auto* task : {&first, &second}) {
        std::vector<std::byte> received(sent.size());
        EXPECT_EQ(reader.ReadAll(received), sent.size());
        EXPECT_TRUE(received == sent);
        EXPECT_EQ(task->Join(), sent.size());
      }
    }
  });
}

TEST_P(Streams, AShortReadHidesNeitherTheEndNorWhatFollowsUrgentData) {
  for (const bool urgent : {false, true}) {
    OnOneWorker([&](Scheduler& pool) {
      auto ends = TcpPair();
      auto reader = Start(pool, [&] {
        const std::string first = ReadText(ends.first, {});
        return first + "|" + ReadText(ends.first, {});
      });
      // One event reports all this.
      ends.second.WriteAll(Bytes("ab"));
      if (urgent) {
        ASSERT_EQ(send(ends.second.descriptor(), "!", 1, MSG_OOB), 1);
        ends.second.WriteAll(Bytes("cd"));
      } else {
        ends.second.ShutdownWrite();
      }
      EXPECT_EQ(reader.Join(kPatience), urgent ? "ab|cd" : "ab|");
      ends.first.Close();
    });
  }
}

TEST_P(Streams, AHalfClosedSocketStillReceives) {
  auto [client, server] = TcpPair();
  EXPECT_TRUE(client.ShutdownWrite());
  EXPECT_EQ(ReadText(server), "");
  server.WriteAll(Bytes("answer"));
  EXPECT_EQ(ReadText(client), "answer");
}

TEST_P(Streams, NoWriteRaisesSigpipe) {
  AsThreadAndAsTask([&](Scheduler&) {
    for (auto& [reader, writer] : EachKindOfStream()) {
      reader.Close();
      while (writer.Write(Bytes("x"))) {
      }
      EXPECT_EQ(writer.Write(Bytes("x")).error(), std::errc::broken_pipe);
      EXPECT_EQ(writer.WriteAll({Bytes("a"), Bytes("b")}).error(),
                std::errc::broken_pipe);
    }
  });
}

TEST(Pipe, LeavesTheProgramsOwnSigpipePending) {
  sigset_t signals, pending;
  sigemptyset(&signals), sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Socket writer = Socket::Pipe().value().second;
  for (const int raised : {0, 1}) {
    if (raised) raise(SIGPIPE);
    EXPECT_EQ(writer.Write(Bytes("x")).error(), std::errc::broken_pipe);
    sigpending(&pending);
    ASSERT_EQ(sigismember(&pending, SIGPIPE), raised);
  }
  sigwaitinfo(&signals, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

TEST_P(Streams, CloseWakesEveryWaiter) {
  const std::vector<std::byte> huge(kHuge);
  auto ends = NarrowTcpPair();
  Socket& socket = ends.first;
  const auto read = [&] { EXPECT_EQ(ReadError(socket), kBad); };
  const auto write = [&] { EXPECT_EQ(socket.WriteAll(huge).error(), kBad); };
  const auto wait = [number = socket.descriptor()] {
    EXPECT_EQ(WaitReadable(number), kBad);
  };
  Scheduler pool({.threads = 2}), other({.threads = 1});
  for (const auto& [scheduler, worker] :
       {std::pair(&pool, 0U), {&pool, 1U}, {&other, 0U}}) {
    scheduler->Spawn(read, {.worker = worker});
    scheduler->Spawn(write, {.worker = worker});
    scheduler->Spawn(wait, {.worker = worker});
    scheduler->Spawn([] {}, {.worker = worker}).Join();
  }
  const BlockedThread reader(read), waiter(wait);
  EXPECT_TRUE(socket.Close());
  reader.Join(), waiter.Join();
  EXPECT_FALSE(socket.is_open());
}

TEST_P(Streams, AClosedHandleNeverReachesTheNextFileOfItsNumber) {
  OnOneWorker([](Scheduler& pool) {
    auto old = Socket::Pair().value();
    const int number = old.first.descriptor();
    auto reader = Start(pool, [&] { return ReadError(old.first); });
    old.first.Close();
    auto fresh = Socket::Pair().value();
    ASSERT_EQ(fresh.first.descriptor(), number);
    fresh.second.WriteAll(Bytes("new"));
    EXPECT_EQ(reader.Join(), kBad);
    EXPECT_EQ(old.first.WriteAll(Bytes("old")).error(), kBad);
    EXPECT_EQ(old.first.ShutdownWrite().error(), kBad);
    EXPECT_TRUE(old.first.Close());
    EXPECT_EQ(ReadText(fresh.first), "new");
    EXPECT_EQ(Socket().Read({}).error(), kBad);
  });
}

TEST_P(Streams, ARawWaitEndsWhenASocketTakesItsNumber) {
  OnOneWorker([](Scheduler& pool) {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    auto raw = Start(pool, [&] { return WaitReadable(ends[0]); });
    close(ends[0]), close(ends[1]);
    auto fresh = Socket::Pair().value();
    ASSERT_EQ(fresh.first.descriptor(), ends[0]);
    auto reader = Start(pool, [&] { return ReadText(fresh.first, {}); });
    EXPECT_EQ(raw.Join(kPatience), make_error_code(kBad));
    fresh.second.WriteAll(Bytes("new"));
    EXPECT_EQ(reader.Join(kPatience), "new");
    fresh.first.Close();
  });
}

TEST_P(Streams, RawWaitsWorkOnASocketsDescriptor) {
  AsThreadAndAsTask([](Scheduler& pool) {
    auto ends = TcpPair();
    const int number = ends.first.descriptor();
    EXPECT_FALSE(WaitWritable(number));
    for (int round = 0; round < 2; ++round) {
      EXPECT_EQ(WaitReadable(number, kShort), std::errc::timed_out);
      auto writer = pool.Spawn([&] { ends.second.WriteAll(Bytes("x")); });
      EXPECT_FALSE(WaitReadable(number));
      EXPECT_FALSE(WaitReadable(number));
      EXPECT_EQ(ReadText(ends.first), "x");
      writer.Join();
    }
  });
}

TEST_P(Streams, ASocketOutlivesTheSchedulersThatWaitedForIt) {
  auto ends = TcpPair();
  for (int round = 0; round < 3; ++round) {
    OnOneWorker([&](Scheduler& pool) {
      auto reader = Start(pool, [&] { return ReadText(ends.first, {}); });
      ends.second.WriteAll(Bytes("x"));
      EXPECT_EQ(reader.Join(), "x");
    });
  }
}

TEST_P(Streams, ASocketThatIsAlwaysReadyGivesWay) {
  OnOneWorker([](Scheduler& pool) {
    Socket zeros = Socket::Adopt(open("/dev/zero", O_RDWR)).value();
    const std::function<void()> steps[] = {
        [&] { EXPECT_FALSE(ReadError(zeros)); },
        [&] { EXPECT_TRUE(zeros.WriteAll(Bytes("x"))); },
        [&] { EXPECT_FALSE(WaitReadable(zeros.descriptor())); }};
    for (const auto& step : steps) {
      const Task<> other = pool.Spawn([] {});
      const WaitLimit patience = kPatience;
      while (!other.done() && patience.Check() == WaitStatus::kOk) step();
      EXPECT_TRUE(other.done());
    }
  });
}

TEST(Adopt, TakesOnlyAnOpenDescriptorWithoutAnOwner) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_EQ(Listener::Adopt(ends[0]).error(), std::errc::not_a_socket);
  Socket reader = Socket::Adopt(ends[0]).value();
  EXPECT_EQ(fcntl(ends[0], F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(ReadError(reader, kShort), std::errc::timed_out);
  EXPECT_EQ(Socket::Adopt(ends[0]).error(), std::errc::device_or_resource_busy);
  close(ends[1]);
  EXPECT_EQ(Socket::Adopt(ends[1]).error(), kBad);
  EXPECT_EQ(Socket::Adopt(-1).error(), kBad);
  EXPECT_EQ(ReadText(reader), "");
}

TEST(Fork, TheChildCanUseAndCloseASocketThatATaskWaitsFor) {
  auto ends = Socket::Pair().value();
  Scheduler pool({.threads = 1});
  auto reader = pool.Spawn([&] { return ReadText(ends.first); });
  AwaitSleepingWorkers(pool);
  const pid_t child = fork();
  if (child == 0) {
    _exit(!ends.first.Close() || !ends.second.WriteAll(Bytes("child")));
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(reader.Join(), "child");
}

}  // namespace
}  // namespace weft::test
