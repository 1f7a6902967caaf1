// `exit` gives its status, though it destroys statics that are still in use.

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr int kStatus = 7;
[[noreturn]] void Exit() { std::exit(kStatus); }

void ExpectStatus(void (*program)()) {
  EXPECT_EXIT(program(), testing::ExitedWithCode(kStatus), "");
}

TEST(ExitDeathTest, FromAFiberThatAStaticOwns) {
  ExpectStatus([] {
    static Fiber fiber(Exit);
    fiber.Resume();
  });
  ExpectStatus([] {
    Fiber([] {}).Resume();
    static const auto outer = std::make_unique<Fiber>([] {
      static Generator<int> inner([](auto&) { Exit(); });
      inner.Next();
    });
    outer->Resume();
  });
}

TEST(ExitDeathTest, WhileAStaticFiberRunsOnAnotherThread) {
  ExpectStatus([] {
    static std::atomic<bool> started = false;
    static Fiber fiber([] {
      started = true;
      for (;;) std::this_thread::yield();
    });
    std::thread([] { fiber.Resume(); }).detach();
    while (!started) std::this_thread::yield();
    Exit();
  });
}

// So large that releasing it would free its pages at once.
constexpr std::size_t kUncached = 64 << 20;

TEST(ExitDeathTest, FromCodeOnAStaticStack) {
  ExpectStatus([] {
    static Stack stack(kUncached);
    CallOnStack(stack, Exit);
  });
  ExpectStatus([] {
    static Stack stack(kUncached);
    Context(stack, [](Transfer) -> Context { Exit(); }).Switch();
  });
  ExpectStatus([] {
    static Stack stack(kUncached);
    Fiber(stack, Exit).Resume();
  });
}

TEST(Errno, SurvivesTheWholeLifeOfManyFibers) {
  std::thread([] {
    errno = EDOM;
    {
      static const FiberLocal<int> local;
      // Enough for each kind of guard, and to overflow every cache.
      std::vector<Fiber> fibers(5000);
      for (Fiber& fiber : fibers) {
        fiber = Fiber([] { ++*local, this_fiber::Suspend(); });
        fiber.Resume();
        ASSERT_EQ(errno, EDOM);
      }
      for (Fiber* fiber : {&fibers.front(), &fibers.back()}) {
        fiber->Hibernate();
        fiber->Resume();
        EXPECT_GT(fiber->StackHighWater(), 0U);
      }
    }
    TrimStackPool();
    EXPECT_EQ(errno, EDOM);
  }).join();
}

}  // namespace
}  // namespace weft
