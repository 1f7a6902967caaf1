// What the echo benchmark's load and servers share.

#ifndef WEFT_TOOLS_BENCHMARKS_ECHO_H_
#define WEFT_TOOLS_BENCHMARKS_ECHO_H_

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "weft/net.h"

namespace weft::bench {

template <typename Result>
Result Check(Result result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::_Exit(EXIT_FAILURE);
}

// Each accepts that many connections and then echoes, with a
// buffer of `size` bytes for each connection, until it is killed.
struct EchoJob {
  Listener& listener;
  int connections;
  std::size_t size;
  // Only Weft's servers heed these.
  std::size_t threads;
  std::chrono::microseconds work;
};
void ServeWithWeft(const EchoJob& job);
void ServeWithWeftOnEpoll(const EchoJob& job);
void ServeWithAsio(const EchoJob& job);
void ServeWithBareRing(const EchoJob& job);
void ServeWithBareEpoll(const EchoJob& job);

}  // namespace weft::bench

#endif  // WEFT_TOOLS_BENCHMARKS_ECHO_H_
