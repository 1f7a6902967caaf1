// Many connections at once, which is also what makes workers gather batches.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <random>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/io/testing.h"
#include "runtime/sched/testing.h"
#include "weft/net.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

using std::chrono::microseconds;

// Until the connection ends. Nearly every call races its timeout.
void EchoImpatiently(Socket peer, unsigned seed) {
  std::minstd_rand random(seed);
  const auto soon = [&] { return microseconds(random() % 300); };
  for (;;) {
    // On the heap, so that AddressSanitizer sees a use after the call.
    std::vector<std::byte> buffer(1 + random() % 20'000);
    const IoResult<std::size_t> count = peer.Read(buffer, soon());
    if (count.error() == std::errc::timed_out) continue;
    if (count.value_or(0) == 0) return;
    for (std::span rest(buffer.data(), *count); !rest.empty();) {
      const IoResult<std::size_t> written = peer.WriteAll(rest, soon());
      if (!written && written.error() != std::errc::timed_out) return;
      rest = rest.subspan(written.transferred());
    }
  }
}

// Some clients read slowly, and some reset the connection halfway.
void CheckEcho(Scheduler& pool, int port, unsigned seed) {
  Socket socket = Socket::Connect("127.0.0.1", port).value();
  const bool slow = seed % 4 == 1, resets = seed % 4 == 2;
  const std::vector<std::byte> sent = Pattern(slow ? 300'000 : 40'000, seed);
  const auto write = [&] {
    std::minstd_rand random(seed);
    for (std::span rest(sent); !rest.empty();) {
      const std::size_t size =
          std::min<std::size_t>(rest.size(), random() % 3000);
      if (!socket.WriteAll(rest.first(size))) return;
      rest = rest.subspan(size);
    }
    socket.ShutdownWrite();
  };
  Task<> writer = pool.Spawn(write, {.migratable = seed % 3 == 0});
  if (slow) this_fiber::SleepFor(10 * kShort);
  std::vector<std::byte> received(resets ? sent.size() / 2 : sent.size() + 1);
  const std::size_t size = std::min(received.size(), sent.size());
  EXPECT_EQ(socket.ReadAll(received), size);
  EXPECT_TRUE(std::equal(sent.data(), sent.data() + size, received.data()));
  const linger reset = {.l_onoff = 1, .l_linger = 0};
  socket.SetOption(SOL_SOCKET, SO_LINGER, std::as_bytes(std::span(&reset, 1)));
  socket.Close();
  writer.Join();
}

WEFT_ON_EACH_BACKEND(Stress);

TEST_P(Stress, NoByteIsLostDoubledOrMisdelivered) {
  Listener listener("127.0.0.1", 0);
  // The connections inherit it, so that writes to a slow reader have to wait.
  listener.SetOption(SOL_SOCKET, SO_SNDBUF, 8 << 10);
  const unsigned first_seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(first_seed);
  Scheduler pool({.threads = 3});
  for (const std::size_t worker : {0, 1}) {
    const auto accept = [&] {
      for (unsigned seed = 1; listener.is_open(); ++seed) {
        IoResult<Socket> peer = listener.Accept(microseconds(seed % 500));
        if (!peer) continue;
        pool.Spawn([peer = *std::move(peer),
                    seed]() mutable { EchoImpatiently(std::move(peer), seed); },
                   {.migratable = seed % 2 == 0});
      }
    };
    pool.Spawn(accept, {.worker = worker});
  }
  std::vector<Task<>> clients;
  for (unsigned id = 0; id < 32; ++id) {
    const auto talk = [&, id] {
      for (unsigned round = 0; round < 4; ++round) {
        CheckEcho(pool, listener.port(), first_seed + id + round * 33);
      }
    };
    clients.push_back(pool.Spawn(talk, {.migratable = id % 2 == 0}));
  }
  CheckEcho(pool, listener.port(), 0);
  for (Task<>& client : clients) client.Join();
  listener.Close();
}

TEST_P(Stress, CloseRacesCallsWhileNumbersAreReused) {
  Scheduler pool({.threads = 3});
  for (unsigned char id = 0; id < 12; ++id) {
    const auto play = [&pool, mine = std::byte{id}] {
      for (int round = 0; round < 60; ++round) {
        auto ends = Socket::Pair().value();
        const auto bounce = [mine](Socket& end) {
          for (std::byte byte[] = {mine};
               end.Write(byte) && end.Read(byte) == 1;) {
            ASSERT_EQ(byte[0], mine);
          }
        };
        Task<> first = pool.Spawn([&] { bounce(ends.first); });
        Task<> second =
            pool.Spawn([&] { bounce(ends.second); }, {.migratable = true});
        this_fiber::SleepFor(microseconds(round * 5));
        ends.first.Close(), ends.second.Close();
        first.Join(), second.Join();
      }
    };
    pool.Spawn(play);
  }
}

TEST_P(Stress, TenThousandSocketsWaitAtOnce) {
#ifdef WEFT_THREAD_SANITIZER
  // It allows only 8,000 threads and fibers, and takes a megabyte for each.
  constexpr std::size_t kPairs = 200;
#else
  constexpr std::size_t kPairs = 5000;
#endif
  rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  if (files.rlim_max < 2 * kPairs + 100) GTEST_SKIP() << "`ulimit -Hn` is low";
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  Listener listener("127.0.0.1", 0);
  std::vector<Socket> sockets;
  while (sockets.size() < 2 * kPairs) {
    auto [client, server] = TcpPair(listener);
    sockets.push_back(std::move(server)), sockets.push_back(std::move(client));
  }
  std::atomic<std::size_t> started = 0;
  Scheduler pool({.threads = 2, .stack_size = 64 << 10});
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    const auto answer = [&, i] {
      ++started;
      std::vector<std::byte> received(16);
      EXPECT_EQ(sockets[i].ReadAll(received), received.size());
      EXPECT_TRUE(received == Pattern(16, i));
      if (i % 2 == 0) sockets[i].WriteAll(Pattern(16, i + 1));
    };
    pool.Spawn(answer, {.migratable = i % 3 == 0});
  }
  EXPECT_TRUE(Eventually([&] { return started == sockets.size(); }));
  for (std::size_t i = 0; i < sockets.size(); i += 2) {
    sockets[i + 1].WriteAll(Pattern(16, i));
  }
}

}  // namespace
}  // namespace weft::test
