#include "weft/stack_bounds.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <span>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/guest.h"
#include "weft/inspect.h"
#include "weft/scheduler.h"
#include "weft/stack.h"

namespace weft {
namespace {

using guest::Contains;
using guest::StackPosition;
using guest::UseStack;
using this_fiber::StackBounds;
using this_fiber::StackRemaining;

constexpr std::size_t kRoom = 64 << 10;
// More than a fiber has by default.
constexpr std::size_t kMoreThanAFiberHas = 512 << 10;

// A sanitizer follows no longjmp between stacks, and has a limit on its depth.
bool HasSanitizer() {
  Fiber([] {}).Resume();
  return internal::Thread().watched != internal::Thread().exceptions;
}

std::size_t LiveStacks() { return GetStackPoolStatistics().live_stacks; }

// Twice, since the second answer comes from the thread's cache.
void ExpectBounds(std::span<const std::byte> expected) {
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(StackBounds().data(), expected.data());
    EXPECT_EQ(StackBounds().size(), expected.size());
    const auto below =
        static_cast<const std::byte*>(StackPosition()) - expected.data();
    EXPECT_NEAR(double(StackRemaining()), double(below), 1024);
  }
}

std::size_t Descend(std::size_t levels) {
  return EnsureStack(kRoom, [levels] {
    volatile std::size_t kept[8] = {levels};
    const std::size_t below = levels == 0 ? 0 : Descend(levels - 1) + 1;
    return below + kept[0] - levels;
  });
}

// Goes through several extensions, and gives them all back.
void ExpectToGoDeep() {
  const std::size_t live = LiveStacks();
  EXPECT_EQ(Descend(10'000), 10'000u);
  EXPECT_EQ(LiveStacks(), live);
}

void RunAsContext(Stack& stack, auto body) {
  Context(stack, [&](Transfer from) {
    body();
    return std::move(from.context);
  }).Switch();
}

TEST(StackBounds, AThreadCanUseAllThatItIsSaidToHave) {
  const auto check = [] {
    const std::span<std::byte> bounds = StackBounds();
    ASSERT_TRUE(Contains(bounds, StackPosition()));
    ExpectBounds(bounds);
    const auto go_down = [](auto& self) -> void {
      volatile char frame[4096];
      frame[0] = 0;
      if (StackRemaining() > (24 << 10)) self(self);
      frame[0] = frame[0] + 1;
    };
    // `ulimit -s unlimited` gives gigabytes.
    if (bounds.size() <= (64 << 20)) go_down(go_down);
  };
  check();
  std::thread(check).join();
}

TEST(StackBounds, OnEveryKindOfStack) {
  const std::span<std::byte> thread = StackBounds();
  std::vector<std::byte> memory(kRoom + 3);
  for (const bool is_borrowed : {false, true}) {
    Stack stack = is_borrowed ? Stack(&memory[1], kRoom + 1) : Stack(kRoom);
    const auto check = [bounds = stack.memory()] {
      ExpectBounds(bounds);
      ExpectToGoDeep();
      ExpectBounds(bounds);
    };
    CallOnStack(stack, check);
    RunAsContext(stack, check);
    Fiber([&] { RunAsContext(stack, check); }).Resume();
    Fiber(stack, check).Resume();
    ExpectBounds(thread);
  }
  Scheduler({.threads = 1, .stack_size = kRoom}).Spawn([] {
    EXPECT_TRUE(Contains(StackBounds(), StackPosition()));
    EXPECT_NEAR(double(StackBounds().size()), kRoom, 64 << 10);
    EXPECT_EQ(Descend(10'000), 10'000u);
  });
}

TEST(StackBounds, ALocalArrayIsNotTakenForTheStackAroundIt) {
  if (HasSanitizer()) GTEST_SKIP() << "a sanitizer moves local arrays";
  const std::span<std::byte> thread = StackBounds();
  alignas(16) std::byte array[2 * kRoom];
  {
    Stack stack(array);  // After the thread's bounds were cached.
    CallOnStack(stack, [&] { ExpectBounds(array); });
    ExpectBounds(thread);  // Now they are cached while it exists.
    CallOnStack(stack, [&] { ExpectBounds(array); });
  }
  ExpectBounds(thread);

  SceFiber fiber;
  const SceFiberEntry entry = [](std::uint64_t context,
                                 std::uint64_t) WEFT_SCE_ABI {
    ExpectBounds({reinterpret_cast<std::byte*>(context), 2 * kRoom});
    guest::Suspend();
  };
  ASSERT_EQ(_sceFiberInitializeImpl(&fiber, "local", entry,
                                    reinterpret_cast<std::uintptr_t>(array),
                                    array, sizeof array, nullptr, 0),
            SCE_OK);
  EXPECT_EQ(sceFiberRun(&fiber, 0, nullptr), SCE_OK);
  sceFiberFinalize(&fiber);
}

// A model of the index: each stack must be found whatever else comes and goes.
TEST(StackBounds, AmongManyStacksThatComeAndGo) {
  constexpr std::size_t kPlaces = 200;
  constexpr std::size_t kPlaceBytes = 96 << 10;
  const auto churn = [](unsigned seed) {
    std::mt19937 random(seed);
    const auto memory =
        std::make_unique_for_overwrite<std::byte[]>(kPlaces * kPlaceBytes);
    std::vector<Stack> stacks(kPlaces);
    for (int step = 0; step < 1000; ++step) {
      const std::size_t place = random() % kPlaces;
      const std::size_t size = (16 << 10) + random() % (64 << 10);
      stacks[place] = {};
      stacks[place] =
          random() % 2 != 0
              ? Stack(size)
              : Stack(&memory[place * kPlaceBytes + random() % 999], size);
      if (step % 100 == 0) TrimStackPool();
      for (Stack* stack : {&stacks[place], &stacks[random() % kPlaces]}) {
        if (!*stack) continue;
        const auto found = CallOnStack(*stack, [] { return StackBounds(); });
        ASSERT_EQ(found.data(), stack->memory().data());
        ASSERT_EQ(found.size(), stack->size());
      }
    }
  };
  std::thread other(churn, 1);
  churn(2);
  other.join();
}

TEST(StackBounds, OnAGuestsStacks) {
  guest::TestFiber fiber([&] {
    ExpectBounds(fiber.context());
    guest::CallOnHostStack([&] {
      ExpectBounds(guest::RunningStack());
      guest::CallOnGuestStack([&] { ExpectBounds(fiber.context()); });
    });
    EXPECT_EQ(Descend(30'000), 30'000u);
    guest::Suspend();
  });
  EXPECT_EQ(fiber.Run(), SCE_OK);
  EXPECT_TRUE(fiber.FenceIsIntact());

  const std::byte* thread = StackBounds().data();
  guest::TestFiber contextless(
      [&] {
        EXPECT_EQ(StackBounds().data(), thread);
        guest::Suspend();
      },
      0);
  EXPECT_EQ(contextless.Run(), SCE_OK);
}

TEST(StackBounds, AnUnknownStackHasNoneUntilItIsDeclared) {
  if (HasSanitizer()) GTEST_SKIP() << "this switch informs no sanitizer";
  static std::vector<std::byte> memory(2 * kRoom);
  const auto run = [](void (*body)(void*)) {
    arch::CallOnStack({memory.data(), memory.data(), &memory.back()}, body,
                      nullptr);
  };
#ifndef _WIN32  // There the system is told of every stack.
  run([](void*) {
    EXPECT_TRUE(StackBounds().empty());
    EXPECT_EQ(StackRemaining(), 0u);
    ExpectToGoDeep();
  });
#endif
  ASSERT_EQ(guest::SetThreadStack(memory), SCE_OK);
  run([](void*) {
    ExpectBounds(memory);
    ExpectToGoDeep();
  });
  guest::SetThreadStack({});
}

TEST(EnsureStack, FitsASmallGuestContext) {
  static std::size_t remaining = 0;
  guest::TestFiber fiber(
      [] {
        remaining = StackRemaining();
        EnsureStack(4 << 20, [] { UseStack(1 << 20); });
        guest::Suspend();
      },
      2048);
  EXPECT_EQ(fiber.Run(), SCE_OK);
  EXPECT_TRUE(fiber.FenceIsIntact());
  EXPECT_GT(remaining, 0u);
}

TEST(EnsureStack, MovesOnlyWhenItMustAndGivesWhatWasAskedFor) {
  Fiber([] {
    const std::byte* own = StackBounds().data();
    const std::size_t left = StackRemaining();
    const auto where = [] { return StackBounds().data(); };
    EXPECT_EQ(EnsureStack(0, where), own);
    EXPECT_EQ(EnsureStack(left - 2048, where), own);
    for (const std::size_t bytes :
         {left + 1, left * 3, std::size_t{40} << 20}) {
      EXPECT_NE(EnsureStack(bytes, where), own);
      EXPECT_GE(EnsureStack(bytes, [] { return StackRemaining(); }), bytes);
    }
    int value = 0;
    EXPECT_EQ(&EnsureStack(left + 1, [&]() -> int& { return value; }), &value);
    EXPECT_EQ(*EnsureStack(left + 1, [] { return std::make_unique<int>(3); }),
              3);
  }).Resume();
}

std::size_t DescendAskingForNothing(std::size_t levels) {
  return EnsureStack(1, [levels] {
    volatile std::size_t kept = levels;
    return (levels == 0 ? 0 : DescendAskingForNothing(levels - 1) + 1) + kept -
           levels;
  });
}

TEST(EnsureStack, GoesAMillionLevelsDeep) {
  const std::size_t levels = HasSanitizer() ? 20'000 : 1'000'000;
  const std::size_t live = LiveStacks();
  EXPECT_EQ(Descend(levels), levels);
  Fiber([&] { EXPECT_EQ(DescendAskingForNothing(levels), levels); }).Resume();
  EXPECT_EQ(LiveStacks(), live);
}

TEST(EnsureStack, ReusesOneStackAtABoundary) {
  Fiber([] {
    for (const std::size_t bytes : {kMoreThanAFiberHas, std::size_t{8} << 20}) {
      const auto where = [] { return StackBounds().data(); };
      for (int i = 0; i < 3; ++i) EnsureStack(bytes, where);
      const std::byte* first = EnsureStack(bytes, where);
      for (int i = 0; i < 100; ++i) ASSERT_EQ(EnsureStack(bytes, where), first);
    }
  }).Resume();
}

TEST(EnsureStack, TheFunctionIsStillInItsFiber) {
  const std::size_t live = LiveStacks();
  const FiberLocal<int> local;
  int steps = 0;
  Fiber fiber([&] {
    *local = 5;
    EnsureStack(kMoreThanAFiberHas, [&] {
      for (const std::span<std::byte> bounds = StackBounds();; ++steps) {
        this_fiber::Suspend();
        ExpectBounds(bounds);
        EXPECT_EQ(*local, 5);
      }
    });
  });
  fiber.Resume();
  std::thread([&] { fiber.Resume(); }).join();
  fiber.Hibernate();
  fiber.Resume();
  EXPECT_EQ(steps, 2);
  fiber = {};
  EXPECT_EQ(LiveStacks(), live);
}

#ifdef __cpp_exceptions
TEST(EnsureStack, ExceptionsComeOutAndTooMuchIsRefused) {
  const std::size_t live = LiveStacks();
  const auto throw_from_depth = [](auto& self, int levels) -> void {
    if (levels == 0) throw 7;
    EnsureStack(StackRemaining() + 1, [&] { self(self, levels - 1); });
  };
  Fiber([&] {
    EXPECT_THROW(throw_from_depth(throw_from_depth, 3), int);
  }).Resume();
  EXPECT_THROW(EnsureStack(SIZE_MAX, [] { FAIL(); }), std::system_error);
  EXPECT_EQ(LiveStacks(), live);
}
#endif

TEST(EnsureStack, ACallThatNeverReturnsGoesWithTheStackItCameFrom) {
  const std::size_t live = LiveStacks();
  const auto two_deep = [](auto body) {
    EnsureStack(2 << 20, [&] { EnsureStack(4 << 20, body); });
  };
  {
    Stack stack(kRoom);
    RunAsContext(stack, [] {});
    Context(stack, [&](Transfer from) {
      two_deep([&] { std::move(from.context).Switch(); });
      return Context();
    }).Switch();
    EXPECT_EQ(LiveStacks(), live + 3);
  }
  EXPECT_EQ(LiveStacks(), live);
  {
    guest::TestFiber fiber([&] { two_deep([] { guest::Suspend(); }); });
    fiber.Run();
    EXPECT_EQ(LiveStacks(), live + 2);
  }
  EXPECT_EQ(LiveStacks(), live);
}

#ifdef __linux__
TEST(EnsureStack, ALongjmpOutOfItLeaksNothing) {
  if (HasSanitizer()) GTEST_SKIP() << "a sanitizer objects to this longjmp";
  const auto jump = [] {
    // The builtin, because a fortified longjmp refuses to change stacks.
    static void* handler[5];
    if (__builtin_setjmp(handler) != 0) return;
    EnsureStack(StackRemaining() + 1,
                []() WEFT_NOINLINE { __builtin_longjmp(handler, 1); });
  };
  const std::size_t live = LiveStacks();
  Fiber([&] {
    for (int i = 0; i < 10; ++i) jump();
    EXPECT_EQ(LiveStacks(), live + 2);
    EXPECT_GT(StackRemaining(), 0u);
    EnsureStack(0, [&] { EXPECT_EQ(LiveStacks(), live + 1); });
    jump();
  }).Resume();
  std::thread(jump).join();
  EXPECT_EQ(LiveStacks(), live);
}
#endif

// Out of line, and kept inverted, so that no stray copy of the word is found.
WEFT_UNSANITIZED bool IsARoot(std::uintptr_t inverted) {
  struct Search {
    WEFT_UNSANITIZED void operator()(std::span<const std::byte> range) {
      const auto* words = reinterpret_cast<const std::uintptr_t*>(range.data());
      for (std::size_t i = 0; i < range.size() / sizeof *words; ++i) {
        found |= ~words[i] == inverted;
      }
    }
    std::uintptr_t inverted;
    bool found = false;
  } search = {inverted};
  ForEachRootRange(search);
  return search.found;
}

TEST(Roots, IncludeWhatIsOnAnExtensionAndOnTheThreadBelowIt) {
  if (HasSanitizer()) GTEST_SKIP() << "a sanitizer moves locals to the heap";
  constexpr std::uintptr_t kFirst = 0x1234'5671, kSecond = 0x1234'5672;
  Fiber fiber([] {
    EnsureStack(kMoreThanAFiberHas, [] {
      [[maybe_unused]] volatile std::uintptr_t held = ~kFirst;
      EnsureStack(2 * kMoreThanAFiberHas, [] { this_fiber::Suspend(); });
      held = 0;
    });
  });
  EXPECT_FALSE(IsARoot(kFirst));
  fiber.Resume();
  EXPECT_TRUE(IsARoot(kFirst));

  std::thread([] {
    [[maybe_unused]] volatile std::uintptr_t held = ~kSecond;
    EnsureStack(StackRemaining() + 1, [] { EXPECT_TRUE(IsARoot(kSecond)); });
    held = 0;
  }).join();
}

TEST(Roots, IncludeTheFiberLocalValuesOfFibersAndThreads) {
  constexpr std::uintptr_t kWord = 0x2345'6780;
  struct Holder {
    Holder() : word(~(kWord + 9)) { was_found = IsARoot(kWord + 9); }
    volatile std::uintptr_t word;
    bool was_found;
  };
  const FiberLocal<Holder> local;
  EXPECT_TRUE(local->was_found) << "while it is being built";
  local->word = ~kWord;
  Fiber fiber([&] {
    local->word = ~(kWord + 1);
    this_fiber::Suspend();
    EXPECT_EQ(local->word, 1u);
  });
  fiber.Resume();
  std::thread([&] {
    local->word = ~(kWord + 2);
    EXPECT_TRUE(IsARoot(kWord));
    int values = 0;
    ForEachValue(local, [&](Holder& holder) {
      ++values;
      if (~holder.word == kWord + 1) holder.word = 1;  // As if it had moved.
    });
    EXPECT_EQ(values, 3);
  }).join();
  EXPECT_FALSE(IsARoot(kWord + 2));
  ForEachValue(local, [&](Holder& holder) {
    if (holder.word == 1) holder.word = ~(kWord + 3);
  });
  EXPECT_TRUE(IsARoot(kWord + 3));
  ForEachValue(local, [&](Holder& holder) { holder.word = 1; });
  fiber.Resume();
}

}  // namespace
}  // namespace weft
