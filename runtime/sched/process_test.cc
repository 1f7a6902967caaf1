// Misuse, fork, and what an idle scheduler costs the process.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <stop_token>
#include <system_error>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/channel.h"
#include "weft/fiber.h"
#include "weft/scheduler.h"
#include "weft/stack.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using this_fiber::Reschedule;

void InTask(void (*body)(Scheduler&)) { OnOneWorker(body); }

TEST(MisuseDeathTest, StopsWithTheCause) {
  EXPECT_DEATH(Task<>().Join(), "Task that is empty");
  EXPECT_DEATH(Mutex().unlock(), "not locked");
  EXPECT_DEATH(WaitGroup().Done(), "below zero");
  EXPECT_DEATH(Scheduler({.threads = 2}).Spawn([] {}, {.worker = 2}),
               "worker 2 of a Scheduler whose last is 1");
  EXPECT_DEATH(InTask([](Scheduler& pool) { pool.~Scheduler(); }),
               "destroyed by one of its own tasks");
  EXPECT_DEATH(InTask([](Scheduler&) { this_fiber::Suspend(); }), "is a task");
  EXPECT_DEATH(InTask([](Scheduler& pool) {
                 Task<> task;
                 task = pool.Spawn([&] { task.Wait(); }, {.name = "vain"});
                 task.Wait();
               }),
               "\"vain\" waited for itself");
  EXPECT_DEATH(InTask([](Scheduler& pool) {
                 Channel<int> channel;
                 pool.Spawn([&] { channel.Receive(); });
                 Reschedule();
               }),
               "Channel was destroyed under a waiter");
}

TEST(MisuseDeathTest, NoSuspendScopeReportsAWait) {
  InTask([](Scheduler&) {
    static_cast<void>(NoSuspendScope());
    Reschedule();
  });
  EXPECT_DEATH(InTask([](Scheduler&) {
                 for (int i = 0; i < 1000; ++i) Reschedule();
                 const NoSuspendScope scope;
                 Reschedule();
               }),
               "inside a NoSuspendScope");
}

TEST(ExhaustionDeathTest, TasksBeyondTheAddressSpaceFailAndOthersRun) {
  const auto crowd = [](Scheduler& pool) {
    const rlimit limit = {rlim_t{2} << 30, rlim_t{2} << 30};
    setrlimit(RLIMIT_AS, &limit);
    WaitGroup gate(1);
    std::vector<Task<>> tasks(50);
    for (Task<>& task : tasks) {
      task = pool.Spawn([&] { gate.Wait(); }, {.stack_size = 64 << 20});
    }
    tasks.back().Wait();
    gate.Done();
    tasks.front().Join();
    _exit(tasks.back().start_error() == std::errc::not_enough_memory ? 7 : 1);
  };
  EXPECT_EXIT(InTask(crowd), testing::ExitedWithCode(7), "");
}

// Keeps a scheduler's locks and stacks busy.
class ForkDeathTest : public testing::Test {
 protected:
  ForkDeathTest() {
    load_ = pool_->Spawn([this](std::stop_token stop) {
      while (!stop.stop_requested()) pool_->Spawn([] {}, {.name = "x"}).Join();
    });
  }
  ~ForkDeathTest() override {
    load_.RequestStop();
    load_.Join();
  }

  std::unique_ptr<Scheduler> pool_ =
      std::make_unique<Scheduler>(Scheduler::Options{.threads = 2});
  Task<> load_;
};

TEST_F(ForkDeathTest, TheChildMayDropWhatItInheritedAndStartAnew) {
  for (int i = 0; i < 5; ++i) {
    EXPECT_EXIT(
        {
          load_.Detach();
          pool_.reset();
          _exit(Scheduler().Spawn([] { return 7; }).Join());
        },
        testing::ExitedWithCode(7), "");
  }
}

TEST_F(ForkDeathTest, UsingWhatItInheritedStopsTheChild) {
  EXPECT_DEATH(pool_->Spawn([] {}), "Scheduler from before fork");
  EXPECT_DEATH(pool_->Spawn([] {}, {.worker = 0}),
               "Scheduler from before fork");
  EXPECT_DEATH(load_.Join(), "Task from before fork");
}

TEST_F(ForkDeathTest, OnlyTheParentReportsAFailure) {
  Task<> failed = pool_->Spawn([] {}, {.stack_size = SIZE_MAX});
  failed.Wait();
  EXPECT_EXIT((failed.Detach(), _exit(7)), testing::ExitedWithCode(7), "^$");
  testing::internal::CaptureStderr();
  failed.Detach();
  EXPECT_NE(testing::internal::GetCapturedStderr(), "");
}

TEST_F(ForkDeathTest, TheChildMayDropAnInheritedWaiterButNotWakeIt) {
  auto gate = std::make_unique<WaitGroup>(1);
  Task<> waiter = pool_->Spawn([&] { gate->Wait(); }, {.worker = 0});
  pool_->Spawn([] {}, {.worker = 0}).Join();
  EXPECT_EXIT((gate.reset(), _exit(7)), testing::ExitedWithCode(7), "");
  EXPECT_DEATH(gate->Done(), "Scheduler from before fork");
  gate->Done();
  waiter.Join();
}

TEST_F(ForkDeathTest, ATaskThatForksIsAPlainThreadInTheChild) {
  const auto status_of_child = [](bool returns) {
    const pid_t child = fork();
    if (child == 0) {
      this_fiber::SleepFor(kShort);
      if (!returns) _exit(this_fiber::WorkerIndex() ? 1 : 0);
      return 0;
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  };
  EXPECT_EQ(pool_->Spawn([&] { return status_of_child(false); }).Join(), 0);
  const int status = pool_->Spawn([&] { return status_of_child(true); }).Join();
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

TEST(Idle, WorkersSleepAndGiveStacksBack) {
  const std::size_t stacks = GetStackPoolStatistics().live_stacks;
  Scheduler pool({.threads = 4});
  WaitGroup started(200), ended(200);
  for (int i = 0; i < 200; ++i) {
    pool.Spawn([&] { started.Done(), started.Wait(), ended.Done(); });
  }
  Task<> sleeper = pool.Spawn(
      [](std::stop_token stop) { this_fiber::SleepFor(kLong, stop); });
  ended.Wait();
  while (GetStackPoolStatistics().live_stacks > stacks + 20) {
    this_fiber::SleepFor(10 * kShort);
  }

  const std::clock_t before = std::clock();
  this_fiber::SleepFor(std::chrono::milliseconds(500));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 2 / 100);
  sleeper.RequestStop();
}

}  // namespace
}  // namespace weft::test
