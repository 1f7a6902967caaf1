// Misuse, fork, and what an idle scheduler costs the process.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <memory>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/sched/testing.h"
#include "runtime/sched/testing_linux.h"
#include "weft/blocking.h"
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

TEST(MisuseDeathTest, DestroyingASchedulerInItsBlockingCallStops) {
  EXPECT_DEATH(
      InTask([](Scheduler& pool) { RunBlocking([&] { pool.~Scheduler(); }); }),
      "destroyed by one of its own tasks");
}

// Calls `meddle` while another task waits in Join.
void DuringAJoin(void (*meddle)(Task<>&, WaitGroup& gate)) {
  OnOneWorker([&](Scheduler& pool) {
    alarm(kPatience.count());
    WaitGroup gate(1);
    Task<> task = Start(pool, [&] { gate.Wait(); });
    Task<> joiner = Start(pool, [&] { task.Join(); });
    meddle(task, gate);
    joiner.Join();
  });
}

TEST(MisuseDeathTest, AJoinHasItsHandleToItself) {
  EXPECT_DEATH(DuringAJoin([](Task<>& task, WaitGroup&) { task.Join(); }),
               "two Joins at once");
  EXPECT_DEATH(DuringAJoin([](Task<>& task, WaitGroup&) {
                 std::jthread([&] { std::ignore = task.JoinFor(kLong); });
               }),
               "two Joins at once");
  // The task is done, but its first joiner has not run yet.
  EXPECT_DEATH(DuringAJoin([](Task<>& task, WaitGroup& gate) {
                 gate.Done(), Reschedule(), task.Join();
               }),
               "two Joins at once");
  EXPECT_DEATH(DuringAJoin([](Task<>& task, WaitGroup&) { task.Detach(); }),
               "detached or destroyed while a Join");
  EXPECT_DEATH(DuringAJoin([](Task<>& task, WaitGroup& gate) {
                 static const Task<> moved = std::move(task);
                 gate.Done();
               }),
               "moved from while a Join");
}

TEST(MisuseDeathTest, AMoveThatWaitsInsideAChannelStops) {
  struct Waits {
    Waits() = default;
    Waits(Waits&&) noexcept { Reschedule(); }
  };
  EXPECT_DEATH(InTask([](Scheduler&) { Channel<Waits>(1).Send({}); }),
               "while a Channel was moving a value");
}

TEST(MisuseDeathTest, AWaitAfterALongJumpOutOfAFiberStops) {
  EXPECT_DEATH(InTask([](Scheduler&) {
                 static std::jmp_buf outside;
                 static Fiber fiber([] { std::longjmp(outside, 1); });
                 if (setjmp(outside) == 0) fiber.Resume();
                 this_fiber::SleepFor(kPatience);
               }),
               "left by longjmp");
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

TEST(ExhaustionDeathTest, TheFailureHandlerMayWaitThoughNoStackIsLeft) {
  const auto exhaust = [] {
    constexpr int kTasks = 5;
    Channel<int> reports;
    Scheduler pool({.threads = 1, .on_unjoined_failure = [&](auto, auto) {
                      reports.Send(1);
                    }});
    const auto supervise = [&] {
      alarm(kPatience.count());
      std::vector<Stack> all_there_are;
      all_there_are.reserve(10'000);
      const rlimit limit = {rlim_t{1} << 30, rlim_t{1} << 30};
      setrlimit(RLIMIT_AS, &limit);
      for (std::error_code error; !error;) {
        all_there_are.push_back(Stack::TryCreate(Stack::kDefaultSize, error));
      }
      for (int i = 0; i < kTasks; ++i) {
        pool.Spawn([] { _exit(1); }, {.worker = 0});
      }
      Reschedule();
      for (int i = 0; i < kTasks; ++i) reports.Receive();
      _exit(7);
    };
    pool.Spawn(supervise).Join();
  };
  EXPECT_EXIT(exhaust(), testing::ExitedWithCode(7), "");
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

// The kernel's counts of how often the thread has left a processor.
std::string ContextSwitches(pid_t thread) {
  std::ifstream status("/proc/self/task/" + std::to_string(thread) + "/status");
  std::string counts;
  for (std::string line; std::getline(status, line);) {
    if (line.find("ctxt_switches") != std::string::npos) counts += line;
  }
  return counts;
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
  EXPECT_TRUE(Eventually(
      [&] { return GetStackPoolStatistics().live_stacks <= stacks + 20; }));

  // A worker that spins is never blocked, and one that polls keeps switching.
  for (std::size_t worker = 0; worker < pool.threads(); ++worker) {
    const pid_t thread = pool.Spawn(gettid, {.worker = worker}).Join();
    EXPECT_TRUE(Eventually([&] {
      const std::string before = ContextSwitches(thread);
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      return IsBlocked(thread) && ContextSwitches(thread) == before;
    }));
  }
  sleeper.RequestStop();
}

}  // namespace
}  // namespace weft::test
