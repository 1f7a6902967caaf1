// What an emulator does around guest fibers: signal handlers, jumps out of host
// calls, and threads on stacks of the guest's making.

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <set>
#include <span>
#include <system_error>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/alternate_stack.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

void HandleOnAlternateStack(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  ASSERT_EQ(sigaction(signal, &action, nullptr), 0);
}

int handled;

TEST(Handler, GetsRoomAndSurvivesASecondSignal) {
  AlternateStack alternate;
  HandleOnAlternateStack(SIGUSR2, [](int) {
    UseStack(16 << 10);
    ++handled;
  });
  HandleOnAlternateStack(SIGUSR1, [](int) {
    const volatile int kept = 5;
    CallOnHostStack([] {
      UseStack(512 << 10);
      raise(SIGUSR2);
    });
    handled += kept;
  });
  handled = 0;
  TestFiber fiber([] {
    raise(SIGUSR1);
    CallOnHostStack([] { raise(SIGUSR1); });
    Suspend();
  });
  EXPECT_EQ(fiber.Run(), SCE_OK);
  EXPECT_EQ(handled, 12);
  EXPECT_TRUE(alternate.IsInstalled());
}

sigjmp_buf landing;

// Not siglongjmp by name: a fortified one refuses to jump to another stack.
extern "C" [[noreturn]] void Jump(sigjmp_buf, int) asm("siglongjmp");

TEST(Handler, MayLeaveAHostCallByAJumpOrByExitFiber) {
  AlternateStack alternate;
  HandleOnAlternateStack(
      SIGUSR1, [](int) { CallOnHostStack([] { Jump(landing, 1); }); });
  HandleOnAlternateStack(SIGUSR2,
                         [](int) { CallOnHostStack([] { ExitFiber(3); }); });
  TestFiber fiber([&] {
    if (sigsetjmp(landing, 1) == 0) raise(SIGUSR1);
    if (sigsetjmp(landing, 1) == 0) raise(SIGUSR1);
    EXPECT_TRUE(CallOnHostStack([&] { return alternate.IsInstalled(); }));
    raise(SIGUSR2);
  });
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  EXPECT_EQ(fiber.Run(), 3);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  EXPECT_TRUE(alternate.IsInstalled());
}

std::set<std::byte*> host_stacks;

void JumpFromHost() {
  CallOnHostStack([] {
    host_stacks.insert(RunningStack().data());
    Jump(landing, 1);
  });
}

void JumpFromCallback() {
  CallOnHostStack([] {
    host_stacks.insert(RunningStack().data());
    CallOnGuestStack([] { Jump(landing, 1); });
  });
}

void JumpFromNestedHost() {
  CallOnHostStack([] { CallOnGuestStack(JumpFromHost); });
}

// Its frames fill the stack, as a guest's do.
WEFT_OPAQUE void CallAtDepth(int depth, void (*function)()) {
  volatile char frame[96];
  for (volatile char& byte : frame) byte = 1;
  depth == 0 ? function() : CallAtDepth(depth - 1, function);
  frame[0] = 0;
}

TEST(Jump, OutOfAHostCallLeaksNoStack) {
  for (const std::size_t context_size : {kRoomyContext, std::size_t{0}}) {
    for (const auto jump :
         {JumpFromHost, JumpFromCallback, JumpFromNestedHost}) {
      host_stacks.clear();
      TestFiber fiber(
          [&] {
            static int round;  // A local could be lost in the jump.
            // Deeper and deeper, and then back up.
            for (round = -100; round < 100; ++round) {
              if (sigsetjmp(landing, 0) == 0) {
                CallAtDepth(8 * (100 - std::abs(round)), jump);
              }
            }
            const std::span<std::byte> guest_stack = RunningStack();
            EXPECT_TRUE(Contains(guest_stack, StackPosition()));
            EXPECT_FALSE(Contains(guest_stack, CallOnHostStack(StackPosition)));
            Suspend();
          },
          context_size);
      EXPECT_EQ(fiber.Run(), SCE_OK);
      EXPECT_LE(host_stacks.size(), 12U);
    }
  }
}

TEST(Jump, FromACallbackIntoItsHostCallLeavesThatCallUsable) {
  TestFiber fiber([&] {
    Suspend(CallOnHostStack([&] {
      if (sigsetjmp(landing, 0) == 0) CallOnGuestStack(JumpFromHost);
      return Contains(fiber.context(), CallOnGuestStack(StackPosition));
    }));
  });
  std::uint64_t on_context = 0;
  fiber.Run(&on_context);
  EXPECT_EQ(on_context, 1U);
}

