// A warm fiber needs no heap, and a cold one fails cleanly without it. The test
// has its own operator new, and so its own program.

#include <cstddef>
#include <cstdlib>
#include <new>
#include <system_error>
#include <thread>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace {
int allocations = 0;
// While this is not negative, it counts down the allocations that succeed.
thread_local int allowed = -1;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  if (allowed >= 0) std::abort();  // It might have thrown.
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size,
                                     const std::nothrow_t&) noexcept {
  if (allowed == 0) return nullptr;
  if (allowed > 0) --allowed;
  ++allocations;
  return std::malloc(size);
}
void* operator new[](std::size_t size, const std::nothrow_t& tag) noexcept {
  return operator new(size, tag);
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

std::error_code LiveAWholeLife() {
  std::error_code error;
  std::byte memory[1024];
  const Stack borrowed = Stack::TryCreate(memory, error);
  if (!borrowed) return error;
  Fiber fiber = Fiber::TryCreate(
      [] { this_fiber::Suspend(); },
      {.name = "a name that is too long to be kept in place"}, error);
  if (!fiber) return error;
  fiber.Resume();
  error = fiber.TryHibernate();
  fiber.Resume();
  return error;
}

TEST(Allocation, AnyThatFailsGivesAnErrorAndLeaksNoStack) {
  int failures = 0;
  std::error_code error;
  do {
    // A new thread has everything still to prepare.
    std::thread([&] {
      allowed = failures;
      error = LiveAWholeLife();
      allowed = -1;
    }).join();
    EXPECT_TRUE(!error || error == std::errc::not_enough_memory);
    EXPECT_EQ(GetStackPoolStatistics().live_stacks, 0u);
  } while (error && ++failures < 100);
  EXPECT_FALSE(error);
  EXPECT_GE(failures, 2);
}

TEST(Allocation, NoneOnceWarm) {
  AllocationsToRun("warm-up");
  EXPECT_EQ(AllocationsToRun("usual name"), 0);
  EXPECT_EQ(AllocationsToRun("a name that is too long to be kept in place"), 1);
}

// A fiber may well end because the heap has run out.
TEST(Allocation, NoneToDestroyFiberLocals) {
  const FiberLocal<int> first;
  const FiberLocal<int> second;
  int before_end = 0;
  Fiber([&] {
    *first = *second;
    before_end = allocations;
  }).Resume();
  EXPECT_EQ(allocations, before_end);
}

}  // namespace
}  // namespace weft
