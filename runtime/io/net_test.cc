// Addresses, listening, connecting and UDP. Everything stays on this machine.

#include "weft/net.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "runtime/io/testing.h"
#include "runtime/sched/testing.h"
#include "runtime/sched/testing_linux.h"
#include "weft/address.h"
#include "weft/scheduler.h"

namespace {
std::atomic<bool> lookup_began, lookup_may_end;
thread_local bool source_is_destination = false;
}  // namespace

// Stands in for a name server, so that no test can reach one. It knows no name,
// and keeps the lookup of "slow" waiting.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* host, const char* port,
                           const addrinfo* hints, addrinfo** found) {
  if (std::string_view(host) == "localhost") {
    return reinterpret_cast<decltype(&getaddrinfo)>(
        dlsym(RTLD_NEXT, "getaddrinfo"))(host, port, hints, found);
  }
  if (std::string_view(host) == "slow") {
    lookup_began = true;
    weft::test::HoldThreadUntil(lookup_may_end);
  }
  return EAI_NONAME;
}

// Can stand in for the rare luck with which TCP picks the port that it is to
// connect to.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int connect(int socket, const sockaddr* address, socklen_t size) {
  if (source_is_destination) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(socket, address, size) != 0) return -1;
  }
  static const auto real =
      reinterpret_cast<decltype(&connect)>(dlsym(RTLD_NEXT, "connect"));
  return real(socket, address, size);
}

