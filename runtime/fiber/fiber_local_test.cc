#include "weft/fiber_local.h"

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
  **local;  // Takes the old one's index before the fiber looks.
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
