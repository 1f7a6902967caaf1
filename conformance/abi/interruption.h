// A pair of contexts, and a signal handler that does its worst to them.

#ifndef WEFT_CONFORMANCE_ABI_INTERRUPTION_H_
#define WEFT_CONFORMANCE_ABI_INTERRUPTION_H_

#include <signal.h>

#include <atomic>

#include "conformance/abi/pair.h"

namespace weft::abi {

// The handler runs on the interrupted stack and scribbles on it. It checks that
// this stack's frame is not yet published, and that a backtrace either reaches
// the root of the thread or stops where it is meant to.
class Interruptions {
 public:
  Interruptions(Forms forms, int signal);
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions();

  // Switches to the peer and back, and checks the registers of both.
  void RoundTrip();

  int count() const { return count_; }
  void CheckSomeWereUnwound() const;

 private:
  static void Handle(int signal);
  void CheckBacktrace();

  Pair pair_;
  int signal_;
  struct sigaction previous_;
  std::atomic<int> count_ = 0;
  std::atomic<int> unwound_ = 0;
};

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_INTERRUPTION_H_
