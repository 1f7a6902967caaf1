// Hibernation, the high-water mark, and bounds on a reused stack.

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

TEST(Hibernate, ManyAtOnceSparesTheFibersBetweenThemAndThoseThatFail) {
  std::vector<std::byte> memory(64 << 10);
  std::vector<Fiber> chosen;
  std::vector<Fiber> others;
  chosen.emplace_back();
  chosen.emplace_back(Stack(memory), Pause).Resume();
  for (int i = 0; i < 100; ++i) {
    auto& group = i % 7 == 3 ? others : chosen;
    group.emplace_back([] { HoldLocalsAcross(Pause); }).Resume();
  }
  EXPECT_EQ(Fiber::TryHibernateAll(chosen), StackError::kNotPooled);
  EXPECT_EQ(chosen[1].state(), Fiber::State::kSuspended);
  EXPECT_EQ(
      std::ranges::count(chosen, Fiber::State::kHibernated, &Fiber::state),
      std::ssize(chosen) - 2);
  for (Fiber& fiber : std::span(chosen).subspan(1)) fiber.Resume();
  for (Fiber& fiber : others) fiber.Resume();
}

TEST(Hibernate, CopiesOnlyLiveBytesHoweverManyStacksAreBorrowed) {
  constexpr std::size_t kPage = 4096;
  std::vector<std::byte> memory(1024 * kPage);
  std::vector<Stack> borrowed;
  for (std::size_t start = 0; start < memory.size(); start += kPage) {
    borrowed.emplace_back(&memory[start], kPage);
  }
  std::vector<Fiber> fibers;
  for (int i = 0; i < 100; ++i) {
    fibers.emplace_back([] { Descend(40'000), Pause(); }).Resume();
  }
  EXPECT_FALSE(Fiber::TryHibernateAll(fibers));
  ForEachFiber(
      [](const FiberInfo& info) { EXPECT_LT(info.roots.size(), 16u << 10); });
  for (Fiber& fiber : fibers) fiber.Resume();
}

auto DescendBy(std::size_t bytes) {
  return [bytes] { Descend(bytes); };
}

void ExpectDepth(Fiber fiber, std::size_t bytes) {
  fiber.Resume();
  EXPECT_GT(fiber.StackHighWater(), bytes);
  EXPECT_LT(fiber.StackHighWater(), bytes + bytes / 8 + kSlack);
}

Fiber Measured(Fiber fiber) {
  fiber.MeasureStack();
  return fiber;
}

// Leaves a stack that the next fiber gets.
const std::byte* UseAStackDeeply() {
  TrimStackPool();
  Fiber deep(DescendBy(200'000));
  deep.Resume();
  return deep.stack().data();
}

TEST(StackHighWater, OfAMeasuredFiberNeverShowsThePredecessor) {
  const std::byte* used = UseAStackDeeply();
  Fiber shallow = Measured(Fiber(DescendBy(10'000)));
  EXPECT_EQ(shallow.stack().data(), used);
  ExpectDepth(std::move(shallow), 10'000);

  UseAStackDeeply();
  SetStackMeasuring(true);
  ExpectDepth(Fiber(DescendBy(10'000)), 10'000);
  SetStackMeasuring(false);
}

TEST(StackHighWater, FollowsTheDepthWhenEveryFiberIsAsked) {
  TrimStackPool();
  for (const std::size_t bytes : {0, 200'000, 30'000, 100'000}) {
    ExpectDepth(Fiber(DescendBy(bytes)), bytes);
  }
}

TEST(StackHighWater, StartsAfreshOnAStackThatTheCallerKeeps) {
  std::vector<std::byte> memory(256 << 10, std::byte{0xaa});
  Stack stacks[] = {Stack(256 << 10), Stack(memory.data() + 1, 250'001)};
  for (Stack& stack : stacks) {
    CallOnStack(stack, DescendBy(200'000));
    ExpectDepth(Measured(Fiber(stack, DescendBy(10'000))), 10'000);
  }
}

TEST(StackHighWater, StartsAfreshAfterAResetOnlyIfMeasuredAgain) {
  Fiber fiber = Measured(Fiber(DescendBy(200'000)));
  fiber.Resume();
  fiber.Reset(DescendBy(10'000));
  EXPECT_GT(fiber.StackHighWater(), 200'000u);
  ExpectDepth(Measured(std::move(fiber)), 10'000);
}

void DescendAndPause() {
  Descend(100'000);
  Pause();
}

TEST(StackHighWater, OutlastsHibernation) {
  Fiber fiber = Measured(Fiber(DescendAndPause));
  fiber.Resume();
  fiber.Hibernate();
  ExpectDepth(std::move(fiber), 100'000);
}

TEST(StackHighWater, IsNeverTooLowAfterUnmeasuredHibernation) {
  TrimStackPool();
  {
    Fiber fiber(DescendAndPause);
    fiber.Resume();
    fiber.Hibernate();
    fiber.Resume();
    EXPECT_GT(fiber.StackHighWater(), 100'000u);
  }
  ExpectDepth(Fiber(DescendBy(10'000)), 10'000);
}

TEST(StackHighWater, IsNeverTooLowWithoutMeasuring) {
  UseAStackDeeply();
  std::vector<std::byte> memory(256 << 10);
  Fiber fibers[] = {Fiber(DescendBy(100'000)),
                    Fiber(Stack(memory), DescendBy(100'000))};
  for (Fiber& fiber : fibers) {
    fiber.Resume();
    EXPECT_GT(fiber.StackHighWater(), 100'000u);
    EXPECT_LE(fiber.StackHighWater(), fiber.stack().size());
  }
}

TEST(StackBounds, AreRightOnAStackThatWasTrimmedAndMadeAgain) {
  const Stack keeps_the_slab(Stack::kDefaultSize);
  for (int round = 0; round < 4; ++round) {
    TrimStackPool();
    std::span<const std::byte> bounds;
    Fiber fiber([&] { bounds = this_fiber::StackBounds(); });
    fiber.Resume();
    EXPECT_EQ(bounds.data(), fiber.stack().data());
    EXPECT_EQ(bounds.size(), fiber.stack().size());
  }
}

}  // namespace
}  // namespace weft
