// What stacks cost the system, and what happens when it has no more.

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/base/testing_seccomp.h"
#include "runtime/stack/pages.h"
#include "runtime/stack/testing.h"
#include "weft/stack.h"

namespace weft {
namespace {

using test::Footprint;

constexpr std::int64_t kMiB = 1 << 20;

// Touches `depth` bytes of each stack, and frees them in a random order. Gives
// the footprint before that.
std::int64_t Burst(std::size_t count, std::size_t size, std::size_t depth) {
  std::vector<Stack> stacks(count);
  for (Stack& stack : stacks) {
    stack = Stack(size);
    std::ranges::fill(stack.memory().last(depth), std::byte{1});
  }
  std::ranges::shuffle(stacks, std::mt19937(1));
  return Footprint();
}

TEST(StackMemory, ReturnsAfterDeepUse) {
  TrimStackPool();
  const std::int64_t start = Footprint();
  Burst(200, Stack::kDefaultSize, 1);  // Reused stacks are inspected afresh.
  EXPECT_GT(Burst(200, Stack::kDefaultSize, 200 << 10), start + 35 * kMiB);
  EXPECT_LT(Footprint(), start + 4 * kMiB);
}

TEST(StackMemory, ReturnsAfterDeepUseOfOneLargeStack) {
  TrimStackPool();
  const std::int64_t start = Footprint();
  EXPECT_GT(Burst(1, 16 * kMiB, 16 * kMiB), start + 15 * kMiB);
  EXPECT_LT(Footprint(), start + kMiB);
}

TEST(StackMemory, ReturnsAfterManyStacksAndFullyOnATrim) {
  TrimStackPool();
  const std::int64_t start = Footprint();
  const std::int64_t peak = Burst(20'000, Stack::kDefaultSize, 2000);
  EXPECT_GT(peak, start + 20'000 * 4000);
  EXPECT_LT(peak, start + 20'000 * (getpagesize() + 1000));
  EXPECT_LT(Footprint(), start + 8 * kMiB);
  TrimStackPool();
  EXPECT_LT(Footprint(), start + kMiB);
}

TEST(StackMemory, ReturnsAfterDeepUseOfMoreStacksThanThePoolKeeps) {
  TrimStackPool();
  const std::int64_t start = Footprint();
  EXPECT_GT(Burst(6000, 64 << 10, 60 << 10), start + 300 * kMiB);
  EXPECT_LT(Footprint(), start + 8 * kMiB);
  EXPECT_EQ(GetStackPoolStatistics().live_stacks, 0u);
}

TEST(StackMemory, ATrimLeavesLittleBesideAFewSurvivors) {
  if (test::GuardsTakeMappings()) {
    GTEST_SKIP() << "page tables are freed only around guard markers";
  }
  TrimStackPool();
  const std::int64_t start = Footprint();
  std::vector<Stack> survivors;
  {
    std::vector<Stack> stacks(40'000);
    for (Stack& stack : stacks) stack = Stack(Stack::kDefaultSize);
    for (std::size_t i = 0; i < stacks.size(); i += 250) {
      stacks[i].memory().back() = std::byte{1};
      survivors.push_back(std::move(stacks[i]));
    }
  }
  const std::int64_t tables = test::StatusBytes("VmPTE:");
  const std::int64_t records = test::StatusBytes("RssAnon:");
  TrimStackPool();
  EXPECT_LT(test::StatusBytes("RssAnon:"), records - 4 * kMiB);
  // Linux 6.13 has markers, but keeps empty page tables.
  if (test::StatusBytes("VmPTE:") < tables - 2 * kMiB) {
    EXPECT_LT(Footprint(), start + 8 * kMiB);
  }
  for (const Stack& stack : survivors) {
    EXPECT_EQ(stack.memory().back(), std::byte{1});
  }
}

TEST(StackMemory, StacksThatFillOnePageKeepItWithinTheBound) {
  const auto count_faults = [] {
    const auto faults = [] {
      rusage usage;
      getrusage(RUSAGE_SELF, &usage);
      return usage.ru_minflt;
    };
    const std::size_t page = getpagesize();
    std::vector<Stack> stacks(3 * kMiB / page);
    const auto before = faults();
    for (Stack& stack : stacks) {
      stack = Stack(1);
      const std::size_t depth = (stack.size() - 1) % page + 1;
      std::ranges::fill(stack.memory().last(depth), std::byte{1});
    }
    return faults() - before;
  };
  TrimStackPool();
  const auto cold = count_faults();
  EXPECT_LT(count_faults(), cold / 8);
}

TEST(StackMemoryDeathTest, ReturnsUnderAFilterThatIsInstalledLate) {
  EXPECT_EXIT(
      {
        Burst(6000, 64 << 10, 1);
        test::FilterCall(SYS_process_madvise, SECCOMP_RET_KILL_PROCESS);
        const std::int64_t peak = Burst(6000, 64 << 10, 1);
        std::_Exit(Footprint() > peak - 12 * kMiB);
      },
      testing::ExitedWithCode(0), "");
}

// Prints why stacks ran out, and exits with 0 if all is well after that.
void Exhaust(StackError expected) {
  std::vector<Stack> stacks;
  stacks.reserve(2000);
  std::error_code error;
  while (!error && stacks.size() < 2000) {
    stacks.push_back(Stack::TryCreate(Stack::kDefaultSize, error));
  }
  std::fputs(error.message().c_str(), stderr);
  stacks.pop_back();
  bool well = error == expected && error == std::errc::not_enough_memory &&
              stacks.size() > 20;
  for (const Stack& stack : stacks) {
    const auto* limit = reinterpret_cast<const char*>(stack.memory().data());
    well &= access(limit - 1, F_OK) != 0 && errno == EFAULT;
    stack.memory().back() = std::byte{1};
  }
  // What idle stacks hold is found for a stack of another size.
  stacks.clear();
  std::_Exit(!well || !Stack::TryCreate(4 * kMiB, error));
}

void ExhaustUnderLimit(int resource, const char* usage, StackError expected) {
  TrimStackPool();
  const rlim_t bytes = test::StatusBytes(usage) + 64 * kMiB;
  const rlimit limit = {bytes, bytes};
  setrlimit(resource, &limit);
  Exhaust(expected);
}

TEST(StackMemoryDeathTest, NamesTheLimitOnAddressSpace) {
  EXPECT_EXIT(
      ExhaustUnderLimit(RLIMIT_AS, "VmSize:", StackError::kAddressSpace),
      testing::ExitedWithCode(0), "address space.*ulimit -v");
}

TEST(StackMemoryDeathTest, NamesTheLimitOnData) {
  EXPECT_EXIT(ExhaustUnderLimit(RLIMIT_DATA, "VmData:", StackError::kMemory),
              testing::ExitedWithCode(0), "out of memory for.*ulimit -d");
}

// Leaves the process about 200 mappings.
void UseUpMappings(std::size_t limit) {
  const std::size_t page = getpagesize();
  const std::size_t count = limit - test::CountMappings() - 200;
  auto* pages = static_cast<char*>(mmap(nullptr, count * page, PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (std::size_t i = 0; i < count; i += 2) {
    mprotect(pages + i * page, page, PROT_READ);
  }
}

bool WakesWithNoMappingsLeft(std::size_t limit) {
  const Stack neighbors[] = {Stack(1), Stack(1), Stack(1)};
  internal::StackRecord& stack = *internal::RecordOf(neighbors[1]);
  stack.top[-1] = std::byte{7};
  if (internal::HibernateStack(stack, stack.top - 1)) return false;
  UseUpMappings(limit);
  std::vector<Stack> stacks(200);
  std::error_code error;
  for (Stack& filler : stacks) filler = Stack::TryCreate(1, error);
  return error && !internal::WakeStack(stack) && stack.top[-1] == std::byte{7};
}

TEST(StackMemoryDeathTest, NamesTheLimitOnMappings) {
  std::size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  if (limit > 2'000'000) GTEST_SKIP() << "vm.max_map_count is out of reach";
  if (!test::GuardsTakeMappings())
    GTEST_SKIP() << "guard markers need no mappings";
  TrimStackPool();
  EXPECT_EXIT((UseUpMappings(limit), Exhaust(StackError::kMappings)),
              testing::ExitedWithCode(0), "mappings.*vm.max_map_count");
  EXPECT_EXIT(std::_Exit(!WakesWithNoMappingsLeft(limit)),
              testing::ExitedWithCode(0), "");
}

TEST(StackMemoryDeathTest, LockedMemoryIsGuardedToo) {
  TrimStackPool();
  EXPECT_EXIT(
      {
        const Stack unlocked(64 << 10);
        mlockall(MCL_FUTURE);
        const Stack locked(1);
        static_cast<volatile std::byte*>(locked.memory().data())[-1] = {};
      },
      testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace weft
