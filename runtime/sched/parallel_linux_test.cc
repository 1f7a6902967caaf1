// Parallel calls in a process that is short of something, or that misuses them.

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <iterator>
#include <new>
#include <system_error>
#include <utility>

#include "gtest/gtest.h"
#include "runtime/base/testing_seccomp.h"
#include "runtime/sched/testing.h"
#include "weft/context.h"
#include "weft/parallel.h"
#include "weft/scheduler.h"
#include "weft/stack.h"

namespace {
std::atomic<bool> heap_is_full = false;
}  // namespace

WEFT_NOINLINE void* operator new(std::size_t size) {
  void* memory = heap_is_full ? nullptr : std::malloc(size);
  if (!memory) throw std::bad_alloc();
  return memory;
}
WEFT_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
WEFT_NOINLINE void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}

namespace weft {
namespace {

// Whether the second half of a call begins while the first holds its thread.
bool HalvesRunAtOnce(Scheduler& pool) {
  std::atomic<bool> second_began = false;
  bool at_once = false;
  const WaitLimit patience = test::kShort;
  const auto first = [&] {
    while (!at_once && patience.Check() == WaitStatus::kOk) {
      at_once = second_began;
    }
  };
  ParallelInvoke(pool, first, [&] { second_began = true; });
  return at_once;
}

TEST(ParallelDeathTest, WorkIsStillStolenOnceMembarrierIsRefused) {
  const auto in_sandbox = [] {
    test::FilterCall(SYS_membarrier, SECCOMP_RET_ERRNO | EPERM);
    Scheduler pool({.threads = 2});
    const bool stolen = test::Eventually([&] {
      const bool was_refused = !internal::FenceSystem::CanFenceAllThreads();
      return HalvesRunAtOnce(pool) && was_refused;
    });
    _exit(stolen ? 0 : 1);
  };
  EXPECT_EXIT(in_sandbox(), testing::ExitedWithCode(0), "");
}

TEST(Parallel, NeedsTheHeapOnlyForABodyThatWaits) {
  Scheduler pool({.threads = 2});
  bool stolen = true, refused = false;
  const auto body = [&] {
    heap_is_full = true;
    stolen = HalvesRunAtOnce(pool);
    try {
      ParallelFor(pool, 0, 2, [](int) { this_fiber::Reschedule(); });
    } catch (const std::bad_alloc&) {
      refused = true;
    }
    heap_is_full = false;
  };
  pool.Spawn(body).Join();
  EXPECT_FALSE(stolen);
  EXPECT_TRUE(refused);
}

TEST(ParallelDeathTest, RunningOutOfStacksIsAnException) {
  const auto exhaust = [] {
    Scheduler pool({.threads = 1, .stack_size = 64 << 20});
    const rlimit limit = {rlim_t{1} << 30, rlim_t{1} << 30};
    setrlimit(RLIMIT_AS, &limit);
    const auto hold = [](int) { this_fiber::SleepFor(10 * test::kShort); };
    try {
      while (true) ParallelFor(pool, 0, 1000, hold);
    } catch (const std::system_error& error) {
      _exit(error.code() == std::errc::not_enough_memory ? 0 : 1);
    }
  };
  EXPECT_EXIT(exhaust(), testing::ExitedWithCode(0), "^$");
}

TEST(ParallelDeathTest, RefusesANegativeBeginWithAnUnsignedEnd) {
  const auto loop = [] {
    Scheduler pool({.threads = 1});
    ParallelFor(pool, -1, std::size_t{5}, [](std::size_t) {});
  };
  EXPECT_DEATH(loop(), "negative begin with an unsigned end");
}

TEST(ParallelDeathTest, ReportsABodyThatSwitchesAway) {
  const auto interleave = [](Scheduler& pool) {
    Stack stack(64 << 10);
    Context other(stack, [&](Transfer from) {
      ParallelInvoke(
          pool, [&] { from = std::move(from.context).Switch(nullptr); }, [] {});
      return std::move(from.context);
    });
    ParallelInvoke(
        pool, [&] { other = std::move(other).Switch(nullptr).context; }, [] {});
  };
  EXPECT_DEATH(test::OnOneWorker(interleave), "a body of a parallel call");
}

}  // namespace
}  // namespace weft
