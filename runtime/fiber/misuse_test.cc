// Misuse stops the process, with a message that names the fiber.

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>

#include "gtest/gtest.h"
#include "runtime/stack/testing.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace weft {
namespace {

TEST(MisuseDeathTest, ResumingAFinishedFiber) {
  Fiber fiber([] {}, {.name = "over\n"});
  fiber.Resume();
  EXPECT_DEATH(fiber.Resume(), R"(fiber "over\\x0a" was resumed after it fin)");
}

TEST(MisuseDeathTest, ResumingOrDestroyingARunningFiber) {
  Fiber fiber([&] { fiber.Resume(); }, {.name = "busy"});
  EXPECT_DEATH(fiber.Resume(), "\"busy\" was resumed while it is running");
  fiber.Reset([&] { fiber = {}; });
  EXPECT_DEATH(fiber.Resume(), "\"busy\" was destroyed or reset while");
}

TEST(MisuseDeathTest, ResumingFromASecondThread) {
  Fiber fiber([&] { std::thread([&] { fiber.Resume(); }).join(); },
              {.name = "shared"});
  EXPECT_DEATH(fiber.Resume(), "\"shared\" was resumed while it is running");
}

TEST(MisuseDeathTest, SuspendingOutsideAFiber) {
  EXPECT_DEATH(this_fiber::Suspend(), "outside a fiber");
  EXPECT_DEATH(Generator<int>([](auto&) { this_fiber::Suspend(); }).Next(),
               "outside a fiber");
}

TEST(MisuseDeathTest, YieldingFromOutsideTheGenerator) {
  Yielder<int>* escaped = nullptr;
  Generator<int> generator([&](auto& yield) { (*(escaped = &yield))(1); },
                           {.name = "leaky"});
  generator.Next();
  EXPECT_DEATH((*escaped)(2), "\"leaky\" was asked to yield from outside");
}

TEST(MisuseDeathTest, UsingAnEmptyHandle) {
  EXPECT_DEATH(Fiber().Resume(), "empty or was moved from");
  EXPECT_DEATH(Context().Switch(), "empty Context");
}

TEST(MisuseDeathTest, TakingAStackThatIsInUse) {
  Stack stack(128 << 10);
  EXPECT_DEATH(CallOnStack(stack, [&] { CallOnStack(stack, [] {}); }),
               "during a CallOnStack");
  const auto intrude = [&] { const Fiber intruder(stack, [] {}); };
  EXPECT_DEATH(CallOnStack(stack, [&] { Fiber(intrude).Resume(); }),
               "during a CallOnStack");
  EXPECT_DEATH(Context(stack,
                       [&](Transfer from) {
                         stack = {};
                         return std::move(from.context);
                       })
                   .Switch(),
               "by the code that runs on it");
  EXPECT_DEATH(Context(stack,
                       [&](Transfer from) {
                         CallOnStack(stack, [] {});
                         return std::move(from.context);
                       })
                   .Switch(),
               "by the code that runs on it");
  const Fiber fiber(stack, [] {}, "borrower");
  EXPECT_DEATH(stack = {}, "\"borrower\" still lives on a Stack");
}

TEST(MisuseDeathTest, NeverLettingGoWhenDestroyed) {
  auto destroy_stubborn = [] {
    Fiber(
        [] {
          for (;;) static_cast<void>(this_fiber::TrySuspend());
        },
        {.name = "stubborn"})
        .Resume();
  };
  EXPECT_DEATH(destroy_stubborn(),
               "\"stubborn\" is being destroyed, but keeps");
}

#ifdef __cpp_exceptions
TEST(MisuseDeathTest, DestroyingAFiberThatSuspendedUnderNoexcept) {
  struct Parks {
    ~Parks() { this_fiber::Suspend(); }
  };
  EXPECT_DEATH(Fiber([] { const Parks parks; }).Resume(),
               "FiberUnwind|terminat");
}

TEST(MisuseDeathTest, CancellingTheThreadInsideAFiber) {
#ifdef _LIBCPP_VERSION
  GTEST_SKIP() << "glibc cancels with GCC's unwinder, which crashes LLVM's";
#endif
  auto cancel = [] {
    std::thread([] {
      Fiber(
          [] {
            pthread_cancel(pthread_self());
            pthread_testcancel();
          },
          {.name = "cancelled"})
          .Resume();
    }).join();
  };
  EXPECT_DEATH(cancel(), "\"cancelled\" was left by pthread_exit");
}
#endif

TEST(MisuseDeathTest, MeasuringTheStackOfAStartedFiber) {
  Fiber fiber([] { this_fiber::Suspend(); }, {.name = "late"});
  fiber.Resume();
  EXPECT_DEATH(fiber.MeasureStack(), "\"late\" can start measuring");
  fiber.Resume();
}

// Uses more than a page of any size.
Fiber RunDeepFiber(std::string_view name) {
  Fiber fiber([] { test::Descend(100'000); }, {.name = name});
  fiber.Resume();
  return fiber;
}

// Only the first mark that is not exact is reported.
void ReadExactMarksAndThenTwoOthers() {
  TrimStackPool();
  RunDeepFiber("on a new stack").StackHighWater();
  Fiber([] {}, {.name = "after one that was asked"}).StackHighWater();
  RunDeepFiber("after a shallow one that was asked").StackHighWater();
  RunDeepFiber("not asked");
  SetStackMeasuring(true);
  RunDeepFiber("measured").StackHighWater();
  SetStackMeasuring(false);
  for (const char* name : {"first", "second"}) {
    RunDeepFiber("not asked");
    RunDeepFiber(name).StackHighWater();
  }
  std::fputs("end", stderr);
  std::_Exit(0);
}

TEST(MisuseDeathTest, AHighWaterMarkThatMayBeAnotherFibersIsReported) {
  EXPECT_EXIT(ReadExactMarksAndThenTwoOthers(), testing::ExitedWithCode(0),
              "\"first\" has no exact high-water mark[^\"]*starts\nend");
}

}  // namespace
}  // namespace weft
