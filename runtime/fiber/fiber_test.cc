#include "weft/fiber.h"

#include <array>
#include <cfenv>
#include <cstddef>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace weft {
namespace {

void SuspendAtDepth(int depth, std::string& log) {
  if (depth == 0) return this_fiber::Suspend();
  SuspendAtDepth(depth - 1, log);
  log += std::to_string(depth);
}

TEST(Fiber, SuspendsFromAnyDepthAndReportsItsState) {
  std::string log;
  Fiber fiber;
  fiber = Fiber([&, owned = std::make_unique<int>(3)] {
    EXPECT_EQ(fiber.state(), FiberState::kRunning);
    SuspendAtDepth(*owned, log);
  });
  EXPECT_EQ(fiber.state(), FiberState::kFresh);
  fiber.Resume();
  EXPECT_EQ(fiber.state(), FiberState::kSuspended);
  EXPECT_EQ(log, "");
  fiber.Resume();
  EXPECT_EQ(fiber.state(), FiberState::kDone);
  EXPECT_EQ(log, "123");
}

TEST(Fiber, NestsAndChangesResumer) {
  std::string log;
  Fiber inner(
      [&] {
        for (int i = 0; i < 2; ++i) {
          log += this_fiber::Name();
          this_fiber::Suspend();
        }
      },
      {.name = "i"});
  Fiber outer(
      [&] {
        inner.Resume();
        log += this_fiber::Name();
        this_fiber::Suspend();
        inner.Resume();
      },
      {.name = "o"});
  outer.Resume();
  EXPECT_FALSE(this_fiber::Exists());
  inner.Resume();
  outer.Resume();
  EXPECT_EQ(log, "ioi");
  EXPECT_TRUE(inner.done() && outer.done());
}

TEST(Fiber, KeepsACopyOfANameOfAnyLength) {
  for (std::size_t length : {0u, 11u, 12u, 23u, 24u, 5000u}) {
    const Fiber fiber([] {}, {.name = std::string(length, 'n')});
    EXPECT_EQ(fiber.name(), std::string(length, 'n'));
  }
}

TEST(Fiber, BodyIsDestroyedInEveryState) {
  auto token = std::make_shared<int>();
  for (int resumes = 0; resumes < 3; ++resumes) {
    bool started = false;
    {
      Fiber fiber([token, &started] {
        started = true;
        this_fiber::Suspend();
      });
      for (int i = 0; i < resumes; ++i) fiber.Resume();
      EXPECT_EQ(token.use_count(), fiber.done() ? 1 : 2);
    }
    EXPECT_EQ(token.use_count(), 1);
    EXPECT_EQ(started, resumes > 0);
  }
}

TEST(Fiber, TrySuspendReportsDestruction) {
  int turns = 0;
  bool left = false;
  Fiber fiber([&]() noexcept {
    while (this_fiber::TrySuspend()) ++turns;
    left = true;
  });
  fiber.Resume();
  fiber.Resume();
  fiber = {};
  EXPECT_EQ(turns, 1);
  EXPECT_TRUE(left);
}

TEST(Fiber, ResetKeepsStackAndName) {
  Fiber fiber([] { this_fiber::Suspend(); }, {.name = "again"});
  const std::byte* stack = fiber.stack().data();
  fiber.Resume();
  int runs = 0;
  for (int i = 0; i < 3; ++i) {
    fiber.Reset([&] { runs += this_fiber::Name() == "again"; });
    fiber.Resume();
  }
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(fiber.stack().data(), stack);
}

TEST(Fiber, RunsOnALentOrGivenStack) {
  std::vector<std::byte> memory(128 << 10);
  Stack stack(memory.data() + 3, memory.size() - 8);
  int runs = 0;
  auto body = [&] {
    const void* here = __builtin_frame_address(0);
    runs += here > &memory.front() && here < &memory.back();
  };
  Fiber(stack, body).Resume();
  Fiber(std::move(stack), body).Resume();
  EXPECT_EQ(runs, 2);
}

TEST(Fiber, TryCreateReportsFailure) {
  std::error_code error;
  EXPECT_FALSE(Fiber::TryCreate([] {}, {.stack_size = 0}, error));
  EXPECT_EQ(error, std::errc::invalid_argument);

  std::vector<std::byte> memory(32 << 10);
  Stack stack(memory);
  EXPECT_FALSE(Fiber::TryCreate(
      stack, [big = std::array<char, 32 << 10>()] { (void)big; }, "", error));
  EXPECT_EQ(error, std::errc::argument_list_too_long);
  EXPECT_TRUE(Fiber::TryCreate(stack, [] {}, "", error));
  EXPECT_FALSE(error);
}

// WebAssembly has the names of the rounding modes, but only one mode.
#if defined(FE_UPWARD) && !defined(__EMSCRIPTEN__)
TEST(Fiber, StartsWithItsCreatorsRoundingModeAndKeepsItsOwn) {
  std::vector<int> seen;
  const auto body = [&] {
    seen.push_back(std::fegetround());
    std::fesetround(FE_TOWARDZERO);
    this_fiber::Suspend();
    seen.push_back(std::fegetround());
  };
  const auto run = [&](Fiber& fiber) {
    std::fesetround(FE_TONEAREST);
    while (!fiber.done()) {
      fiber.Resume();
      EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    }
  };
  std::fesetround(FE_DOWNWARD);
  Fiber fiber(body);
  run(fiber);
  std::fesetround(FE_UPWARD);
  fiber.Reset(body);
  run(fiber);
  EXPECT_EQ(seen, (std::vector{FE_DOWNWARD, FE_TOWARDZERO, FE_UPWARD,
                               FE_TOWARDZERO}));
}

TEST(SharedFpFiber, LeavesTheRoundingModeToTheThread) {
  std::fesetround(FE_DOWNWARD);
  SharedFpFiber fiber([] {
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TOWARDZERO);
    this_fiber::Suspend();
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
    std::fesetround(FE_TONEAREST);
  });
  std::fesetround(FE_UPWARD);
  fiber.Resume();
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_DOWNWARD);
  fiber.Resume();
  EXPECT_TRUE(fiber.done());
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