TEST(Jump, OutOfAHostCallDoesNotPreventSaving) {
  TestFiber fiber([] {
    if (sigsetjmp(landing, 0) == 0) JumpFromHost();
    Suspend();
  });
  fiber.Run();
  std::error_code error;
  SaveState(error);
  EXPECT_FALSE(error) << error.message();
}

// Runs `body` on `stack`, of which neither Weft nor the C library is told.
void OnOwnStack(std::span<std::byte> stack, const std::function<void()>& body) {
  static const std::function<void()>* current;
  current = &body;
  ucontext_t back, there;
  getcontext(&there);
  there.uc_stack = {stack.data(), 0, stack.size()};
  there.uc_link = &back;
  makecontext(&there, [] { (*current)(); }, 0);
  swapcontext(&back, &there);
}

TEST(GuestMadeStack, GetsItsCallbacksAtAnyDepthThoughUndeclared) {
  std::vector<std::byte> stack(1 << 20);
  static std::span<std::byte> bounds;
  bounds = stack;
  TestFiber fiber(
      [] {
        CallAtDepth(1000, [] {
          const std::span<std::byte> reported = RunningStack();
          EXPECT_TRUE(Contains(bounds, &reported.front()));
          EXPECT_TRUE(Contains(reported, __builtin_frame_address(0)));
          CallOnHostStack([] {
            EXPECT_FALSE(Contains(bounds, StackPosition()));
            EXPECT_TRUE(Contains(bounds, CallOnGuestStack(StackPosition)));
          });
        });
        Suspend(1);
      },
      0);
  std::uint64_t done = 0;
  OnOwnStack(stack, [&] { fiber.Run(&done); });
  EXPECT_EQ(done, 1U);
}

TEST(GuestMadeStack, OnceDeclaredIsLeftForHostCallsOffAFiberToo) {
  std::vector<std::byte> stack(64 << 10);
  TestFiber fiber(
      [&] {
        EXPECT_EQ(RunningStack().data(), stack.data());
        EXPECT_EQ(SetThreadStack({}), SCE_FIBER_ERROR_PERMISSION);
        Suspend();
      },
      0);
  std::thread([&] {
    ASSERT_EQ(SetThreadStack(stack), SCE_OK);
    EXPECT_TRUE(CallOnHostStack(RunningStack).empty());
    OnOwnStack(stack, [&] {
      EXPECT_EQ(RunningStack().size(), stack.size());
      CallOnHostStack([&] {
        UseStack(512 << 10);
        EXPECT_TRUE(Contains(stack, CallOnGuestStack(StackPosition)));
      });
      EXPECT_EQ(fiber.Run(), SCE_OK);
      // The thread ends with this call under way.
      CallOnHostStack([] { pthread_exit(nullptr); });
    });
    ADD_FAILURE();
  }).join();
}

TEST(ThreadExit, PassesThroughAHostCall) {
  std::thread([] {
    CallOnHostStack([] { pthread_exit(nullptr); });
    ADD_FAILURE();
  }).join();
  TestFiber fiber([] { CallOnHostStack([] { pthread_exit(nullptr); }); });
  std::thread([&] { ADD_FAILURE() << fiber.Run(); }).join();
  EXPECT_EQ(fiber.Listed()->state, State::kExited);
}

TEST(ExitDeathTest, GivesItsStatusFromAHostCallOrACallback) {
  TestFiber host([] { CallOnHostStack([] { std::exit(4); }); }, 1024);
  EXPECT_EXIT(host.Run(), testing::ExitedWithCode(4), "");
  TestFiber bare(
      [] { CallOnHostStack([] { CallOnGuestStack([] { std::exit(5); }); }); },
      0);
  EXPECT_EXIT(bare.Run(), testing::ExitedWithCode(5), "");
}

TEST(ThreadEnd, UnmapsTheObserversStack) {
  static void* position = nullptr;
  // The kernel takes the bytes there for a path.
  const auto is_mapped = [] {
    return access(static_cast<char*>(position), F_OK) == 0 || errno != EFAULT;
  };
  TestFiber fiber([] { Suspend(); });
  SetSwitchObserver([](SceFiber*, SceFiber*) { position = StackPosition(); });
  std::thread([&] {
    fiber.Run();
    EXPECT_TRUE(is_mapped());
  }).join();
  SetSwitchObserver(nullptr);
  EXPECT_FALSE(is_mapped());
}

}  // namespace
}  // namespace weft::guest
