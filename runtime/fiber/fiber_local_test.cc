#include "weft/fiber_local.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "weft/fiber.h"

namespace weft {
namespace {

struct Note {
  ~Note() { *log += text; }
  std::string* log;
  const char* text;
};

TEST(FiberLocal, EachFiberAndTheThreadHasItsOwn) {
  const FiberLocal<int> count;
  *count = 100;
  auto body = [&] {
    EXPECT_FALSE(count.has_value());
    ++*count;
    this_fiber::Suspend();
    EXPECT_EQ(*count, 1);
  };
  Fiber first(body);
  Fiber second(body);
  for (Fiber* fiber : {&first, &second, &first, &second}) fiber->Resume();
  first.Reset(body);
  first.Resume();
  EXPECT_EQ(*count, 100);
}

TEST(FiberLocal, ValuesEndWithTheFiberLatestFirst) {
  const FiberLocal<Note> a;
  const FiberLocal<Note> b;
  std::string log;
  auto write = [&](const FiberLocal<Note>& local, const char* text) {
    local->log = &log;
    local->text = text;
  };
  Fiber([&] { write(a, "a"), write(b, "b"); }).Resume();
  Fiber kept([&] { write(b, "b"), write(a, "a"); });
  kept.Resume();
  EXPECT_EQ(log, "baab");
}

TEST(FiberLocal, ANewVariableNeverSeesAnOldOnesValue) {
  auto token = std::make_shared<int>();
  auto local = std::make_unique<FiberLocal<std::shared_ptr<int>>>();
  Fiber fiber([&] {
    **local = token;
    this_fiber::Suspend();
    EXPECT_EQ(**local, nullptr);
  });
  fiber.Resume();
  local = std::make_unique<FiberLocal<std::shared_ptr<int>>>();
  **local;  // Gets its key before the fiber looks.
  fiber.Resume();
  EXPECT_EQ(token.use_count(), 1);
}

TEST(FiberLocal, ReferencesSurviveManyMoreVariables) {
  Fiber([] {
    const std::vector<FiberLocal<int>> locals(10'000);
    const int* first = &*locals.front();
    int number = 0;
    for (const auto& local : locals) *local = number++;
    EXPECT_EQ(first, &*locals.front());
    EXPECT_EQ(*locals[7'777], 7'777);
  }).Resume();
}

std::size_t SlotsOfThisFiber() { return internal::Running().local_mask + 1; }

TEST(FiberLocal, AFibersTableHoldsOnlyWhatThatFiberUses) {
  std::vector<FiberLocal<int>> locals(10'000);
  Fiber([&] {
    for (const auto& local : locals) *local = 1;
  }).Resume();
  Fiber([&] {
    *locals.back() = 1;
    EXPECT_LE(SlotsOfThisFiber(), 8u);
    // All of these start their search at the same slot.
    for (std::size_t i = 0; i < locals.size(); i += 256) *locals[i] = int(i);
    for (std::size_t i = 0; i < locals.size(); i += 256) {
      EXPECT_EQ(*locals[i], int(i));
    }
    EXPECT_LE(SlotsOfThisFiber(), 256u);
  }).Resume();

  Fiber([&] {
    for (const auto& local : locals) *local = 1;
    locals.clear();
    const FiberLocal<int> one;
    *one = 1;
    EXPECT_LE(SlotsOfThisFiber(), 8u);
  }).Resume();
}

TEST(FiberLocal, ValuesOfVariablesThatHaveGoneDoNotPileUp) {
  const auto token = std::make_shared<int>();
  const FiberLocal<std::shared_ptr<int>>* current = nullptr;
  Fiber fiber([&] {
    while (current) {
      **current = token;
      this_fiber::Suspend();
    }
  });
  for (int i = 0; i < 1000; ++i) {
    const FiberLocal<std::shared_ptr<int>> local;
    current = &local;
    fiber.Resume();
    ASSERT_LE(token.use_count(), 9);
  }
  current = nullptr;
  fiber.Resume();
  EXPECT_EQ(token.use_count(), 1);
}

TEST(FiberLocal, AConstructorMayUseOtherVariables) {
  struct alignas(256) Busy {
    Busy() {
      for (const auto& local : others) *local = 7;
    }
    const std::vector<FiberLocal<int>> others =
        std::vector<FiberLocal<int>>(100);
  };
  const FiberLocal<Busy> busy;
  Fiber([&] {
    EXPECT_EQ(*busy->others.back(), 7);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&*busy) % 256, 0u);
  }).Resume();
}

#ifdef __cpp_exceptions
TEST(FiberLocal, AConstructorThatThrowsLeavesNoValue) {
  struct Throws {
    Throws() { throw 1; }
  };
  const FiberLocal<Throws> local;
  EXPECT_THROW(*local, int);
  EXPECT_FALSE(local.has_value());
}
#endif

TEST(FiberLocal, ADestructorMaySuspendAndBuildValues) {
  static const FiberLocal<std::shared_ptr<int>> late;
  static const auto token = std::make_shared<int>();
  struct Parks {
    ~Parks() {
      this_fiber::Suspend();
      *late = token;
    }
  };
  const FiberLocal<Parks> parks;
  for (const bool resume_again : {true, false}) {
    Fiber fiber([&] { *parks; });
    fiber.Resume();
    EXPECT_FALSE(fiber.done());
    if (resume_again) fiber.Resume();
    fiber = {};
    EXPECT_EQ(token.use_count(), 1);
  }
}

}  // namespace
}  // namespace weft