TEST(SharedFpFiber, IsDestroyedUnderTheThreadsRoundingMode) {
  {
    std::fesetround(FE_UPWARD);
    SharedFpGenerator<int> endless([](auto& yield) {
      for (;;) yield(std::fegetround());
    });
    EXPECT_EQ(*endless.Next(), FE_UPWARD);
    std::fesetround(FE_DOWNWARD);
    EXPECT_EQ(*endless.Next(), FE_DOWNWARD);
    std::fesetround(FE_TOWARDZERO);
  }
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
}

TEST(SharedFpFiber, SuspendsFromAGeneratorThatKeepsItsOwnRoundingMode) {
  SharedFpFiber fiber([] {
    std::fesetround(FE_UPWARD);
    Generator<int> generator([](auto& yield) {
      std::fesetround(FE_TOWARDZERO);
      this_fiber::Suspend();
      yield(std::fegetround());
    });
    EXPECT_EQ(*generator.Next(), FE_TOWARDZERO);
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  });
  fiber.Resume();
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_DOWNWARD);
  fiber.Resume();
  EXPECT_TRUE(fiber.done());
  std::fesetround(FE_TONEAREST);
}

TEST(SharedFpGenerator, SharesTheRoundingModeOfTheFiberThatPullsIt) {
  Fiber fiber([] {
    SharedFpGenerator<int> generator([](auto& yield) {
      std::fesetround(FE_UPWARD);
      this_fiber::Suspend();
      yield(std::fegetround());
    });
    EXPECT_EQ(*generator.Next(), FE_UPWARD);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  });
  while (!fiber.done()) {
    fiber.Resume();
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  }
}
#endif

}  // namespace
}  // namespace weft
