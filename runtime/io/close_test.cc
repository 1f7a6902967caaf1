// Descriptors that are closed, replaced or scarce while somebody waits.

#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/base/sanitizers.h"
#include "runtime/io/testing.h"
#include "runtime/sched/testing.h"
#include "runtime/sched/testing_io.h"
#include "runtime/sched/testing_linux.h"
#include "weft/io.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

// Runs `disturb` while tasks of two workers and a plain thread wait to read
// `descriptor`, and expects all to find it gone.
void ExpectAllWaitsToFail(int descriptor,
                          const std::function<void()>& disturb) {
#ifdef WEFT_THREAD_SANITIZER
  disturb();
  GTEST_SKIP() << "ThreadSanitizer reports a close beside a wait as a race";
#endif
  // A stop ends the waits if nothing else does. A timeout would not do, since a
  // wait that times out finds the loss too.
  std::stop_source source;
  const std::jthread alarm([&source](const std::stop_token& over) {
    if (this_fiber::SleepFor(kPatience, over)) source.request_stop();
  });
  const auto wait = [&] {
    EXPECT_EQ(WaitReadable(descriptor, source.get_token()), kBad);
  };
  Scheduler pool({.threads = 2});
  for (const std::size_t worker : {0, 0, 1}) {
    pool.Spawn(wait, {.worker = worker});
    pool.Spawn([] {}, {.worker = worker}).Join();
  }
  const BlockedThread thread(wait);
  disturb();
  thread.Join();
  // By now they may be asleep for good.
  for (const std::size_t worker : {0, 1}) pool.Spawn([] {}, {.worker = worker});
}

TEST(IoClose, ClosingEndsEveryWait) {
  const Pair pair;
  const int duplicate = dup(pair.ends[0]);
  ExpectAllWaitsToFail(duplicate, [&] { close(duplicate); });

  const int event = eventfd(0, 0);
  ExpectAllWaitsToFail(event, [&] { close(event); });
}

TEST(IoClose, ShutdownThenCloseWakesTheWaiter) {
  OnOneWorker([](Scheduler& pool) {
    std::optional<Pair> pair(std::in_place);
    auto waiter = Start(pool, [number = pair->ends[0]](std::stop_token stop) {
      return WaitReadable(number, stop);
    });
    shutdown(pair->ends[0], SHUT_RDWR);
    pair.reset();
    EXPECT_EQ(waiter.Wait(kPatience), WaitStatus::kOk);
    waiter.RequestStop();
    EXPECT_EQ(waiter.Join(), kBad);
  });
}

// Starts a wait on the only worker, and returns once that sleeps for good.
Task<std::error_code> WaitOnIdleWorker(Scheduler& pool, int number) {
  auto wait = pool.Spawn(
      [number](std::stop_token stop) { return WaitReadable(number, stop); });
  EXPECT_TRUE(SleepsForGood(pool.Spawn(gettid).Join()));
  return wait;
}

std::error_code ResultInTime(Task<std::error_code>& wait) {
  if (wait.Wait(kPatience) != WaitStatus::kOk) wait.RequestStop();
  return wait.Join();
}

TEST(IoClose, AWorkerThatSleepsForGoodLosesNoEventToAClose) {
#ifdef WEFT_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer reports a close beside a wait as a race";
#endif
  Pair pair;
  Scheduler pool({.threads = 1});
  auto wait = WaitOnIdleWorker(pool, pair.ends[0]);
  // In the other order, the worker might see the event before the close.
  close(std::exchange(pair.ends[0], -1));
  shutdown(pair.ends[1], SHUT_RDWR);
  EXPECT_EQ(ResultInTime(wait), kBad);
}

TEST(IoClose, AWorkerThatSleptForGoodNoticesItsOwnTasksClose) {
  Pair pair;
  Scheduler pool({.threads = 1});
  auto wait = WaitOnIdleWorker(pool, pair.ends[0]);
  pool.Spawn([&] { close(std::exchange(pair.ends[0], -1)); }).Join();
  EXPECT_EQ(ResultInTime(wait), kBad);
}

