// What the tests of sockets and files share.

#ifndef WEFT_RUNTIME_IO_TESTING_H_
#define WEFT_RUNTIME_IO_TESTING_H_

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/io.h"
#include "weft/net.h"
#include "weft/scheduler.h"

namespace weft::test {

inline constexpr std::errc kBad = std::errc::bad_file_descriptor;

inline std::span<const std::byte> Bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

// What one Read gives, or the message of its error.
inline std::string ReadText(Socket& socket,
                            const WaitLimit& limit = kPatience) {
  char text[64];
  const auto count =
      socket.Read(std::as_writable_bytes(std::span(text)), limit);
  return count ? std::string(text, *count) : count.error().message();
}

inline std::error_code ReadError(Socket& socket, const WaitLimit& limit = {}) {
  std::byte byte[1];
  return socket.Read(byte, limit).error();
}

// Bytes that differ with the seed and the position, so that one which is lost,
// doubled or misdelivered shows.
inline std::vector<std::byte> Pattern(std::size_t size, std::size_t seed = 0) {
  std::vector<std::byte> bytes(size);
  auto state = static_cast<unsigned>(seed);
  for (std::byte& byte : bytes) {
    state = state * 1664525 + 1013904223;
    byte = static_cast<std::byte>(state >> 24);
  }
  return bytes;
}

// The client's end, and the server's.
inline std::pair<Socket, Socket> TcpPair(Listener& listener) {
  Socket client = Socket::Connect(*listener.LocalAddress()).value();
  return {std::move(client), listener.Accept().value()};
}
inline std::pair<Socket, Socket> TcpPair() {
  Listener listener = Listener::Open("127.0.0.1", 0).value();
  return TcpPair(listener);
}

inline std::ptrdiff_t OpenDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                       {});
}

// Whether the worker's thread comes to sleep in epoll_wait with no timeout.
inline bool SleepsForGood(pid_t thread) {
  return Eventually([&] {
    // The call's number and arguments, of which the last two are known.
    std::string words[5];
    std::ifstream file("/proc/self/task/" + std::to_string(thread) +
                       "/syscall");
    for (std::string& word : words) file >> word;
    return words[3] == "0x100" && words[4].starts_with("0xffffffff");
  });
}

// Lets the process open no more descriptors.
class NoSpareDescriptors {
 public:
  NoSpareDescriptors() {
    getrlimit(RLIMIT_NOFILE, &before_);
    const int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    const rlimit limit = {static_cast<rlim_t>(lowest_free), before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  }
  ~NoSpareDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_;
};

// Runs a test on each back end, and checks that it leaks no descriptor.
class OnEachBackend : public testing::TestWithParam<IoBackend> {
 protected:
  void SetUp() override {
    ChooseIoBackend(GetParam());
    Scheduler pool({.threads = 1});
    if (pool.Spawn(CurrentIoBackend).Join() != GetParam()) {
      GTEST_SKIP() << "built without liburing, or the system refuses io_uring";
    }
  }
  void TearDown() override {
    ChooseIoBackend(IoBackend::kAutomatic);
    EXPECT_EQ(OpenDescriptors(), descriptors_);
  }

 private:
  const std::ptrdiff_t descriptors_ = OpenDescriptors();
};

#define WEFT_ON_EACH_BACKEND(Suite)                                     \
  class Suite : public OnEachBackend {};                                \
  INSTANTIATE_TEST_SUITE_P(                                             \
      , Suite, testing::Values(IoBackend::kEpoll, IoBackend::kIoUring), \
      [](const auto& test) { return test.index == 0 ? "Epoll" : "IoUring"; })

}  // namespace weft::test

#endif  // WEFT_RUNTIME_IO_TESTING_H_
