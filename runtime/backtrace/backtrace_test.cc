#include <gtest/gtest.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/backtrace/memory_reader.h"
#include "runtime/backtrace/thread_backtrace.h"
#include "runtime/base/sanitizers.h"
#include "weft/arch/attributes.h"

namespace weft::internal {
namespace {

// What a thread under test waits for, in the way of its choice.
struct Gate {
  Gate() { EXPECT_EQ(pipe(ends), 0); }
  ~Gate() { close(ends[0]); }

  std::atomic<bool> is_reached = false, is_open = false;
  std::atomic<int> interruptions = 0;
  std::mutex mutex;
  int ends[2];
};

// The assignments after each call keep it from becoming a jump.

WEFT_OPAQUE void Spins(Gate& gate) {
  while (!gate.is_open) gate.is_reached = true;
}

WEFT_OPAQUE void Polls(Gate& gate) {
  pollfd request = {gate.ends[0], POLLIN, 0};
  gate.is_reached = true;
  gate.interruptions += poll(&request, 1, -1) < 0;
}

WEFT_OPAQUE void Sleeps(Gate& gate) {
  gate.is_reached = true;
  while (!gate.is_open) gate.interruptions += usleep(20'000) < 0;
}

WEFT_OPAQUE void Locks(Gate& gate) {
  gate.is_reached = true;
  const std::lock_guard lock(gate.mutex);
}

// Leaves whole frames behind, below what its caller's next call overwrites.
WEFT_OPAQUE int Litter(int depth) {
  volatile int results[32];
  results[0] = depth > 0 ? Litter(depth - 1) : 0;
  return results[0];
}

// The unused array needs a frame pointer, and holds what Litter left.
WEFT_OPAQUE void LocksAboveLitter(Gate& gate) {
  void* volatile unused = __builtin_alloca(2048 + gate.interruptions);
  gate.is_reached = unused != nullptr;
  gate.mutex.lock();
  gate.mutex.unlock();
  unused = nullptr;
}

// Is about to enter a system call as often as can be.
WEFT_OPAQUE void Alternates(Gate& gate) {
  while (!gate.is_open) {
    for (int i = 0; i < 3000; ++i) gate.is_reached = true;
    gate.interruptions += usleep(1) < 0;
  }
}

WEFT_OPAQUE void Outer(void (*body)(Gate&), Gate& gate) {
  Litter(8);
  if (body == LocksAboveLitter) {
    LocksAboveLitter(gate);
    Litter(0);
  } else {
    body(gate);
  }
  gate.is_reached = true;
}

// A thread that stays in `body` while this exists.
class Subject {
 public:
  explicit Subject(void (*body)(Gate&)) {
    gate_.mutex.lock();
    thread_ = std::thread([this, body] {
      number_ = CurrentThreadNumber();
      Outer(body, gate_);
    });
    while (!gate_.is_reached) std::this_thread::yield();
  }
  ~Subject() {
    gate_.is_open = true;
    gate_.mutex.unlock();
    close(gate_.ends[1]);
    thread_.join();
    EXPECT_EQ(gate_.interruptions, 0);
  }

  std::string Calls() const {
    std::vector<char> room(32 << 10);
    return std::string(DescribeCalls(number_, MemoryReader(), room));
  }

 private:
  Gate gate_;
  std::atomic<int> number_ = 0;
  std::thread thread_;
};

// Whether `function` is listed, with Outer as its caller and nothing guessed.
testing::AssertionResult Shows(const std::string& calls, const char* function) {
  // ThreadSanitizer delays signals, so a running thread's calls are guesses.
  if (tsan::CurrentFiber && std::string_view(function) == "Spins") {
    return testing::AssertionResult(calls.find(function) != calls.npos)
           << calls;
  }
  const std::size_t next_line = calls.find('\n', calls.find(function));
  const bool is_right = next_line != std::string::npos &&
                        calls.find("Outer") < calls.find('\n', next_line + 1) &&
                        calls.find('?') == std::string::npos;
  return testing::AssertionResult(is_right) << calls;
}

class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

TEST(ThreadBacktrace, NamesTheFunctionThatRuns) {
  EXPECT_TRUE(Shows(Subject(Spins).Calls(), "Spins"));
}

TEST(ThreadBacktrace, NeedsNoSignalForABlockedThread) {
  const BlockedSignals blocked;
  EXPECT_TRUE(Shows(Subject(Polls).Calls(), "Polls"));
  EXPECT_TRUE(Shows(Subject(Sleeps).Calls(), "Sleeps"));
  EXPECT_TRUE(Shows(Subject(Locks).Calls(), "Locks"));
}

TEST(ThreadBacktrace, FindsTheFramePointerAmongOldFrames) {
  const BlockedSignals blocked;
  EXPECT_TRUE(Shows(Subject(LocksAboveLitter).Calls(), "LocksAboveLitter"));
}

TEST(ThreadBacktrace, CutsNoSystemCallShort) {
  for (const auto body : {Polls, Sleeps, Alternates}) {
    const Subject subject(body);
    for (int i = 0; i < 100; ++i) subject.Calls();
  }
}

std::atomic<int> hosts_calls = 0;
void HostsHandler(int) { ++hosts_calls; }

TEST(ThreadBacktrace, LeavesTheHostsSignalsAlone) {
  const Subject subject(Spins);
  signal(SIGURG, HostsHandler);
  EXPECT_TRUE(Shows(subject.Calls(), "Spins"));
  EXPECT_EQ(signal(SIGWINCH, HostsHandler), SIG_DFL);
  EXPECT_TRUE(subject.Calls().starts_with("  (no backtrace"));
  EXPECT_EQ(signal(SIGURG, SIG_DFL), HostsHandler);
  EXPECT_EQ(signal(SIGWINCH, SIG_DFL), HostsHandler);
  EXPECT_EQ(hosts_calls, 0);
}

TEST(ThreadBacktrace, ServesSeveralCallersAtOnce) {
  const auto check = [] {
    const Subject subject(Spins);
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(Shows(subject.Calls(), "Spins"));
  };
  const std::jthread other(check);
  check();
}

TEST(MemoryReader, StopsAtAnUnreadablePage) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  auto* memory =
      static_cast<std::byte*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(memory, page, std::byte{7});
  ASSERT_EQ(mprotect(memory + page, page, PROT_NONE), 0);
  const MemoryReader reader;
  std::byte copy[100] = {};
  EXPECT_EQ(reader.Copy(memory + page - 40, copy), 40U);
  EXPECT_EQ(std::ranges::count(copy, std::byte{7}), 40);
  EXPECT_EQ(reader.Copy(nullptr, copy), 0U);
  munmap(memory, 2 * page);
}

}  // namespace
}  // namespace weft::internal
