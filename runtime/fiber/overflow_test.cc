// Faults on fibers' stacks. Only the children of these tests run fibers, so
// each child starts with no handler of Weft's.

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <utility>

#include "gtest/gtest.h"
#include "runtime/stack/testing.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/stack.h"

namespace weft {
namespace {

using test::Overflow;

constexpr FiberOptions kVictim = {.stack_size = 64 << 10, .name = "victim"};
constexpr char kReport[] =
    "weft: stack overflow in fiber \"victim\", stack size 65536 bytes";
// Emulators add a line of their own.
constexpr char kNoReport[] = "^(qemu[^\n]*\n)?$";

void ExpectSegv(void (*child)(), const std::string& output) {
  // Without the handler that a sanitizer may have installed.
  EXPECT_EXIT((signal(SIGSEGV, SIG_DFL), child()),
              testing::KilledBySignal(SIGSEGV), output);
}

void ExpectSuccess(bool (*child)(), const std::string& output = "^$") {
  EXPECT_EXIT(std::_Exit(!child()), testing::ExitedWithCode(0), output);
}

void OverflowAFiber() { Fiber(Overflow, kVictim).Resume(); }
void RunAFiber() {
  Fiber([] {}).Resume();
}

void Say(const char* text) {
  if (write(STDERR_FILENO, text, std::strlen(text)) < 0) std::abort();
}

void Handle(int number, void (*handler)(int, siginfo_t*, void*), int flags) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | flags;
  sigaddset(&action.sa_mask, SIGUSR2);
  sigaction(number, &action, nullptr);
}

volatile char* ProtectedPage() {
  return static_cast<char*>(
      mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

TEST(OverflowDeathTest, ReportsNameSizeAndBacktrace) {
  // The symbolizer finds no code in the list of mappings that QEMU makes up.
  const std::string symbol = WEFT_TEST_EMULATED ? "" : " [^\n]*Descend";
  ExpectSegv(OverflowAFiber,
             kReport + (".*#[0-9]+ 0x[0-9a-f]+" + symbol) + ".*more");
}

TEST(OverflowDeathTest, EscapesTheName) {
  ExpectSegv([] { Fiber(Overflow, {.name = "a\n\"b"}).Resume(); },
             R"(fiber "a\\x0a\\"b", stack size 262144 bytes)");
}

TEST(OverflowDeathTest, ReportsOnAThreadThatOnlyResumes) {
  ExpectSegv(
      [] {
        Fiber fiber(Overflow, kVictim);
        std::thread(&Fiber::Resume, &fiber).join();
      },
      kReport);
  ExpectSegv(
      [] {
        Stack stack(64 << 10);
        Context context(stack, [](Transfer from) {
          Overflow();
          return std::move(from.context);
        });
        std::thread([&] { std::move(context).Switch(); }).join();
      },
      "stack overflow in an unnamed fiber or context, stack size 65536");
}

// Taking a stack gives the thread its state, which must not pass for prepared.
TEST(OverflowDeathTest, ReportsOnAThreadThatTookAStackFirst) {
  ExpectSegv(
      [] { std::thread([] { Fiber(Overflow, kVictim).Resume(); }).join(); },
      kReport);
}

// Its far end lies 40 KiB or more past the end of the victim's stack.
__attribute__((noinline, no_sanitize("address"))) void UseALargeFrame() {
  volatile char frame[112 << 10];
  asm volatile("" : : "r"(frame));  // Or Clang keeps only the bytes in use.
  frame[0] = 1;
  frame[1] = frame[0];
}

TEST(OverflowDeathTest, CatchesALargeFrame) {
  ExpectSegv(
      [] {
        const Stack neighbor(kVictim.stack_size);
        Fiber(UseALargeFrame, kVictim).Resume();
      },
      kReport);
}

// Suspends ever deeper, so the first to reach the guard is a switch's own
// store.
[[noreturn]] __attribute__((no_sanitize("address"))) void SinkWhileSwitching() {
  for (;;) {
    void* untouched = __builtin_alloca(16);
    asm volatile("" : : "r"(untouched));
    this_fiber::Suspend();
  }
}

TEST(OverflowDeathTest, ReportsDuringASwitch) {
  ExpectSegv(
      [] {
        for (Fiber fiber(SinkWhileSwitching, kVictim);;) fiber.Resume();
      },
      kReport);
}

TEST(OverflowDeathTest, ReportsWhenASignalsFrameDoesNotFit) {
  if (WEFT_TEST_EMULATED) GTEST_SKIP() << "QEMU runs no handler for this";
  if (WEFT_TEST_TSAN) GTEST_SKIP() << "TSan blocks SIGSEGV in every handler";
  ExpectSegv(
      [] {
        Handle(SIGUSR1, [](int, siginfo_t*, void*) {}, 0);
        const auto body = [] {
          for (std::size_t depth = 0;; depth += 1000) {
            test::Descend(depth, [] { kill(getpid(), SIGUSR1); });
          }
        };
        Fiber(body, kVictim).Resume();
      },
      kReport);
}

TEST(OverflowDeathTest, TheSmallestStackTakesASignalInsideAnUnwinding) {
  ExpectSuccess([] {
    static volatile sig_atomic_t signals = 0;
    Handle(
        SIGUSR1, [](int, siginfo_t*, void*) { signals = getppid() >= 0; }, 0);
    const auto body = [] {
      struct Raiser {
        ~Raiser() { raise(SIGUSR1); }
      } const raiser;
#ifdef __cpp_exceptions
      this_fiber::Suspend();
#endif
    };
    Fiber(body, {.stack_size = 1}).Resume();
    return signals == 1;
  });
}

TEST(OverflowDeathTest, ChainsAndThenDiesByTheSignal) {
  ExpectSegv(
      [] {
        Handle(SIGSEGV, [](int, siginfo_t*, void*) { Say("the host's\n"); }, 0);
        OverflowAFiber();
      },
      std::string(kReport) + ".*the host's");
}

TEST(OverflowDeathTest, PassesOtherFaultsToTheHostWithItsMask) {
  ExpectSuccess([] {
    static volatile sig_atomic_t masked_faults = 0;
    const auto repair = [](int, siginfo_t* info, void*) {
      sigset_t mask;
      pthread_sigmask(SIG_BLOCK, nullptr, &mask);
      masked_faults = masked_faults + sigismember(&mask, SIGUSR2);
      mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
    };
    Handle(SIGSEGV, repair, 0);
    // Without Weft first, since QEMU loses the mask on RISC-V.
    *ProtectedPage() = 1;
    const int expected = 3 * masked_faults;
    Fiber([] { *ProtectedPage() = 1; }).Resume();
    *ProtectedPage() = 1;
    return masked_faults == expected;
  });
}

TEST(OverflowDeathTest, RunsAOneShotHandlerOnce) {
  ExpectSegv(
      [] {
        alarm(20);
        Handle(
            SIGSEGV, [](int, siginfo_t*, void*) { Say("once\n"); },
            SA_RESETHAND);
        Fiber([] { *ProtectedPage() = 1; }).Resume();
      },
      "^once\n(qemu[^\n]*\n)?$");
}

TEST(OverflowDeathTest, LeavesOtherFaultsAndSentSignalsFatal) {
  ExpectSegv([] { Fiber([] { *ProtectedPage() = 1; }).Resume(); }, kNoReport);
  ExpectSegv([] { RunAFiber(), raise(SIGSEGV); }, kNoReport);
}

TEST(OverflowDeathTest, CanBeTurnedOffEarlyOrLate) {
  ExpectSegv([] { DisableOverflowReports(), OverflowAFiber(); }, kNoReport);
  ExpectSuccess([] {
    signal(SIGSEGV, SIG_IGN);
    RunAFiber();
    DisableOverflowReports();
    return signal(SIGSEGV, SIG_DFL) == SIG_IGN;
  });
}

TEST(OverflowDeathTest, AStackAloneInstallsNoHandler) {
  ExpectSuccess([] {
    signal(SIGSEGV, SIG_IGN);
    const Stack stack(1);
    return signal(SIGSEGV, SIG_DFL) == SIG_IGN;
  });
}

TEST(OverflowDeathTest, KeepsTheAlternateStackThatAThreadHas) {
  ExpectSuccess([] {
    static char memory[256 << 10];
    stack_t stack = {};
    stack.ss_sp = memory;
    stack.ss_size = sizeof memory;
    sigaltstack(&stack, nullptr);
    RunAFiber();
    sigaltstack(nullptr, &stack);
    return stack.ss_sp == memory;
  });
}

template <bool kTop>
void ReadAHibernatedStack() {
  const std::byte* deepest = nullptr;
  const auto pause = [&] {
    deepest = static_cast<std::byte*>(__builtin_frame_address(0));
    this_fiber::Suspend();
  };
  Fiber fiber([&] { test::Descend(20'000, pause); }, kVictim);
  fiber.Resume();
  fiber.Hibernate();
  const volatile std::byte* stray = kTop ? &fiber.stack().back() : deepest;
  std::_Exit(static_cast<int>(*stray));
}

TEST(HibernateDeathTest, AStrayReadFaultsWithAReport) {
  const char* report = "access to the hibernated stack of fiber \"victim\"";
  ExpectSegv(ReadAHibernatedStack<true>, report);
  ExpectSegv(ReadAHibernatedStack<false>, report);
}

TEST(HibernateDeathTest, LeavesTheGuardInPlace) {
  ExpectSegv(
      [] {
        Fiber fiber(Overflow, kVictim);
        fiber.Hibernate();
        fiber.Resume();
      },
      kReport);
}

TEST(HibernateDeathTest, RefusesARunningFiber) {
  Fiber fiber;
  EXPECT_DEATH((fiber = Fiber([&] { fiber.Hibernate(); }, kVictim)).Resume(),
               "\"victim\" was told to hibernate while it is running");
}

TEST(ForkDeathTest, AChildGoesOnWithItsThreadsFibers) {
  if (WEFT_TEST_TSAN) {
    GTEST_SKIP() << "TSan counts fibers as threads, and is unsound after a "
                    "fork with threads";
  }
  ExpectSuccess(
      [] {
        const auto body = [] {
          this_fiber::Suspend();
          this_fiber::Suspend();
          Overflow();
        };
        signal(SIGSEGV, SIG_DFL);
        Fiber awake(body);
        Fiber hibernated(body, kVictim);
        awake.Resume();
        hibernated.Resume();
        hibernated.Hibernate();
        if (fork() == 0) {
          awake.Resume();
          RunAFiber();
          for (;;) hibernated.Resume();
        }
        int status = 0;
        wait(&status);
        return testing::KilledBySignal(SIGSEGV)(status);
      },
      kReport);
}

}  // namespace
}  // namespace weft
