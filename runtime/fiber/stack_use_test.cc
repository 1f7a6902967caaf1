// Hibernation and the high-water mark.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <system_error>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/stack/testing.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/generator.h"
#include "weft/inspect.h"
#include "weft/stack.h"

namespace weft {
namespace {

using test::Descend;

// A page, what the body's own frames take, and what instrumentation adds.
constexpr std::size_t kSlack = 72 << 10;

// Checks that locals survive `pause`, at their addresses.
template <typename Pause>
__attribute__((noinline)) void HoldLocalsAcross(const Pause& pause) {
  volatile int numbers[300];
  volatile int* volatile last = &numbers[299];
  std::iota(numbers, numbers + 300, 1);
  pause();
  EXPECT_EQ(std::accumulate(numbers, last + 1, 0), 300 * 301 / 2);
}

void Pause() { this_fiber::Suspend(); }

// Gives how often the fiber was resumed.
int HibernateAtEveryPause(Fiber fiber) {
  int resumes = 0;
  for (; !fiber.done(); ++resumes) {
    fiber.Hibernate();
    fiber.Hibernate();
    EXPECT_EQ(fiber.state(), Fiber::State::kHibernated);
    fiber.Resume();
  }
  fiber.Hibernate();
  EXPECT_EQ(fiber.state(), Fiber::State::kDone);
  return resumes;
}

TEST(Hibernate, KeepsLocalsAndCapturesAtAnyDepthAndSize) {
  for (const std::size_t size : {256 << 10, 8 << 20}) {
    const auto body = [depths = std::vector<std::size_t>{0, 100'000, 5000}] {
      for (const std::size_t depth : depths) {
        HoldLocalsAcross([&] { Descend(depth, Pause); });
      }
    };
    EXPECT_EQ(HibernateAtEveryPause(Fiber(body, {.stack_size = size})), 4);
  }
}

void PauseInAGenerator() {
  Generator<int> generator([](auto& yield) {
    HoldLocalsAcross(Pause);
    yield(7);
  });
  HoldLocalsAcross([&] { EXPECT_EQ(*generator.begin(), 7); });
}

TEST(Hibernate, KeepsAFiberThatANestedGeneratorSuspended) {
  EXPECT_EQ(HibernateAtEveryPause(Fiber(PauseInAGenerator)), 2);
}

void PauseOn(Stack stack) {
  HoldLocalsAcross([&] { CallOnStack(stack, Pause); });
}

TEST(Hibernate, KeepsAFiberThatStoppedOnAnotherStack) {
  EXPECT_EQ(HibernateAtEveryPause(Fiber([] { PauseOn(Stack(1)); })), 2);
}

TEST(Hibernate, KeepsAFiberThatStoppedOnAStackAmongItsOwnLocals) {
  const auto body = [] {
    std::byte memory[32 << 10];
    PauseOn(Stack(memory));
  };
  EXPECT_EQ(HibernateAtEveryPause(Fiber(body)), 2);
}

TEST(Hibernate, DestructionAndResetStillReleaseWhatTheFiberHolds) {
  const auto token = std::make_shared<int>();
  const auto body = [token] {
    const std::shared_ptr<void> local = token;
    while (this_fiber::TrySuspend()) {
    }
  };
  for (const bool started : {false, true}) {
    Fiber destroyed(body);
    Fiber reset(body);
    for (Fiber* fiber : {&destroyed, &reset}) {
      if (started) fiber->Resume();
      fiber->Hibernate();
    }
    EXPECT_EQ(token.use_count(), started ? 6 : 4);
    destroyed = {};
    reset.Reset([] {});
    EXPECT_EQ(token.use_count(), 2);
  }
}

TEST(Hibernate, RootsAreTheCopyAndHoldThePointers) {
  static const int kObject = 0;
  Fiber fiber([] {
    // Not a local variable, which ASan may keep off the stack.
    auto* volatile* slot =
        static_cast<const int* volatile*>(__builtin_alloca(64));
    *slot = &kObject;
    PauseInAGenerator();
    EXPECT_EQ(*slot, &kObject);
  });
  fiber.Resume();
  fiber.Hibernate();
  int fibers = 0;
  bool found = false;
  ForEachFiber([&](const FiberInfo& info) {
    ++fibers;
    EXPECT_EQ(info.state, Fiber::State::kHibernated);
    EXPECT_LT(info.roots.size(), 16u << 10);
    const std::span words(
        reinterpret_cast<const void* const*>(info.roots.data()),
        info.roots.size() / sizeof(void*));
    found |= std::ranges::count(words, &kObject) > 0;
  });
  EXPECT_EQ(fibers, 2);
  EXPECT_TRUE(found);
  fiber.Resume();
}

TEST(Hibernate, RefusesACallersOwnMemory) {
  std::vector<std::byte> memory(64 << 10);
  Fiber fiber(Stack(memory), Pause);
  fiber.Resume();
  EXPECT_EQ(fiber.TryHibernate(), StackError::kNotPooled);
  fiber.Resume();
  EXPECT_TRUE(fiber.done());
}

auto DescendBy(std::size_t bytes) {
  return [bytes] { Descend(bytes); };
}

void ExpectDepth(Fiber fiber, std::size_t bytes) {
  fiber.Resume();
  EXPECT_GT(fiber.StackHighWater(), bytes);
  EXPECT_LT(fiber.StackHighWater(), bytes + bytes / 8 + kSlack);
}

// Does not ask for the mark, which is no reason for the next to be wrong.
const std::byte* UseAStackDeeply() {
  TrimStackPool();
  Fiber deep(DescendBy(200'000));
  deep.Resume();
  return deep.stack().data();
}

TEST(StackHighWater, NeverShowsThePredecessorOnAReusedStack) {
  const std::byte* used = UseAStackDeeply();
  int reuses = 0;
  for (int i = 0; i < 40; ++i) {
    Fiber shallow(DescendBy(10'000));
    reuses += shallow.stack().data() == used;
    ExpectDepth(std::move(shallow), 10'000);
  }
  EXPECT_GT(reuses, 0);
}

TEST(StackHighWater, FollowsTheDepth) {
  for (const std::size_t bytes : {0, 200'000, 30'000, 100'000}) {
    ExpectDepth(Fiber(DescendBy(bytes)), bytes);
  }
}

TEST(StackHighWater, StartsAfreshOnAStackThatTheCallerKeeps) {
  std::vector<std::byte> memory(256 << 10, std::byte{0xaa});
  Stack stacks[] = {Stack(256 << 10), Stack(memory.data() + 1, 250'001)};
  for (Stack& stack : stacks) {
    CallOnStack(stack, DescendBy(200'000));
    ExpectDepth(Fiber(stack, DescendBy(10'000)), 10'000);
  }
}

TEST(StackHighWater, OutlastsHibernation) {
  Fiber fiber([] {
    Descend(100'000);
    Pause();
  });
  fiber.Resume();
  const std::size_t mark = fiber.StackHighWater();
  fiber.Hibernate();
  EXPECT_EQ(fiber.StackHighWater(), mark);
  ExpectDepth(std::move(fiber), 100'000);
}

TEST(StackHighWater, IsZeroOnAStackThatWasNotWipedAndKnownAfterThat) {
  SetStackMeasuring(false);
  UseAStackDeeply();
  EXPECT_EQ(Fiber([] {}).StackHighWater(), 0u);
  ExpectDepth(Fiber(DescendBy(10'000)), 10'000);
}

}  // namespace
}  // namespace weft
