// What guest fibers do to a process: reports, signals and thread exit.

#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

TEST(ReportDeathTest, NamesAFiberWhoseEntryReturns) {
  TestFiber fiber([] {}, kRoomyContext, "job\n7");
  const char* const kReport = R"(fiber "job\\x0a7" returned from its entry)";
  EXPECT_DEATH(fiber.Run(), kReport);
  SetEntryReturnedHandler([](const FiberInfo&) {});
  EXPECT_DEATH(fiber.Run(), kReport);
  SetEntryReturnedHandler(nullptr);
}

TEST(ReportDeathTest, NamesAFiberThatOverflowed) {
  TestFiber fiber(
      [] {
        UseStack(12 << 10);
        Suspend();
      },
      10 << 10, "deep");
  EXPECT_DEATH(fiber.Run(), "fiber \"deep\" overflowed its context.*10240");
}

TEST(HostCallDeathTest, OverflowHitsAGuard) {
  TestFiber fiber([] {
    CallOnHostStack([] { UseStack(RunningStack().size() + (8 << 10)); });
    std::_Exit(0);
  });
  EXPECT_DEATH(fiber.Run(), "");
}

TEST(HostCallDeathTest, WithNoStackFailsOrNamesTheFiber) {
  SetHostStackSize(SIZE_MAX / 2);
  TestFiber fiber([] {
    Suspend(TryCallOnHostStack([](void*) { FAIL(); }, nullptr));
    CallOnHostStack([] {});
  });
  std::uint64_t status = 0;
  fiber.Run(&status);
  EXPECT_EQ(static_cast<std::int32_t>(status), SCE_FIBER_ERROR_AGAIN);
  EXPECT_DEATH(fiber.Run(), "\"test\" found no memory for a host stack");
  SetHostStackSize(kDefaultHostStackSize);
}

TEST(ExitDeathTest, WorksOnAFiber) {
  TestFiber fiber([] { std::exit(3); });
  EXPECT_EXIT(fiber.Run(), testing::ExitedWithCode(3), "");
}

// An emulator needs these signals for itself.
TEST(Signals, NoFaultHandlerIsInstalled) {
  TestFiber fiber([] { CallOnHostStack([] { Suspend(); }); });
  fiber.Run();
  for (const int signal : {SIGSEGV, SIGBUS}) {
    struct sigaction action;
    ASSERT_EQ(sigaction(signal, nullptr, &action), 0);
    EXPECT_EQ(action.sa_handler, SIG_DFL);
  }
}

volatile std::sig_atomic_t ticks;

TEST(Signals, DoNotHarmFibersThatShareAStack) {
  std::signal(SIGALRM, [](int) {
    UseStack(2 << 10);
    ticks = ticks + 1;
  });
  itimerval timer = {{0, 200}, {0, 200}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  std::uint64_t count = 0;
  TestFiber last(
      [&] {
        CallOnHostStack([&] { CallOnGuestStack([&] { ++count; }); });
        Suspend(count);
      },
      0);
  TestFiber first([&] { sceFiberSwitch(last.get(), 0, nullptr); }, 0);
  std::uint64_t runs = 0, value = 0;
  while (ticks < 1000 && first.Run(&value) == SCE_OK && value == ++runs) {
  }
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  EXPECT_GE(ticks, 1000);
}

// Gives what the thread passed to pthread_exit.
void* RunOnNewThread(TestFiber& fiber) {
  const auto run = [](void* argument) -> void* {
    static_cast<TestFiber*>(argument)->Run();
    return nullptr;
  };
  pthread_t thread;
  EXPECT_EQ(pthread_create(&thread, nullptr, run, &fiber), 0);
  void* returned = nullptr;
  pthread_join(thread, &returned);
  return returned;
}

TEST(ExitFiberAndCall, MayEndTheThread) {
  TestFiber fiber([&] {
    CallOnHostStack([&] {
      ExitFiberAndCall([](void* value) { pthread_exit(value); }, &fiber);
    });
  });
  EXPECT_EQ(RunOnNewThread(fiber), &fiber);
  EXPECT_EQ(sceFiberFinalize(fiber.get()), SCE_OK);
}

TEST(ThreadEnd, ExitsTheFiberThatItWasRunning) {
  TestFiber fiber([&] { pthread_exit(&fiber); });
  EXPECT_EQ(RunOnNewThread(fiber), &fiber);
  EXPECT_EQ(fiber.Listed()->state, State::kExited);
}

TEST(ThreadEnd, LetsALaterDestructorRunAFiber) {
  pthread_key_t key;
  int runs = 0;
  TestFiber fiber([&] {
    // Younger than Weft's key, so its destructor comes later.
    pthread_key_create(
        &key, [](void* self) { static_cast<TestFiber*>(self)->Run(); });
    pthread_setspecific(key, &fiber);
    for (;; Suspend()) ++runs;
  });
  RunOnNewThread(fiber);
  pthread_key_delete(key);
  EXPECT_EQ(runs, 2);
}

TEST(Fork, LeavesNoLockHeld) {
  ASSERT_EQ(InitializeContextless(FakeAddress(0)), SCE_OK);
  std::atomic<bool> done = false;
  std::thread writer([&] {
    while (!done) sceFiberRename(FakeAddress(0), "busy");
  });
  for (int i = 0; i < 30 && !HasFailure(); ++i) {
    if (fork() == 0) {
      alarm(10);
      std::_Exit(sceFiberFinalize(FakeAddress(0)) != SCE_OK);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  }
  done = true;
  writer.join();
}

TEST(ExitFiberAndCall, MayJumpPastRun) {
  static std::jmp_buf past_run;
  TestFiber fiber([] {
    ExitFiberAndCall([](void*) { std::longjmp(past_run, 1); }, nullptr);
  });
  static int life;  // A local could be lost in the jump.
  for (life = 0; life < 2; ++life) {
    if (setjmp(past_run) == 0) {
      fiber.Run();
      FAIL();
    }
    EXPECT_EQ(fiber.Initialize(), SCE_OK);
  }
}

}  // namespace
}  // namespace weft::guest
