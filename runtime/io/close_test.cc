// Descriptors that are closed, replaced or scarce while somebody waits.

#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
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

// A server that restarts binds its port again at this point.
TEST(IoClose, StopThenCloseReleasesTheFileBeforeTheWaiterResumes) {
  OnOneWorker([](Scheduler& pool) {
    Pair pair;
    auto waiter = Start(pool, [number = pair.ends[0]](std::stop_token stop) {
      return WaitReadable(number, stop);
    });
    // The worker checks its descriptors a few times meanwhile.
    this_fiber::SleepFor(std::chrono::milliseconds(350));
    waiter.RequestStop();
    close(std::exchange(pair.ends[0], -1));
    char byte = 0;
    EXPECT_EQ(recv(pair.ends[1], &byte, 1, MSG_DONTWAIT), 0);
    EXPECT_EQ(waiter.Join(), std::errc::operation_canceled);
  });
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
