// The host's crash handler gets its turn after an overflow, whatever happens to
// Weft's own report.

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "gtest/gtest.h"
#include "runtime/stack/testing.h"
#include "weft/fiber.h"

namespace weft {
namespace {

constexpr int kHandled = 42;
constexpr std::size_t kStackBytes = 64 << 10;
constexpr char kReport[] = "stack overflow in fiber \"victim\"";

void InstallHandler(std::size_t signal_stack_bytes = 256 << 10) {
  const std::size_t page = getpagesize();
  auto* memory =
      static_cast<char*>(mmap(nullptr, page + signal_stack_bytes, PROT_NONE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  stack_t stack = {};
  stack.ss_sp = memory + page;
  stack.ss_size = signal_stack_bytes;
  mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE);
  if (sigaltstack(&stack, nullptr) != 0) std::abort();
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    // The report has put back all that it borrowed.
    stack_t now;
    sigaltstack(nullptr, &now);
    const bool is_intact =
        now.ss_flags == SS_ONSTACK && signal(SIGURG, SIG_DFL) == SIG_IGN;
    _exit(is_intact ? kHandled : 1);
  };
  signal(SIGURG, SIG_IGN);
  sigaction(SIGSEGV, &action, nullptr);
}

template <typename Body>
void RunVictim(Body body) {
  Fiber(body, {.stack_size = kStackBytes, .name = "victim"}).Resume();
}

TEST(CrashReportDeathTest, FitsASignalStackOf8KiB) {
  EXPECT_EXIT((InstallHandler(8 << 10), RunVictim(test::Overflow)),
              testing::ExitedWithCode(kHandled), "\"victim\".*Descend.*more");
}

TEST(CrashReportDeathTest, GivesUpOnAFullPipe) {
  const auto overflow = [](std::size_t signal_stack_bytes) {
    InstallHandler(signal_stack_bytes);
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0) std::abort();
    while (write(ends[1], "x", 1) == 1) {
    }
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
    RunVictim(test::Overflow);
  };
  EXPECT_EXIT(overflow(256 << 10), testing::ExitedWithCode(kHandled), "");
  EXPECT_EXIT(overflow(8 << 10), testing::ExitedWithCode(kHandled), "");
}

// An unwinder reads the code at a return address that it has no table for.
__attribute__((noinline)) void OverflowBelowAWildReturnAddress() {
  static_cast<void* volatile*>(__builtin_frame_address(0))[1] =
      reinterpret_cast<void*>(std::uintptr_t{0x1000});
  test::Overflow();
  std::abort();
}

TEST(CrashReportDeathTest, SurvivesAFaultInTheUnwinder) {
  for (const std::size_t bytes : {8 << 10, 256 << 10}) {
    EXPECT_EXIT(
        (InstallHandler(bytes), RunVictim(OverflowBelowAWildReturnAddress)),
        testing::ExitedWithCode(kHandled), "\"victim\".*cut short");
  }
}

__attribute__((noinline)) void ThrowBelow(std::size_t depth) {
  void* used = __builtin_alloca(depth);
  asm volatile("" : : "r"(used) : "memory");
  try {
    throw depth;
  } catch (std::size_t) {  // NOLINT(bugprone-empty-catch)
  }
}

// The first throw to overflow does so at its deepest, where it holds the lock.
TEST(CrashReportDeathTest, SurvivesAnOverflowInsideAThrow) {
  const auto sink = [] {
    for (std::size_t depth = kStackBytes / 2;; depth += 16) ThrowBelow(depth);
  };
  EXPECT_EXIT((InstallHandler(), RunVictim(sink)),
              testing::ExitedWithCode(kHandled), kReport);
}

TEST(CrashReportDeathTest, OneReportIsWholeWhenTwoThreadsOverflow) {
  const auto overflow = [] {
    const std::jthread other([] { RunVictim(test::Overflow); });
    RunVictim(test::Overflow);
  };
  EXPECT_EXIT(overflow(), testing::KilledBySignal(SIGSEGV),
              "^weft: stack overflow[^\n]*\n(weft:   [^\n]*\n){3}");
}

}  // namespace
}  // namespace weft
