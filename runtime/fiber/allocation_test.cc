// A warm fiber needs no heap. The test has its own operator new, and so its own
// program.

#include <cstddef>
#include <cstdlib>
#include <new>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/generator.h"

namespace {
int allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}
void operator delete(void* block, std::size_t) noexcept {
  operator delete(block);
}

namespace weft {
namespace {

int AllocationsToRun(const char* name) {
  const int before = allocations;
  Fiber(
      [] {
        for (int value : Generator<int>([](auto& yield) { yield(1); })) {
          EXPECT_EQ(value, 1);
        }
      },
      {.name = name})
      .Resume();
  return allocations - before;
}

TEST(Allocation, NoneOnceWarm) {
  AllocationsToRun("warm-up");
  EXPECT_EQ(AllocationsToRun("usual name"), 0);
  EXPECT_EQ(AllocationsToRun("a name that is too long to be kept in place"), 1);
}

}  // namespace
}  // namespace weft
