// Misuse, exit and lack of memory, for the locks, TaskGroup and coroutines.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <stop_token>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/await/testing.h"
#include "runtime/sched/testing.h"
#include "weft/await.h"
#include "weft/select.h"
#include "weft/sync.h"
#include "weft/task_group.h"

namespace {
thread_local bool memory_is_out = false;
}  // namespace

WEFT_NOINLINE void* operator new(std::size_t size) {
  void* memory = memory_is_out ? nullptr : std::malloc(size);
  return memory ? memory : throw std::bad_alloc();
}
WEFT_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
WEFT_NOINLINE void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}

namespace weft::test {
namespace {

using enum WaitStatus;

constexpr TaskOptions kImpossibleStack = {.stack_size = ~std::size_t{0} / 2};

struct WithoutMemory {
  WithoutMemory() { memory_is_out = true; }
  ~WithoutMemory() { memory_is_out = false; }
};

Eager AwaitPromise(Promise<>& promise) { co_await promise; }

TEST(SyncDeathTest, MisuseStopsWithTheCause) {
  EXPECT_DEATH(SharedMutex().unlock(), "no writer holds");
  EXPECT_DEATH(SharedMutex().unlock_shared(), "no reader holds");
  SharedMutex shared;
  EXPECT_DEATH((shared.lock(), shared.unlock_shared()), "no reader holds");
  EXPECT_DEATH((shared.lock_shared(), shared.unlock()), "no writer holds");
  RecursiveMutex recursive;
  EXPECT_DEATH((recursive.lock(), std::jthread([&] { recursive.unlock(); })),
               "does not own it");
  EXPECT_DEATH(Semaphore(-1), "negative count");
  EXPECT_DEATH(Semaphore(1).Release(-1), "negative count");
  EXPECT_DEATH(Semaphore(1).Release(Semaphore::kMostPermits), "kMostPermits");
  OnceFlag flag;
  EXPECT_DEATH(CallOnce(flag, [&] { CallOnce(flag, [] {}); }),
               "from its own function");
  EXPECT_DEATH(Promise<>().SetException(nullptr), "null exception");
  EXPECT_DEATH(
      {
        auto* promise = new Promise<>;
        const Eager waiting = AwaitPromise(*promise);
        delete promise;
      },
      "Promise was destroyed under a waiter");
}

TEST(SyncDeathTest, AValueMustNotWaitWhileItLeavesAChannelsBuffer) {
  struct Value {
    Value() = default;
    Value(Value&& other) noexcept : moves(other.moves + 1) {}
    ~Value() {
      if (moves == 1) this_fiber::Reschedule();
    }
    int moves = 0;
  };
  const auto receive = [](Scheduler&) {
    Channel<Value> channel(1);
    channel.Send({});
    channel.Receive();
  };
  EXPECT_DEATH(OnOneWorker(receive), "while a Channel was moving a value");
}

TEST(SelectDeathTest, AnEmptyTaskIsRefusedOnlyInAnArmThatCounts) {
  Task<> empty;
  EXPECT_EQ(Select(OnlyIf(false, OnDone(empty, [] {}))), kClosed);
  Channel<int> closed;
  closed.Close();
  for (int draw = 0; draw < 8; ++draw) {
    const auto ignore = [](auto) {};
    // Each child then draws differently.
    Select(OnReceive(closed, ignore), OnReceive(closed, ignore));
    EXPECT_DEATH(Select(OnReceive(closed, ignore), OnDone(empty, [] {})),
                 "Task that is empty");
  }
}

TEST(TaskGroupDeathTest, ATaskThatWouldWaitForItselfStopsTheProcess) {
  using Group = std::shared_ptr<TaskGroup>;
  const auto run = [](auto misuse) {
    alarm(kPatience.count());
    Scheduler pool({.threads = 1});
    pool.Spawn([&] { misuse(std::make_shared<TaskGroup>(pool)); });
  };
  const auto wait = [](const Group& group) {
    group->Spawn([&] { group->Wait(); }, {.name = "own"});
    group->Wait();
  };
  EXPECT_DEATH(run(wait), R"("own" called Wait on its own TaskGroup)");
  const auto keep = [](const Group& group) { group->Spawn([group] {}); };
  EXPECT_DEATH(run(keep), "destroyed its own TaskGroup");
  // The task that keeps the deadline runs this callback.
  const auto drop_at_stop = [](Group group) {
    const std::stop_callback drop(group->stop_token(), [&] { group.reset(); });
    this_fiber::SleepFor(kLong);
  };
  const auto with_deadline = [&](const Group&) {
    for (auto time = kShort;; time *= 2) {
      auto group = std::make_shared<TaskGroup>(*Scheduler::Current(), time);
      if (!group->stop_token().stop_requested()) drop_at_stop(std::move(group));
    }
  };
  EXPECT_DEATH(run(with_deadline), "destroyed its own TaskGroup");
}

TEST(TaskGroupDeathTest, ATaskOfAStaticGroupMayCallExit) {
  const auto run = [] {
    alarm(kPatience.count());
    static Scheduler pool;
    static TaskGroup group(pool);
    group.Spawn([] { std::exit(7); });
    group.Wait();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(7), "^$");
}

TEST(TaskGroupDeathTest, ALocalGroupAwaitsItsTasksDuringExitToo) {
  const auto at_exit = [] {
    static std::atomic<bool> ended = false;
    Scheduler pool({.threads = 1});
    {
      TaskGroup group(pool);
      group.Spawn([] {
        // Longer than a static group would wait.
        this_fiber::SleepFor(std::chrono::milliseconds(2200));
        ended = true;
      });
    }
    _exit(ended ? 7 : 1);
  };
  EXPECT_EXIT((std::atexit(at_exit), std::exit(0)), testing::ExitedWithCode(7),
              "");
}

TEST(TaskGroupDeathTest, TheChildOfAForkMayDestroyAGroupButNotWaitForIt) {
  Scheduler pool({.threads = 1});
  TaskGroup group(pool);
  group.Spawn([](std::stop_token stop) { this_fiber::SleepFor(kLong, stop); });
  if (fork() == 0) alarm(kPatience.count()), group.~TaskGroup(), _exit(0);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  EXPECT_DEATH((alarm(kPatience.count()), group.Wait()), "from before fork");
}

TEST(LackOfMemory, ATaskWithNoStackFailsItsGroupOrItsCoroutine) {
  Scheduler pool({.threads = 1});
  TaskGroup group(pool);
  group.Spawn([] {}, kImpossibleStack);
  EXPECT_THROW(group.Wait(), std::system_error);
  EXPECT_TRUE(group.stop_token().stop_requested());
  group.Spawn([] {}, kImpossibleStack);
  std::error_code error;
  EXPECT_EQ(group.Wait(error), kCancelled);
  EXPECT_TRUE(error);
  EXPECT_THROW(Await(ResumeOn(pool, kImpossibleStack)), std::system_error);
}

TEST(LackOfMemory, WhatAllocatesThrowsAndChangesNothing) {
  Channel<int> channel(1);
  channel.Send(1);
  Scheduler pool({.threads = 1});
  TaskGroup group(pool);
  Task<int> task = pool.Spawn([] { return 2; });
  {
    const WithoutMemory scope;
    EXPECT_THROW(TaskGroup{pool}, std::bad_alloc);
    EXPECT_THROW(group.Spawn([] {}), std::bad_alloc);
    EXPECT_THROW(Await(channel), std::bad_alloc);
    EXPECT_THROW(std::move(task).WhenDone([](Task<int>) {}), std::bad_alloc);
  }
  EXPECT_EQ(group.Wait(), kOk);
  EXPECT_EQ(channel.Receive(), 1);
  EXPECT_EQ(task.Join(), 2);  // NOLINT(bugprone-use-after-move)
}

TEST(LackOfMemory, WaitsNeedNone) {
  AsThreadAndAsTask([](Scheduler&) {
    const std::stop_source stop;
    const WithoutMemory scope;
    const auto soon = [&] { return WaitLimit(kShort, stop.get_token()); };
    Channel<int> channel;
    Promise<> promise;
    Semaphore semaphore(0);
    EXPECT_EQ(
        Select(soon(), OnReceive(channel, [](auto) {}), OnDone(promise, [] {})),
        kTimedOut);
    EXPECT_EQ(semaphore.Acquire(soon()), kTimedOut);
    EXPECT_EQ(promise.Wait(soon()), kTimedOut);
  });
}

}  // namespace
}  // namespace weft::test
