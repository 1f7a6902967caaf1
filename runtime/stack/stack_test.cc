// What holds for stacks on every platform.

#include "weft/stack.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

namespace weft {
namespace {

std::error_code ErrorFor(auto argument) {
  std::error_code error;
  EXPECT_FALSE(Stack::TryCreate(argument, error));
  return error;
}

bool Mentions(std::error_code error, const std::string& text) {
  return error.message().find(text) != std::string::npos;
}

TEST(Stack, HasAtLeastTheSizeAskedForAndLittleMore) {
  for (std::size_t edge = 8 << 10; edge <= 4 << 20; edge += edge / 8) {
    for (const std::size_t size : {edge / 4096 * 4096, edge + 1}) {
      const Stack stack(size);
      const std::size_t least = std::max(size, Stack::kMinimumSize);
      EXPECT_GE(stack.size(), least);
      EXPECT_LE(stack.size(), least + least / 4 + (64 << 10));
      stack.memory().front() = stack.memory().back() = std::byte{1};
    }
  }
}

TEST(Stack, MovesItsMemory) {
  Stack first(1);
  const std::byte* memory = first.memory().data();
  const Stack second = std::exchange(first, {});
  EXPECT_EQ(second.memory().data(), memory);
  EXPECT_FALSE(first);
  EXPECT_EQ(first.size(), 0u);
}

TEST(Stack, TakesACallersMemoryAtAnyAlignment) {
  std::vector<std::byte> memory(5000);
  const Stack stack(memory.data() + 3, 4001);
  EXPECT_EQ(stack.memory().data(), memory.data() + 3);
  EXPECT_EQ(stack.size(), 4001u);
  EXPECT_EQ(GetStackPoolStatistics().live_stacks, 0u);
}

TEST(Stack, RefusesSizeZero) {
  const std::error_code error = ErrorFor(std::size_t{0});
  EXPECT_EQ(error, StackError::kZeroSize);
  EXPECT_EQ(error, std::errc::invalid_argument);
  EXPECT_TRUE(Mentions(error, "zero"));
}

TEST(Stack, RefusesAnAbsurdSize) {
  for (const std::size_t size : {Stack::kMaximumSize + 1, SIZE_MAX}) {
    const std::error_code error = ErrorFor(size);
    EXPECT_EQ(error, StackError::kTooLarge);
    EXPECT_EQ(error, std::errc::not_enough_memory);
    EXPECT_TRUE(Mentions(error, std::to_string(Stack::kMaximumSize)));
  }
}

TEST(Stack, RefusesTooLittleMemory) {
  std::byte memory[Stack::kMinimumMemory - 1];
  const std::error_code error = ErrorFor(std::span<std::byte>(memory));
  EXPECT_EQ(error, std::errc::invalid_argument);
  EXPECT_TRUE(Mentions(error, "512 bytes"));
}

TEST(StackPool, StaggersTopsWithinHalfAPage) {
  TrimStackPool();
  std::vector<Stack> stacks;
  std::set<std::uintptr_t> offsets;
  for (int i = 0; i < 64; ++i) {
    const auto memory = stacks.emplace_back(64 << 10).memory();
    offsets.insert(
        -reinterpret_cast<std::uintptr_t>(memory.data() + memory.size()) %
        4096);
  }
  EXPECT_EQ(offsets.size(), 32u);
  EXPECT_LT(*offsets.rbegin(), 2048u);
  for (const std::uintptr_t offset : offsets) EXPECT_EQ(offset % 64, 0u);
}

TEST(StackPool, ReusesTheLatestStack) {
  TrimStackPool();
  const std::byte* first = Stack(64 << 10).memory().data();
  EXPECT_EQ(Stack(64 << 10).memory().data(), first);
}

TEST(StackPool, CountsAndTrims) {
  TrimStackPool();
  std::vector<Stack> stacks;
  for (int i = 0; i < 20; ++i) stacks.emplace_back(64 << 10);
  stacks.resize(15);
  const StackPoolStatistics busy = GetStackPoolStatistics();
  EXPECT_EQ(busy.live_stacks, 15u);
  EXPECT_EQ(busy.idle_stacks, 5u);
  EXPECT_GE(busy.reserved_bytes, std::size_t{20 * 64} << 10);

  stacks.clear();
  TrimStackPool();
  const StackPoolStatistics trimmed = GetStackPoolStatistics();
  EXPECT_EQ(trimmed.idle_stacks, 0u);
  EXPECT_EQ(trimmed.slabs, 0u);
  EXPECT_EQ(trimmed.reserved_bytes, 0u);
}

TEST(StackPool, LiveStacksNeverOverlapOrLoseTheirBytes) {
  constexpr std::size_t kSizes[] = {1, 40 << 10, 64 << 10, 256 << 10, 3 << 20};
  std::mt19937 random(5);
  std::map<const std::byte*, Stack> live;
  const auto mark = [](const Stack& stack) {
    return static_cast<std::byte>(stack.size() / 64 | 1);
  };
  for (int step = 0; step < 4000; ++step) {
    const bool growing = step / 500 % 2 == 0;
    if (live.empty() || (random() % 3 != 0) == growing) {
      Stack stack(kSizes[random() % 41 / 10]);
      const auto memory = stack.memory();
      memory.front() = memory.back() = mark(stack);
      const auto above = live.lower_bound(memory.data());
      ASSERT_TRUE(above == live.end() || above->first > &memory.back());
      ASSERT_TRUE(above == live.begin() ||
                  &std::prev(above)->second.memory().back() < memory.data());
      live.emplace(memory.data(), std::move(stack));
    } else {
      const auto victim = std::next(live.begin(), random() % live.size());
      ASSERT_EQ(victim->second.memory().front(), mark(victim->second));
      ASSERT_EQ(victim->second.memory().back(), mark(victim->second));
      live.erase(victim);
    }
    if (random() % 400 == 0) TrimStackPool();
    ASSERT_EQ(GetStackPoolStatistics().live_stacks, live.size());
  }
}

}  // namespace
}  // namespace weft
