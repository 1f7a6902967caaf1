// A stack is committed as it is used, and the system's StackLimit follows.

#include <windows.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "conformance/targets/teb.h"
#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr std::size_t kSize = 256 << 10;

// In the whole process, with guard pages.
std::size_t CommittedBytes() {
  std::size_t bytes = 0;
  MEMORY_BASIC_INFORMATION region;
  for (const char* address = nullptr;
       VirtualQuery(address, &region, sizeof region);
       address += region.RegionSize) {
    if (region.State == MEM_COMMIT) bytes += region.RegionSize;
  }
  return bytes;
}

// A limit that is too low lets a large frame skip the guard page. One that is
// too high makes __chkstk write over live frames.
void ExpectAnExactLimit() {
  const char* limit = static_cast<char*>(Tib()->StackLimit);
  MEMORY_BASIC_INFORMATION above;
  MEMORY_BASIC_INFORMATION below;
  VirtualQuery(limit, &above, sizeof above);
  VirtualQuery(limit - 1, &below, sizeof below);
  EXPECT_EQ(above.Protect, DWORD{PAGE_READWRITE});
  EXPECT_EQ(below.Protect, DWORD{PAGE_READWRITE | PAGE_GUARD});
}

void CheckAndGrow(int levels) {
  ExpectAnExactLimit();
  EXPECT_THROW(Descend(levels, [] { throw 1; }), int);
  ExpectAnExactLimit();
}

TEST(Commit, AShallowFiberTakesAFewPages) {
  constexpr std::size_t kCount = 5000;
  std::vector<Fiber> fibers(kCount);
  const std::size_t before = CommittedBytes();
  for (int round = 0; round < 3; ++round) {  // Reuse must not add to it.
    for (Fiber& fiber : fibers) {
      fiber = Fiber([] { this_fiber::Suspend(); });
      fiber.Resume();
    }
    EXPECT_LT((CommittedBytes() - before) / kCount, 16u << 10);
    for (Fiber& fiber : fibers) fiber.Resume();
  }
}

TEST(Commit, ADeepStackGivesItBack) {
  TrimStackPool();
  const Fiber keeps_the_slab([] {});
  const std::size_t before = CommittedBytes();
  std::size_t deepest = 0;
  Fiber([&] {
    CheckAndGrow(3);
    deepest = CommittedBytes();
  }).Resume();
  TrimStackPool();
  EXPECT_GT(deepest, before + (192 << 10));
  EXPECT_LT(CommittedBytes(), deepest - (160 << 10));
  Fiber([] { CheckAndGrow(3); }).Resume();
}

TEST(Commit, TheLimitIsExactHoweverTheLastUserEnded) {
  Stack stack(2 * kSize);
  Fiber(stack, [] { CheckAndGrow(1); }).Resume();
  Context(stack, [](Transfer from) {
    CheckAndGrow(2);
    return std::move(from.context);
  }).Switch();
  Context(stack,
          [](Transfer from) {  // Abandoned.
            CheckAndGrow(3);
            return std::move(from.context).Switch().context;
          })
      .Switch();
  CallOnStack(stack, [] { CheckAndGrow(4); });
  Fiber(stack, [] { CheckAndGrow(5); }).Resume();
}

TEST(Commit, ALargeBodyIsGivenItsPages) {
  TrimStackPool();
  static std::array<char, 40 << 10> large;
  large.fill(7);
  const auto body = [copy = large] {
    EXPECT_EQ(copy, large);
    CheckAndGrow(1);
  };
  Fiber fiber(body);
  fiber.Resume();
  Stack stack(kSize + 1);
  Context(stack, [body](Transfer from) {
    body();
    return std::move(from.context);
  }).Switch();
}

TEST(Commit, MemoryIsAllThereForItsOwner) {
  Stack stack(kSize);
  CallOnStack(stack, [] {});
  std::ranges::fill(stack.memory(), std::byte{1});
  Fiber(stack, [] { CheckAndGrow(3); }).Resume();
}

TEST(Commit, AskingForMemoryLeavesASuspendedFiberAlone) {
  Stack stack(3 * kSize);
  Fiber fiber(stack, [] {
    this_fiber::Suspend();
    CheckAndGrow(2);
  });
  fiber.Resume();
  EXPECT_EQ(stack.memory().size(), stack.size());
  fiber.Resume();
}

TEST(Commit, AFiberWakesWithThePagesThatItHad) {
  Fiber fiber([] {
    CheckAndGrow(1);
    this_fiber::Suspend();
    CheckAndGrow(3);
  });
  fiber.Resume();
  fiber.Hibernate();
  fiber.Resume();
  EXPECT_TRUE(fiber.done());
}

}  // namespace
}  // namespace weft
