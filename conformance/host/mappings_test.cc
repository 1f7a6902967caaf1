// What minidump writers and mlockall need of the mappings that hold stacks.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "weft/stack.h"

namespace weft {
namespace {

std::vector<Stack> MakeStacks(std::size_t count) {
  std::vector<Stack> stacks(count);
  for (Stack& stack : stacks) stack = Stack(1);
  return stacks;
}

// A minidump takes a stack to reach from its pointer to the end of the mapping.
std::size_t CountOwnMappings(const std::vector<Stack>& stacks) {
  std::set<std::uintptr_t> ends;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    ends.insert(std::stoull(line.substr(line.find('-') + 1), nullptr, 16));
  }
  return std::ranges::count_if(stacks, [&](const Stack& stack) {
    const auto limit = reinterpret_cast<std::uintptr_t>(stack.memory().data());
    return *ends.upper_bound(limit) - limit < stack.size() + getpagesize();
  });
}

TEST(Mappings, TheFirstStacksHaveTheirOwnAgainAfterAPeak) {
  for (const std::size_t count : {1, 3, 9, 3000}) {
    EXPECT_EQ(CountOwnMappings(MakeStacks(count)), count);
    TrimStackPool();
  }
  MakeStacks(20'000);
  TrimStackPool();
  EXPECT_EQ(CountOwnMappings(MakeStacks(3000)), 3000U);
}

bool IsResident(const Stack& stack) {
  const std::size_t page = getpagesize();
  std::vector<unsigned char> flags((stack.size() - 1) / page + 1);
  return mincore(stack.memory().data(), stack.size(), flags.data()) == 0 &&
         std::ranges::all_of(flags, [](int flag) { return flag & 1; });
}

TEST(Mappings, MlockallBringsInEarlierAndLaterStacks) {
  TrimStackPool();
  const std::vector<Stack> earlier = MakeStacks(5);
  constexpr std::size_t kRoom = 64 << 20;
  void* room =
      mmap(nullptr, kRoom, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool is_locked = mlockall(MCL_CURRENT | MCL_FUTURE) == 0;
  munmap(room, kRoom);
  if (!is_locked) GTEST_SKIP() << "ulimit -l is too low";
  EXPECT_TRUE(std::ranges::all_of(earlier, IsResident));
  EXPECT_TRUE(std::ranges::all_of(MakeStacks(20), IsResident));
  munlockall();
}

}  // namespace
}  // namespace weft