namespace weft::test {
namespace {

using namespace std::string_literals;

// A process's number would not be unique, since each sandbox has its own.
Address AbstractAddress() {
  return Address::Unix("\0weft-test-"s + std::to_string(std::random_device()()))
      .value();
}

TEST(Address, ParsesAndPrints) {
  EXPECT_EQ(Address::Parse("127.0.0.1", 80)->ToString(), "127.0.0.1:80");
  EXPECT_EQ(Address::Parse("0:0::1", 65535)->ToString(), "[::1]:65535");
  EXPECT_EQ(Address::Parse("[::1]", 1), *Address::Parse("::1", 1));
  EXPECT_EQ(Address::Parse("::1", 1)->family(), Address::Family::kIpv6);
  EXPECT_EQ(Address::Unix("/a/b")->host(), "/a/b");
  EXPECT_EQ(Address::Unix("\0a\0b"s)->host(), "\0a\0b"s);
  EXPECT_EQ(Address::Unix("\0a\0b"s)->ToString(), "@a@b");
  EXPECT_EQ(Address().ToString(), "");
  for (const std::string& bad :
       {""s, "localhost"s, "1.2.3"s, "127.0.0.1\0x"s, std::string(999, '1')}) {
    EXPECT_EQ(Address::Parse(bad, 80).error(), std::errc::invalid_argument);
  }
  for (const int bad : {-1, 65536}) {
    EXPECT_EQ(Listener::Open("127.0.0.1", bad).error(),
              std::errc::invalid_argument);
  }
  EXPECT_TRUE(Address::Unix(std::string(107, 'x')));
  EXPECT_EQ(Address::Unix(std::string(108, 'x')).error(),
            std::errc::filename_too_long);
}

TEST(Address, ResolvesNames) {
  AsThreadAndAsTask([](Scheduler&) {
    for (const WaitLimit& limit : {WaitLimit(), WaitLimit(kPatience)}) {
      Listener listener = Listener::Open("127.0.0.1", 0).value();
      EXPECT_TRUE(Socket::Connect("localhost", listener.port(), limit));
      EXPECT_EQ(Address::Resolve("unknown", 1, limit).error(),
                std::error_code(EAI_NONAME, ResolverCategory()));
    }
    EXPECT_EQ(Address::Resolve("localhost\0x"s, 1).error(),
              std::errc::invalid_argument);
  });
}

TEST(Address, ALimitEndsALookupThatHasBegun) {
  Scheduler pool({.threads = 1});
  auto lookup = pool.Spawn(
      [](std::stop_token stop) { return Socket::Connect("slow", 1, stop); });
  ASSERT_TRUE(Eventually([] { return lookup_began.load(); }));
  lookup.RequestStop();
  EXPECT_EQ(lookup.Wait(kPatience), WaitStatus::kOk);
  lookup_may_end = true;
  EXPECT_EQ(lookup.Join().error(), std::errc::operation_canceled);
}

WEFT_ON_EACH_BACKEND(Net);

TEST_P(Net, ConnectsInEachFamily) {
  AsThreadAndAsTask([](Scheduler& pool) {
    for (const Address& wanted :
         {*Address::Parse("127.0.0.1", 0), *Address::Parse("::1", 0),
          AbstractAddress()}) {
      IoResult<Listener> listener = Listener::Open(wanted);
      // The machine may have no IPv6.
      if (!listener && wanted.family() == Address::Family::kIpv6) continue;
      const Address address = listener.value().LocalAddress().value();
      EXPECT_EQ(address.host(), wanted.host());
      EXPECT_EQ(address.port(), listener->port());
      EXPECT_EQ(Listener::Open(address).error(), std::errc::address_in_use);
      EXPECT_EQ(listener->Accept(kShort).error(), std::errc::timed_out);
      auto connect = pool.Spawn([&] { return Socket::Connect(address); });
      Socket server = listener->Accept().value();
      Socket client = connect.Join().value();
      EXPECT_EQ(client.PeerAddress(), address);
      EXPECT_EQ(server.PeerAddress(), *client.LocalAddress());
      EXPECT_EQ(fcntl(server.descriptor(), F_GETFD), FD_CLOEXEC);
      client.WriteAll(Bytes("hello"));
      EXPECT_EQ(ReadText(server), "hello");
      listener->Close();
      EXPECT_EQ(Socket::Connect(address).error(),
                std::errc::connection_refused);
    }
  });
}

TEST(Sockets, NeverConnectToThemselves) {
  // This keeps the port from other programs, and does not listen.
  Socket holder = Socket::Adopt(socket(AF_INET, SOCK_STREAM, 0)).value();
  holder.SetOption(SOL_SOCKET, SO_REUSEADDR, 1);
  const Address any_port = *Address::Parse("127.0.0.1", 0);
  ASSERT_EQ(bind(holder.descriptor(),
                 reinterpret_cast<const sockaddr*>(any_port.native().data()),
                 any_port.native().size()),
            0);
  source_is_destination = true;
  EXPECT_EQ(Socket::Connect(*holder.LocalAddress()).error(),
            std::errc::connection_refused);
  source_is_destination = false;
}

TEST(Sockets, HaveOptions) {
  auto [client, server] = TcpPair();
  EXPECT_EQ(client.GetOption(IPPROTO_TCP, TCP_NODELAY), 1);
  EXPECT_EQ(server.GetOption(IPPROTO_TCP, TCP_NODELAY), 1);
  EXPECT_EQ(client.SetOption(SOL_SOCKET, -1, 1).error(),
            std::errc::no_protocol_option);
  const linger reset = {.l_onoff = 1, .l_linger = 0};
  EXPECT_TRUE(client.SetOption(SOL_SOCKET, SO_LINGER,
                               std::as_bytes(std::span(&reset, 1))));
  client.Close();
  EXPECT_EQ(ReadError(server), std::errc::connection_reset);

  const Listener first("127.0.0.1", 0, {.share_port = true});
  EXPECT_TRUE(Listener::Open("127.0.0.1", first.port(), {.share_port = true}));
  EXPECT_EQ(Listener::Adopt(dup(first.descriptor()))->port(), first.port());
#ifdef __cpp_exceptions
  EXPECT_THROW(Listener("127.0.0.1", first.port()), std::system_error);
#endif
}

TEST_P(Net, AConnectToAFullQueueEndsAtItsLimitAndLeavesNoConnection) {
  AsThreadAndAsTask([](Scheduler&) {
    for (const Address& wanted :
         {*Address::Parse("127.0.0.1", 0), AbstractAddress()}) {
      Listener listener(wanted, {.backlog = 0});
      const Address address = *listener.LocalAddress();
      const Socket first = Socket::Connect(address).value();
      ASSERT_FALSE(WaitReadable(listener.descriptor()));
      EXPECT_EQ(Socket::Connect(address, kShort).error(), std::errc::timed_out);
      EXPECT_TRUE(listener.Accept());
      EXPECT_EQ(listener.Accept(kShort).error(), std::errc::timed_out);
    }
  });
}

TEST_P(Net, CloseEndsAcceptsAndFreesThePortAtOnce) {
  Listener listener("127.0.0.1", 0);
  const auto accept = [&] { EXPECT_EQ(listener.Accept().error(), kBad); };
  Scheduler pool({.threads = 1});
  pool.Spawn(accept);
  const BlockedThread thread(accept);
  listener.Close();
  EXPECT_TRUE(Listener::Open("127.0.0.1", listener.port()));
  thread.Join();
}

TEST(Sockets, ASecondCloseReturnsOnlyOnceThePortIsFree) {
  for (int round = 0; round < 50; ++round) {
    Listener listener("127.0.0.1", 0);
    const BlockedThread thread([&] {
      EXPECT_EQ(listener.Accept().error(), kBad);
      listener.Close();
      EXPECT_TRUE(Listener::Open("127.0.0.1", listener.port()));
    });
    listener.Close();
    thread.Join();
  }
}

TEST_P(Net, AtTheDescriptorLimitAcceptPausesAndLosesNothing) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Listener listener("127.0.0.1", 0), quiet("127.0.0.1", 0);
    auto ends = TcpPair();
    Socket client = Socket::Connect("127.0.0.1", listener.port()).value();
    client.WriteAll(Bytes("kept"));
    {
      const NoSpareDescriptors limit;
      const auto start = std::chrono::steady_clock::now();
      EXPECT_EQ(listener.Accept().error(), std::errc::too_many_files_open);
      EXPECT_GE(std::chrono::steady_clock::now() - start, 10 * kShort);
      EXPECT_EQ(quiet.Accept(kShort).error(), std::errc::timed_out);
      EXPECT_EQ(Socket::Connect("127.0.0.1", listener.port()).error(),
                std::errc::too_many_files_open);
      // Sockets work, although no worker can open an epoll instance.
      auto writer = pool.Spawn([&] { ends.second.WriteAll(Bytes("x")); });
      EXPECT_EQ(ReadText(ends.first), "x");
      writer.Join();
      pool.Spawn([&] { ends.first.Close(); });
      EXPECT_EQ(ReadError(ends.first), kBad);
      pool.Spawn([] {}).Join();
    }
    Socket server = listener.Accept().value();
    EXPECT_EQ(ReadText(server), "kept");
  });
}