TEST(IoClose, NeitherAnEndedWaitNorTheChildOfAForkKeepsTheFileOpen) {
  Scheduler pool({.threads = 1});
  pool.Spawn(CurrentIoBackend).Join();
  const Pair pair;
  const std::ptrdiff_t descriptors = OpenDescriptors();
  auto wait = WaitOnIdleWorker(pool, pair.ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    struct stat ours, other;
    int copies = 0;
    fstat(pair.ends[0], &ours);
    for (int number = 0; number < 1024; ++number) {
      copies += fstat(number, &other) == 0 && other.st_ino == ours.st_ino &&
                other.st_dev == ours.st_dev;
    }
    _exit(copies != 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  pair.Put(1);
  EXPECT_FALSE(ResultInTime(wait));
  EXPECT_EQ(OpenDescriptors(), descriptors);
}

TEST(IoClose, AnIdleWorkerThatIsShortOfDescriptorsKeepsChecking) {
#ifdef WEFT_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer reports a close beside a wait as a race";
#endif
  Pair pair;
  Scheduler pool({.threads = 1});
  pool.Spawn(CurrentIoBackend).Join();
  const NoSpareDescriptors limit;
  auto wait = pool.Spawn([number = pair.ends[0]](std::stop_token stop) {
    return WaitReadable(number, stop);
  });
  // Long enough for the worker to try for a duplicate.
  EXPECT_EQ(wait.Wait(std::chrono::milliseconds(250)), WaitStatus::kTimedOut);
  close(std::exchange(pair.ends[0], -1));
  EXPECT_EQ(ResultInTime(wait), kBad);
}

TEST(IoClose, NoWaiterIsWokenForTheFileThatTakesItsNumber) {
  const Pair old, fresh;
  fresh.Put(1);
  const int number = dup(old.ends[0]);
  ExpectAllWaitsToFail(number,
                       [&] { dup2(fresh.ends[0], number), old.Put(1); });
  close(number);

  // These two have the same inode.
  const int empty = eventfd(0, 0), full = eventfd(1, 0);
  ExpectAllWaitsToFail(empty, [&] { dup2(full, empty); });
  close(empty), close(full);
}

TEST(IoClose, ANewWaitGetsTheNewFileAndEndsTheOldWaits) {
  OnOneWorker([](Scheduler& pool) {
    const Pair old, fresh;
    old.Fill(0);
    const int number = dup(old.ends[0]);
    auto reader = Start(pool, [&] { return WaitReadable(number); });
    auto writer = Start(pool, [&] { return WaitWritable(number); });
    dup2(fresh.ends[0], number);
    auto next = Start(pool, [&] { return WaitReadable(number); });
    EXPECT_EQ(reader.Join(), kBad);
    EXPECT_EQ(writer.Join(), kBad);
    old.Put(1);
    ASSERT_FALSE(next.JoinFor(kShort));
    fresh.Put(1);
    EXPECT_FALSE(next.Join());
    close(number);
  });
}

TEST(IoClose, AReadyFileThatIsReplacedBeforeTheWaiterRunsIsNotReported) {
  for (const WaitLimit& limit : {WaitLimit(), WaitLimit(0 * kShort)}) {
    OnOneWorker([&](Scheduler& pool) {
      const Pair old, fresh;
      old.Put(1), fresh.Put(1);
      const int number = dup(old.ends[0]);
      // This is ready before the wait begins, and so runs before it ends.
      pool.Spawn([&] { dup2(fresh.ends[0], number); }, {.worker = 0});
      EXPECT_EQ(WaitReadable(number, limit), kBad);
      close(number);
    });
  }
}

TEST(IoClose, AFileThatComesBackIsNotMistakenForItsSuccessor) {
  OnOneWorker([](Scheduler& pool) {
    const Pair first, second;
    const int number = dup(first.ends[0]);
    for (const Pair* replacement : {&second, &first}) {
      auto reader = Start(pool, [&] { return WaitReadable(number); });
      dup2(replacement->ends[0], number);
      if (replacement == &first) first.Put(1);
      EXPECT_EQ(reader.Join(), kBad);
    }
    EXPECT_FALSE(WaitReadable(number));
    close(number);
  });
}

TEST(IoClose, AFileThatComesBackMayShareItsInodeWithItsSuccessor) {
  OnOneWorker([](Scheduler& pool) {
    const int full = eventfd(1, 0), empty = eventfd(0, 0);
    const int number = dup(full);
    EXPECT_FALSE(WaitReadable(number));
    dup2(empty, number);
    auto reader = Start(pool, [&] { return WaitReadable(number); });
    dup2(full, number);
    EXPECT_EQ(reader.Join(), kBad);
    close(number), close(full), close(empty);
  });
}

TEST(IoClose, AStopBeforeTheCloseIsReportedAsAStop) {
  OnOneWorker([](Scheduler& pool) {
    const int event = eventfd(0, 0);
    auto waiter = Start(
        pool, [&](std::stop_token stop) { return WaitReadable(event, stop); });
    waiter.RequestStop();
    close(event);
    EXPECT_EQ(waiter.Join(), std::errc::operation_canceled);
  });
}

TEST(IoClose, WeftsOwnDescriptorsAreBadNumbers) {
  const Pair pair;
  AsThreadAndAsTask([&](Scheduler& pool) {
    pool.Spawn([&] { EXPECT_FALSE(WaitWritable(pair.ends[0])); }).Join();
    int found = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code ignored;
      if (!read_symlink(entry, ignored).string().starts_with("anon_inode:[e")) {
        continue;
      }
      ++found;
      const int number = std::stoi(entry.path().filename());
      EXPECT_EQ(WaitReadable(number, kShort), kBad);
      EXPECT_EQ(WaitWritable(number, kShort), kBad);
    }
    EXPECT_EQ(found, 2);
    EXPECT_TRUE(pool.Spawn([] {}).Join(kPatience));
  });
}

TEST(IoClose, WaitsWorkAtTheDescriptorLimit) {
  const Pair pair, other;
  const int number = dup(pair.ends[0]);
  const NoSpareDescriptors limit;
  ASSERT_LT(dup(number), 0);
  AsThreadAndAsTask([&](Scheduler& pool) {
    errno = EDOM;
    EXPECT_EQ(WaitReadable(number, kShort), std::errc::timed_out);
    EXPECT_EQ(WaitReadable(number, StoppedSoon(pool)),
              std::errc::operation_canceled);
    Task<> writer = pool.Spawn([&] { pair.Put(1); });
    EXPECT_FALSE(WaitReadable(number, kPatience));
    // There the check in ubsan_suppressions.txt fails, and sets errno.
    if (!internal::asan::StartSwitch) {
      EXPECT_EQ(errno, EDOM);
    }
    writer.Join();
    pair.Drain(0);
  });
  OnOneWorker([&](Scheduler& pool) {
    auto reader = Start(pool, [&] { return WaitReadable(number); });
    other.Put(1);
    dup2(other.ends[0], number);
    EXPECT_EQ(reader.Join(), kBad);
  });
  close(number);
}

}  // namespace
}  // namespace weft::test
