#include <gtest/gtest.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "runtime/sched/monitor_testing.h"
#include "runtime/sched/testing.h"
#include "weft/arch/attributes.h"
#include "weft/io.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

// Whoever enters one of these functions first stays until `released` is set.
std::atomic<bool> held, released;
std::atomic<int> entries;
std::mutex mutex;
std::once_flag once;

int Hold() {
  held = true;
  while (!released) usleep(1000);
  return 0;
}

WEFT_OPAQUE void TaskSpins() {
  ++entries;
  for (held = true; !released;) {
  }
}
WEFT_OPAQUE void TaskSleeps() {
  ++entries;
  for (held = true; !released;) EXPECT_EQ(usleep(20'000), 0);
}
WEFT_OPAQUE void TaskLocks() {
  ++entries;
  const std::lock_guard lock(mutex);
  Hold();
}
WEFT_OPAQUE void TaskCallsOnce() {
  ++entries;
  std::call_once(once, Hold);
  held = true;
}
WEFT_OPAQUE void TaskInitializes() {
  ++entries;
  [[maybe_unused]] static const int kValue = Hold();
  held = true;
}

// Another thread gets into `function` first, so the task may block there.
std::string BacktraceIn(void (*function)()) {
  held = released = false;
  entries = 0;
  const std::jthread first(function);
  HoldThreadUntil(held);
  StuckReports reports;
  Scheduler pool(reports.Options(1));
  pool.Spawn(function, {.name = "stuck"});
  // There is no report before another task waits.
  EXPECT_TRUE(Eventually([&] { return entries == 2; }));
  pool.Spawn([] {});
  const std::string backtrace = reports.Await().backtrace;
  released = true;
  return backtrace;
}

TEST(StuckWorker, BacktraceNamesTheTasksFunction) {
  const std::pair<void (*)(), const char*> cases[] = {
      {TaskSpins, "TaskSpins"},
      {TaskSleeps, "TaskSleeps"},
      {TaskLocks, "TaskLocks"},
      {TaskCallsOnce, "TaskCallsOnce"},
      {TaskInitializes, "TaskInitializes"}};
  for (const auto& [function, name] : cases) {
    const std::string backtrace = BacktraceIn(function);
    EXPECT_NE(backtrace.find(name), std::string::npos) << backtrace;
  }
}

TEST(StuckWorker, CountsATaskWhoseDescriptorIsReady) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  StuckReports reports;
  Scheduler pool(reports.Options(1));
  const auto body = [&] {
    Task<> reader = Start(pool, [&] { EXPECT_FALSE(WaitReadable(ends[0])); });
    close(ends[1]);
    EXPECT_EQ(reports.Await().name, "stuck");
    reader.Join();
  };
  pool.Spawn(body, {.name = "stuck"}).Join();
  close(ends[0]);
}

// How often the other threads of the process have gone to sleep.
long CountSleeps() {
  long total = 0;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    std::ifstream status(task.path() / "status");
    for (std::string word; status >> word;) {
      if (long count; word == "voluntary_ctxt_switches:" && status >> count) {
        total += count;
      }
    }
  }
  return total;
}

TEST(StuckWorker, AnIdleSchedulerMakesNoWakeUps) {
#ifdef WEFT_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer has a thread that keeps waking";
#endif
  StuckReports reports;
  Scheduler pool(reports.Options(2));
  pool.Spawn([] { std::this_thread::sleep_for(10ms); }).Join();
  // A monitor that kept looking would wake 50 times in each try.
  EXPECT_TRUE(Eventually([] {
    const long before = CountSleeps();
    std::this_thread::sleep_for(100ms);
    return CountSleeps() == before;
  }));
}

void GetStuck(Scheduler& pool) {
  const auto body = [&] {
    pool.Spawn([] {});
    for (;;) pause();
  };
  pool.Spawn(body, {.name = "a \"name\"\n"});
}

TEST(StuckWorkerDeathTest, GoesToStandardErrorByDefault) {
  const auto run = [] {
    Scheduler pool({.threads = 1, .stuck_limit = 8ms});
    // The report is passed on once it is there.
    int ends[2];
    const int errors = dup(2);
    if (pipe(ends) != 0 || dup2(ends[1], 2) < 0) std::abort();
    GetStuck(pool);
    std::string text;
    for (char c; text.find("#1") == text.npos && read(ends[0], &c, 1) > 0;) {
      text += c;
    }
    _exit(write(errors, text.data(), text.size()) > 0 ? 0 : 1);
  };
  EXPECT_EXIT(
      run(), testing::ExitedWithCode(0),
      R"(weft: worker 0 has been stuck for 8 ms in task "a \\"name\\"\\x0a".*#0)");
}

TEST(StuckWorkerDeathTest, TheHandlerMayExit) {
  const auto run = [] {
    static Scheduler pool({.threads = 1,
                           .stuck_limit = 8ms,
                           .on_stuck_worker = [](auto&) { std::exit(7); }});
    GetStuck(pool);
    for (;;) pause();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(7), "");
}

// The process is stopped for several limits in all, and runs only for moments.
TEST(StuckWorker, TimeInAStoppedProcessDoesNotCount) {
  constexpr auto kStop = 130ms;
  const pid_t child = fork();
  if (child == 0) {
    const auto start = std::chrono::steady_clock::now();
    std::atomic<int> stops = 0;
    // On a busy machine, the moments may add up to a true report.
    const auto judge = [&](const StuckWorker&) {
      const auto elapsed = std::chrono::steady_clock::now() - start;
      _exit(elapsed - (stops - 1) * kStop < 200ms ? 1 : 0);
    };
    Scheduler pool(
        {.threads = 1, .stuck_limit = 200ms, .on_stuck_worker = judge});
    const auto body = [&] {
      pool.Spawn([] {});
      while (++stops <= 8) {
        raise(SIGSTOP);
        usleep(1000);
      }
      _exit(0);
    };
    pool.Spawn(body).Join();
  }
  int status = 0;
  while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
    std::this_thread::sleep_for(kStop);
    kill(child, SIGCONT);
  }
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace weft::test
