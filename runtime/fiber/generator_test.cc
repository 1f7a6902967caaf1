#include "weft/generator.h"

#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "weft/coroutine.h"
#include "weft/fiber.h"

namespace weft {
namespace {

static_assert(std::ranges::input_range<Generator<int>>);
static_assert(std::ranges::input_range<Generator<const std::string&>>);
static_assert(std::ranges::input_range<Generator<std::unique_ptr<int>&&>>);
static_assert(std::ranges::input_range<Source<int>>);
static_assert(std::ranges::viewable_range<Generator<int>>);

template <typename Range>
std::vector<int> Collect(Range&& range) {
  std::vector<int> values;
  for (const int value : range) values.push_back(value);
  return values;
}

Generator<int> Naturals() {
  return Generator<int>([](auto& yield) {
    for (int i = 0;; ++i) yield(i);
  });
}

void Halve(int low, int high, Yielder<int>& yield) {
  if (high - low == 1) return yield(low);
  Halve(low, (low + high) / 2, yield);
  Halve((low + high) / 2, high, yield);
}

TEST(Generator, YieldsFromRecursionAndStaysAtItsEnd) {
  Generator<int> generator([](auto& yield) { Halve(0, 5, yield); });
  EXPECT_EQ(Collect(generator), (std::vector{0, 1, 2, 3, 4}));
  EXPECT_TRUE(generator.done());
  EXPECT_EQ(generator.Next(), nullptr);
  EXPECT_TRUE(Collect(generator).empty());
  EXPECT_TRUE(Collect(Generator<int>()).empty());
}

TEST(Generator, WorksWithViews) {
  const auto odd = std::views::filter([](int v) { return v % 2 != 0; });
  const auto square = std::views::transform([](int v) { return v * v; });
  EXPECT_EQ(Collect(Naturals() | odd | square | std::views::take(3)),
            (std::vector{1, 9, 25}));
  Generator<int> named = Naturals();
  EXPECT_EQ(Collect(named | std::views::take(2)), (std::vector{0, 1}));
  Generator<int> moved = std::move(named);
  EXPECT_EQ(Collect(moved | std::views::take(2)), (std::vector{2, 3}));
}

TEST(Generator, LendsReferencesAndRvaluesInPlace) {
  struct Pinned {
    explicit Pinned(int number) : value(number) {}
    Pinned(Pinned&&) = delete;
    int value;
  };
  EXPECT_EQ(
      Generator<Pinned>([](auto& yield) { yield(Pinned(4)); }).Next()->value,
      4);

  Pinned outside(1);
  EXPECT_EQ(Generator<Pinned&>([&](auto& yield) { yield(outside); }).Next(),
            &outside);

  std::unique_ptr<int> taken;
  for (auto& pointer : Generator<std::unique_ptr<int>>(
           [](auto& yield) { yield(std::make_unique<int>(9)); })) {
    taken = std::move(pointer);
  }
  EXPECT_EQ(*taken, 9);
}

TEST(Generator, ConsumerCannotChangeAYieldedLvalue) {
  int seen = 0;
  for (int& value : Generator<int>([](auto& yield) {
         for (int i = 0; i < 3; ++i) yield(i);
       })) {
    value = 100;
    ++seen;
  }
  EXPECT_EQ(seen, 3);
}

TEST(Generator, OuterYieldWorksInsideAnInnerGenerator) {
  Generator<int> outer([](auto& yield_outer) {
    for (const int value : Generator<int>([&](auto& yield_inner) {
           yield_outer(1);
           yield_inner(2);
           yield_outer(3);
         })) {
      yield_outer(10 * value);
    }
  });
  EXPECT_EQ(Collect(outer), (std::vector{1, 20, 3}));
}

TEST(Generator, SuspendInItsBodySuspendsTheFiberAroundIt) {
  std::vector<int> values;
  Fiber fiber([&] {
    values = Collect(Generator<int>([](auto& yield) {
      yield(1);
      this_fiber::Suspend();
      yield(2);
    }));
  });
  fiber.Resume();
  EXPECT_EQ(fiber.state(), FiberState::kSuspended);
  fiber.Resume();
  EXPECT_EQ(values, (std::vector{1, 2}));
}

TEST(Generator, TryCreateReportsFailure) {
  std::error_code error;
  EXPECT_TRUE(
      Generator<int>::TryCreate([](auto&) {}, {.stack_size = 0}, error).done());
  EXPECT_EQ(error, std::errc::invalid_argument);
}

TEST(Sink, FeedsValuesUntilClosed) {
  std::string log;
  Sink<std::string> sink([&](auto& words) {
    for (const std::string& word : words) log += word;
    log += words.Next() ? "?" : ".";
  });
  const std::string first = "a";
  EXPECT_TRUE(sink(first));
  EXPECT_TRUE(sink("b"));
  EXPECT_EQ(log, "ab");
  sink.Close();
  EXPECT_EQ(log, "ab.");
  EXPECT_FALSE(sink("c"));
}

TEST(Sink, LeavesAValueThatTheBodyDoesNotTake) {
  Sink<std::unique_ptr<int>> sink([](auto&) {});
  auto pointer = std::make_unique<int>();
  EXPECT_FALSE(sink(std::move(pointer)));
  EXPECT_NE(pointer, nullptr);  // NOLINT(bugprone-use-after-move)
}

TEST(Coroutine, CarriesTypedValuesBothWays) {
  Coroutine<std::unique_ptr<int>, std::string> coroutine(
      [](auto& yield, std::unique_ptr<int>&& first) {
        const std::unique_ptr<int> second = yield(std::to_string(*first));
        return std::to_string(*first + *second);
      });
  EXPECT_EQ(coroutine.Resume(std::make_unique<int>(2)), "2");
  EXPECT_EQ(coroutine.Resume(std::make_unique<int>(3)), "5");
  EXPECT_TRUE(coroutine.done());
}

TEST(Coroutine, GivesNothingWhenAVoidBodyEnds) {
  Coroutine<int, int> coroutine([](auto& yield, int value) { yield(-value); });
  EXPECT_EQ(coroutine.Resume(1), -1);
  EXPECT_EQ(coroutine.Resume(2), std::nullopt);
}

}  // namespace
}  // namespace weft
