// What records cost, and what happens when memory runs out. Each test has a
// process of its own, as their table never shrinks.

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

// An upper bound on resident memory too.
std::size_t MappedBytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

void InChild(void (*test)()) {
  EXPECT_EXIT((test(), std::_Exit(testing::Test::HasFailure())),
              testing::ExitedWithCode(0), "");
}

TEST(MemoryDeathTest, AFiberTakesAtMost256Bytes) {
  InChild([] {
    // The second count is just past a doubling of the table.
    const std::size_t before = MappedBytes();
    std::size_t live = 0;
    for (const std::size_t count : {1'000'000, (1 << 20) + 1}) {
      while (live < count) {
        ASSERT_EQ(InitializeContextless(FakeAddress(live++)), SCE_OK);
      }
      const std::size_t each = (MappedBytes() - before) / live;
      std::printf("%zu fibers: %zu bytes each\n", live, each);
      std::fflush(stdout);
      EXPECT_LE(each, 256U);
    }
  });
}

TEST(MemoryDeathTest, EverNewAddressesLeaveItFlat) {
  InChild([] {
    std::size_t settled = 0;
    for (std::size_t i = 0; i < 10'000'000; ++i) {
      if (i == 10'000) settled = MappedBytes();
      ASSERT_EQ(InitializeContextless(FakeAddress(i)), SCE_OK);
      ASSERT_EQ(sceFiberFinalize(FakeAddress(i)), SCE_OK);
    }
    EXPECT_LE(MappedBytes(), settled + (256 << 10));
  });
}

TEST(MemoryDeathTest, RunningOutIsAnErrorCode) {
  InChild([] {
    rlimit limit = {MappedBytes() + (4 << 20), RLIM_INFINITY};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    std::size_t live = 0;
    while (InitializeContextless(FakeAddress(live)) == SCE_OK) ++live;
    limit.rlim_cur = 0;
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    const auto initialized = InitializeContextless(FakeAddress(live));
    const auto ran = sceFiberRun(FakeAddress(0), 0, nullptr);

    limit.rlim_cur = RLIM_INFINITY;
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    EXPECT_EQ(initialized, SCE_FIBER_ERROR_AGAIN);
    EXPECT_EQ(ran, SCE_FIBER_ERROR_AGAIN);
    EXPECT_EQ(InitializeContextless(FakeAddress(live)), SCE_OK);
    EXPECT_EQ(sceFiberRun(FakeAddress(0), 0, nullptr), SCE_OK);
  });
}

// Mapping a host stack fails here, and so sets errno inside Weft.
TEST(Errno, SurvivesGuestCalls) {
  TestFiber fiber([] {
    SetHostStackSize(std::size_t{1} << 31);
    rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    const rlimit none = {0, limit.rlim_max};
    setrlimit(RLIMIT_AS, &none);
    errno = EDOM;
    const std::int32_t status = TryCallOnHostStack([](void*) {}, nullptr);
    const int after = errno;
    setrlimit(RLIMIT_AS, &limit);
    SetHostStackSize(kDefaultHostStackSize);
    EXPECT_EQ(status, SCE_FIBER_ERROR_AGAIN);
    EXPECT_EQ(after, EDOM);
    CallOnHostStack([] { errno = ERANGE; });
    Suspend();
  });
  fiber.Run();
  EXPECT_EQ(errno, ERANGE);
}

}  // namespace
}  // namespace weft::guest
