// Guards, and the pool across threads and forks.

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/stack/os.h"
#include "weft/internal/stack_cache.h"
#include "weft/stack.h"

namespace weft {
namespace {

// Asks the kernel, which takes the bytes for a path, and so needs no fork.
bool IsProtected(const std::byte* address) {
  return access(reinterpret_cast<const char*>(address), F_OK) != 0 &&
         errno == EFAULT;
}

bool IsGuarded(const Stack& stack) {
  const std::byte* limit = stack.memory().data();
  for (std::size_t below = 1; below <= 64 << 10; below += 4095) {
    if (!IsProtected(limit - below)) return false;
  }
  return IsProtected(limit - (64 << 10)) && !IsProtected(limit);
}

std::vector<Stack> MakeStacks(std::size_t count) {
  std::vector<Stack> stacks(count);
  for (Stack& stack : stacks) stack = Stack(64 << 10);
  return stacks;
}

TEST(Guard, IsWideAndSurvivesReuseAndTrimming) {
  std::vector<Stack> keep_slabs;
  for (int round = 0; round < 3; ++round) {
    std::vector<Stack> stacks = MakeStacks(100);
    for (const Stack& stack : stacks) {
      ASSERT_TRUE(IsGuarded(stack));
      stack.memory().front() = std::byte{1};
    }
    for (int i = 0; i < 100; i += 7) keep_slabs.push_back(std::move(stacks[i]));
    stacks.clear();
    if (round == 1) TrimStackPool();
  }
}

TEST(GuardDeathTest, StopsAWrite) {
  const Stack stack(1);
  EXPECT_EXIT(
      {
        signal(SIGSEGV, SIG_DFL);
        static_cast<volatile std::byte*>(stack.memory().data())[-1] = {};
      },
      testing::KilledBySignal(SIGSEGV), "");
}

TEST(GuardDeathTest, AChildUsesThePoolWhateverOtherThreadsWereDoing) {
  const Stack inherited(1);
  std::atomic<bool> stop = false;
  std::thread churn([&] {
    while (!stop) TrimStackPool();
  });
  for (int i = 0; i < 10; ++i) {
    EXPECT_EXIT(
        {
          alarm(20);
          std::_Exit(!IsGuarded(inherited) || !IsGuarded(Stack(3 << 20)));
        },
        testing::ExitedWithCode(0), "");
  }
  stop = true;
  churn.join();
}

void ExpectNothingLeftAfterATrim() {
  EXPECT_EQ(GetStackPoolStatistics().live_stacks, 0u);
  TrimStackPool();
  EXPECT_EQ(GetStackPoolStatistics().slabs, 0u);
}

TEST(StackPool, StacksFreedOnAnotherThreadComeBack) {
  TrimStackPool();
  for (int round = 0; round < 10; ++round) {
    std::vector<Stack> stacks = MakeStacks(50);
    std::thread([&] { stacks.clear(); }).join();
  }
  // The order of freeing decides how far the last slab is carved.
  EXPECT_GE(GetStackPoolStatistics().idle_stacks, 50u);
  EXPECT_LE(GetStackPoolStatistics().idle_stacks, 64u);
  ExpectNothingLeftAfterATrim();
}

TEST(StackPool, TrimmingReachesTheCacheOfAThreadThatWaits) {
  if (!internal::os::FenceAllThreads()) {
    GTEST_SKIP() << "this system cannot fence other threads";
  }
  std::promise<void> has_cached;
  std::promise<void> has_trimmed;
  std::thread other([&] {
    MakeStacks(5);
    has_cached.set_value();
    has_trimmed.get_future().wait();
    for (const Stack& stack : MakeStacks(5)) EXPECT_TRUE(IsGuarded(stack));
  });
  has_cached.get_future().wait();
  ExpectNothingLeftAfterATrim();
  has_trimmed.set_value();
  other.join();
}

TEST(StackPool, TrimmingPassesOverAThreadThatIsTakingAStack) {
  TrimStackPool();
  std::thread([] {
    MakeStacks(1);
    internal::LatestStack& cache = *internal::ThreadCache();
    ASSERT_TRUE(cache.Lock());
    std::thread(TrimStackPool).join();
    EXPECT_NE(cache.get(), nullptr);
    cache.Unlock();
  }).join();
  ExpectNothingLeftAfterATrim();
}

TEST(StackPool, AThreadLeavesItsCacheAloneWhileThatIsBeingTrimmed) {
  TrimStackPool();
  std::vector<const std::byte*> cached;
  for (const Stack& stack : MakeStacks(3)) {
    cached.push_back(stack.memory().data());
  }
  internal::LatestStack& cache = *internal::ThreadCache();
  cache.is_being_trimmed = true;
  for (const Stack& stack : MakeStacks(3)) {
    EXPECT_EQ(std::ranges::count(cached, stack.memory().data()), 0);
  }
  cache.is_being_trimmed = false;
  ExpectNothingLeftAfterATrim();
}

TEST(StackPool, WorksWhileAThreadEnds) {
  pthread_key_t key;
  ASSERT_EQ(pthread_key_create(&key,
                               [](void* stack) {
                                 delete static_cast<Stack*>(stack);
                                 EXPECT_TRUE(IsGuarded(Stack(1)));
                               }),
            0);
  Stack* foreign = new Stack(1);
  // This thread meets the pool only as it ends.
  std::thread([&] { pthread_setspecific(key, foreign); }).join();
  std::thread([&] {
    thread_local const Stack local(1);
    pthread_setspecific(key, new Stack(1));
  }).join();
  pthread_key_delete(key);
  ExpectNothingLeftAfterATrim();
}

TEST(StackPool, ThreadsNeverShareAStack) {
  const auto churn = [](std::byte mark) {
    for (std::size_t round = 0; round < 60; ++round) {
      const std::vector<Stack> stacks = MakeStacks(round);
      for (const Stack& stack : stacks) stack.memory().back() = mark;
      if (round % 8 == 0) TrimStackPool();
      for (const Stack& stack : stacks) ASSERT_EQ(stack.memory().back(), mark);
    }
  };
  std::thread other(churn, std::byte{1});
  churn(std::byte{2});
  other.join();
  ExpectNothingLeftAfterATrim();
}

}  // namespace
}  // namespace weft
