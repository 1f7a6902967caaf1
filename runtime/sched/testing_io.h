// Connected sockets for the tests of descriptor waits.

#ifndef WEFT_RUNTIME_SCHED_TESTING_IO_H_
#define WEFT_RUNTIME_SCHED_TESTING_IO_H_

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstddef>
#include <vector>

namespace weft::test {

struct Pair {
  Pair() {
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
  }
  ~Pair() { close(ends[0]), close(ends[1]); }

  void Put(int end) const { EXPECT_EQ(write(ends[end], "x", 1), 1); }
  void Fill(int end) const {
    const std::vector<char> bytes(1 << 16);
    while (write(ends[end], bytes.data(), bytes.size()) > 0) {
    }
  }
  std::size_t Drain(int end) const {
    char bytes[4096];
    std::size_t total = 0;
    for (ssize_t size; (size = read(ends[end], bytes, sizeof bytes)) > 0;) {
      total += size;
    }
    return total;
  }

  int ends[2];
};

}  // namespace weft::test

#endif  // WEFT_RUNTIME_SCHED_TESTING_IO_H_
