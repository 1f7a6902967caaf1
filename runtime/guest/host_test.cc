// The host interface on one thread.

#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

TEST(HostCall, HasRoomThoughTheContextHasNone) {
  std::unique_ptr<int> result;
  TestFiber fiber(
      [&] {
        result = CallOnHostStack([] {
          UseStack(512 << 10);
          return std::make_unique<int>(7);
        });
        Suspend();
      },
      10 << 10);
  EXPECT_EQ(fiber.Run(), SCE_OK);
  EXPECT_EQ(*result, 7);
  EXPECT_TRUE(fiber.FenceIsIntact());
}

TEST(HostCall, IsAPlainCallOffAFiber) {
  EXPECT_EQ(CallOnHostStack([] { return CallOnGuestStack([] { return 3; }); }),
            3);
  EXPECT_TRUE(CallOnHostStack(RunningStack).empty());
}

// Alternates between the stacks, suspending at the deepest point.
int Descend(std::span<std::byte> guest_stack, int depth) {
  EXPECT_TRUE(Contains(guest_stack, StackPosition()));
  EXPECT_EQ(RunningStack().data(), guest_stack.data());
  if (depth == 0) return Suspend(), 0;
  const volatile int kept = depth;
  const int below = CallOnHostStack([&] {
    EXPECT_FALSE(Contains(guest_stack, StackPosition()));
    EXPECT_TRUE(Contains(RunningStack(), StackPosition()));
    EXPECT_EQ(CallOnHostStack(RunningStack).data(), RunningStack().data());
    return CallOnGuestStack([&] { return Descend(guest_stack, depth - 1); });
  });
  return below + kept;
}

TEST(HostCall, NestsWithCallsBackIntoTheGuest) {
  TestFiber fiber([&] { Suspend(Descend(fiber.context(), 4)); });
  std::uint64_t sum = 0;
  fiber.Run();
  fiber.Run(&sum);
  EXPECT_EQ(sum, 10U);
}

// WebAssembly has the names of the rounding modes, but only one mode.
#if defined(FE_UPWARD) && !defined(__EMSCRIPTEN__)
TEST(HostCall, SharesFloatingPointControlAsACallDoes) {
  TestFiber fiber([] {
    std::fesetround(FE_UPWARD);
    EXPECT_EQ(CallOnHostStack([] { return std::fegetround(); }), FE_UPWARD);
    CallOnHostStack([] { std::fesetround(FE_DOWNWARD); });
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
    Suspend();
  });
  fiber.Run();
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}
#endif

TEST(HostCall, GetsTheSizeAskedFor) {
  TestFiber fiber([] {
    for (;;) Suspend(CallOnHostStack(RunningStack).size());
  });
  std::uint64_t size = 0;
  fiber.Run(&size);
  EXPECT_GE(size, kDefaultHostStackSize);
  SetHostStackSize(4 * kDefaultHostStackSize);
  fiber.Run(&size);
  EXPECT_GE(size, 4 * kDefaultHostStackSize);
  SetHostStackSize(kDefaultHostStackSize);
}

// How many stacks 50 lives of a fiber use, each ending in two nested host calls
// that `leave` and then `end` abandon.
std::size_t CountHostStacks(std::size_t context_size, void (*leave)(),
                            void (*end)(TestFiber&)) {
  std::set<std::byte*> stacks;
  const auto on_host = [&](auto next) {
    CallOnHostStack([&] {
      stacks.insert(RunningStack().data());
      CallOnGuestStack(next);
    });
  };
  TestFiber fiber([&] { on_host([&] { on_host(leave); }); }, context_size);
  for (int life = 0; life < 50; ++life) {
    EXPECT_EQ(fiber.Run(), SCE_OK);
    end(fiber);
  }
  return stacks.size();
}

TEST(HostCall, GivesItsStackBackHoweverItsFramesEnd) {
  const auto suspend = [] { Suspend(); };
  const auto initialize = [](TestFiber& fiber) { fiber.Initialize(); };
  const auto finalize = [](TestFiber& fiber) {
    EXPECT_EQ(sceFiberFinalize(fiber.get()), SCE_OK);
    fiber.Initialize();
  };
  EXPECT_LE(CountHostStacks(kRoomyContext, suspend, finalize), 4U);
  EXPECT_LE(CountHostStacks(kRoomyContext, suspend, initialize), 4U);
  EXPECT_LE(CountHostStacks(kRoomyContext, [] { ExitFiber(); }, finalize), 4U);
  EXPECT_LE(CountHostStacks(0, suspend, [](TestFiber&) {}), 4U);
}

TEST(RunningStack, OfAContextlessFiberIsBelowRun) {
  void* const above_run = __builtin_frame_address(0);
  TestFiber fiber(
      [&] {
        EXPECT_TRUE(Contains(RunningStack(), StackPosition()));
        EXPECT_FALSE(Contains(RunningStack(), above_run));
        Suspend(static_cast<std::byte*>(above_run) - &RunningStack().back());
      },
      0);
  std::uint64_t distance = 0;
  fiber.Run(&distance);
  EXPECT_LT(distance, 32U << 10);
}

