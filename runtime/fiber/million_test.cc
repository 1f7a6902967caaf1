// A million guarded fibers at once.

#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/stack/testing.h"
#include "weft/fiber.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr std::int64_t kFibers = 1'000'000;

TEST(MillionDeathTest, FibersAreSmallGuardedAndGivenBack) {
  if (test::GuardsTakeMappings()) {
    GTEST_SKIP() << "needs guard markers, from Linux 6.13";
  }
  if (sysconf(_SC_PHYS_PAGES) < 2 * kFibers || getpagesize() != 4096) {
    GTEST_SKIP() << "needs 8 GB of memory, in pages of 4 KiB";
  }
  const std::int64_t start = test::Footprint();
  const auto growth = [&](const char* when) {
    const std::int64_t bytes = test::Footprint() - start;
    std::printf("%s: %s bytes\n", when, std::to_string(bytes).c_str());
    return bytes;
  };

  bool overflow = false;
  const auto body = [&] {
    this_fiber::Suspend();
    if (overflow) test::Overflow();
  };
  std::vector<Fiber> fibers;
  fibers.reserve(kFibers);
  for (std::int64_t i = 1; i <= kFibers; ++i) {
    fibers.emplace_back(body, FiberOptions{.name = std::to_string(i)}).Resume();
  }
  EXPECT_LE(growth("parked"), 5000 * kFibers);
  // Two for each of the first few thousand stacks, and none for the rest.
  EXPECT_LT(test::CountMappings(), 10'000);

  for (Fiber& fiber : fibers) fiber.Hibernate();
  EXPECT_LE(growth("hibernated"), 1400 * kFibers);

  EXPECT_EXIT((overflow = true, fibers.back().Resume()),
              testing::KilledBySignal(SIGSEGV),
              "stack overflow in fiber \"1000000\", stack size 262144");

  for (Fiber& fiber : fibers) {
    fiber.Resume();
    fiber = {};
  }
  fibers.clear();
  fibers.shrink_to_fit();
  EXPECT_LT(growth("destroyed"), 16 << 20);
}

}  // namespace
}  // namespace weft