TEST_P(Net, SendsDatagrams) {
  AsThreadAndAsTask([](Scheduler& pool) {
    UdpSocket one("127.0.0.1", 0), two("127.0.0.1", 0);
    const Address address = *one.LocalAddress();
    EXPECT_EQ(address.port(), one.port());
    std::byte buffer[4];
    EXPECT_EQ(one.ReceiveFrom(buffer, kShort).error(), std::errc::timed_out);
    auto sender = pool.Spawn([&] {
      for (const char* text : {"ab", "", "abcde"}) {
        EXPECT_TRUE(two.SendTo(Bytes(text), address));
      }
    });
    for (const std::size_t size : {2, 0, 4}) {
      const Datagram datagram = one.ReceiveFrom(buffer).value();
      EXPECT_EQ(datagram.size, size);
      EXPECT_EQ(datagram.truncated, size == 4);
      EXPECT_EQ(two.LocalAddress(), datagram.sender);
    }
    sender.Join();
    EXPECT_EQ(UdpSocket::Adopt(dup(one.descriptor()))->port(), one.port());
    EXPECT_TRUE(two.Connect(address));
    one.Close();
    EXPECT_TRUE(two.SendTo(buffer, address));
    EXPECT_EQ(two.ReceiveFrom(buffer).error(), std::errc::connection_refused);
  });
}

}  // namespace
}  // namespace weft::test