TEST(ExitFiber, EndsRunAndUnwindsNothing) {
  struct Tripwire {
    ~Tripwire() { ADD_FAILURE(); }
  };
  EXPECT_EQ(ExitFiber(), SCE_FIBER_ERROR_PERMISSION);
  TestFiber fiber([] {
    Tripwire tripwire;
    CallOnHostStack([] { ExitFiber(-5, 42); });
  });
  for (int life = 0; life < 2; ++life) {
    std::uint64_t value = 0;
    EXPECT_EQ(fiber.Run(&value), -5);
    EXPECT_EQ(value, 42U);
    EXPECT_EQ(fiber.Run(), SCE_FIBER_ERROR_STATE);
    EXPECT_EQ(fiber.Initialize(), SCE_OK);
  }
}

TEST(ExitFiber, CanCallAFunctionOffTheFiberFirst) {
  TestFiber fiber([&] {
    ExitFiberAndCall(
        [](void* argument) {
          auto& exited = *static_cast<TestFiber*>(argument);
          EXPECT_FALSE(Contains(exited.context(), StackPosition()));
          EXPECT_EQ(sceFiberFinalize(exited.get()), SCE_OK);
          TestFiber other([] { ExitFiber(9); });
          EXPECT_EQ(other.Run(), 9);
        },
        &fiber);
  });
  EXPECT_EQ(fiber.Run(), SCE_OK);
  EXPECT_FALSE(fiber.Listed());
}

std::string faulted;

void NoteAndExit(const FiberInfo& fiber) {
  EXPECT_FALSE(Contains(fiber.context, StackPosition()));
  faulted = fiber.name;
  ExitFiber(SCE_FIBER_ERROR_STATE);
}

TEST(Handler, HearsOfAnEntryThatReturns) {
  EXPECT_EQ(SetEntryReturnedHandler(NoteAndExit), nullptr);
  TestFiber fiber([] {}, kRoomyContext, "returner");
  EXPECT_EQ(fiber.Run(), SCE_FIBER_ERROR_STATE);
  EXPECT_EQ(faulted, "returner");
  EXPECT_EQ(SetEntryReturnedHandler(nullptr), NoteAndExit);
}

TEST(Handler, HearsOfAnOverflowAndTheTargetStaysIdle) {
  SetOverflowHandler(NoteAndExit);
  TestFiber target([] { SuspendForever(0, 0); });
  target.Run();
  TestFiber fiber([&] { sceFiberSwitch(target.get(), 0, nullptr); },
                  kRoomyContext, "deep");
  fiber.DamageSignature();
  EXPECT_EQ(fiber.Run(), SCE_FIBER_ERROR_STATE);
  EXPECT_EQ(faulted, "deep");
  EXPECT_EQ(target.Run(), SCE_OK);
  SetOverflowHandler(nullptr);
}

TEST(Handler, MaySuspend) {
  SetOverflowHandler([](const FiberInfo&) {
    for (std::uint64_t count = 1;; ++count) Suspend(count);
  });
  TestFiber fiber([] { Suspend(); });
  fiber.DamageSignature();
  std::uint64_t count = 0;
  fiber.Run();
  fiber.Run(&count);
  EXPECT_EQ(count, 2U);
  SetOverflowHandler(nullptr);
}

using Switches = std::vector<std::pair<SceFiber*, SceFiber*>>;
Switches observed;

TEST(Observer, SeesEachSwitchAndCanMakeNone) {
  TestFiber second([] { SuspendForever(0, 0); });
  TestFiber first([&] {
    EXPECT_EQ(sceFiberSwitch(first.get(), 0, nullptr), SCE_FIBER_ERROR_STATE);
    sceFiberSwitch(second.get(), 0, nullptr);
    ExitFiber();
  });
  second.Run();
  SetSwitchObserver([](SceFiber* from, SceFiber* to) {
    observed.emplace_back(from, to);
    SceFiber* const either = from ? from : to;
    EXPECT_EQ(sceFiberRun(either, 0, nullptr), SCE_FIBER_ERROR_PERMISSION);
    EXPECT_EQ(sceFiberReturnToThread(0, nullptr), SCE_FIBER_ERROR_PERMISSION);
    EXPECT_EQ(sceFiberFinalize(either), SCE_FIBER_ERROR_STATE);
  });
  first.Run();
  first.Run();
  SetSwitchObserver(nullptr);
  second.Run();
  EXPECT_EQ(std::exchange(observed, {}), (Switches{{nullptr, first.get()},
                                                   {first.get(), second.get()},
                                                   {second.get(), nullptr},
                                                   {nullptr, first.get()},
                                                   {first.get(), nullptr}}));
}

#ifdef __cpp_exceptions
TEST(Exceptions, BelongToTheFiber) {
  TestFiber fiber([] {
    EXPECT_FALSE(std::current_exception());
    try {
      throw 1;
    } catch (int) {
      Suspend();
      EXPECT_THROW(throw, int);
    }
    Suspend();
  });
  for (int i = 0; i < 2; ++i) {
    try {
      throw 'c';
    } catch (char) {
      fiber.Run();
      EXPECT_THROW(throw, char);
    }
  }
}
#endif

}  // namespace
}  // namespace weft::guest
