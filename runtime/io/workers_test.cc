// How workers serve descriptors: when busy, when idle, in batches, in a sandbox
// and without memory.

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <new>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/base/testing_seccomp.h"
#include "runtime/io/testing.h"
#include "runtime/sched/testing.h"
#include "runtime/sched/testing_io.h"
#include "weft/io.h"
#include "weft/net.h"
#include "weft/scheduler.h"
#include "weft/select.h"

#ifndef WEFT_THREAD_SANITIZER  // Its runtime defines these itself.
namespace {
thread_local bool out_of_memory = false;
}  // namespace

void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return out_of_memory ? nullptr : ::operator new(size);
}
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept {
  return out_of_memory ? nullptr : ::operator new[](size);
}
#endif

namespace weft::test {
namespace {

using Ends = std::pair<Socket, Socket>;
using Step = std::function<void(Ends&, std::size_t index)>;

// For a task on worker 0. One poll wakes eight tasks, which is enough for a
// batch. Each reads a byte from its first end, and then takes `step`.
void InOneBatch(Scheduler& pool, const Step& step) {
  std::array<Ends, 8> all;
  std::vector<Task<>> tasks;
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = Socket::Pair().value();
    tasks.push_back(Start(pool, [&, i] {
      EXPECT_EQ(ReadText(all[i].first), "x");
      step(all[i], i);
    }));
  }
  for (Ends& ends : all) EXPECT_EQ(write(ends.second.descriptor(), "x", 1), 1);
  for (Task<>& task : tasks) task.Join();
}

void WriteAndCheck(Ends& ends, std::size_t index) {
  const std::string text = std::to_string(index);
  EXPECT_EQ(ends.first.WriteAll(Bytes(text)), text.size());
  EXPECT_EQ(ReadText(ends.second), text);
}

// Installs the filters before any thread starts, as a container does, and
// expects a batch to work on epoll.
void ExpectEpollInASandbox(
    IoBackend chosen,
    const std::vector<std::pair<int, std::uint32_t>>& filters) {
  const auto in_child = [&] {
    for (const auto& [call, action] : filters) FilterCall(call, action);
    ChooseIoBackend(chosen);
    OnOneWorker([](Scheduler& pool) {
      InOneBatch(pool, WriteAndCheck);
      EXPECT_EQ(CurrentIoBackend(), IoBackend::kEpoll);
    });
    _exit(testing::Test::HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(in_child(), testing::ExitedWithCode(0), "");
}

TEST(Sandbox, ByDefaultAFilterIsNotGivenTheChanceToKill) {
  const std::pair kill(SYS_io_uring_setup, SECCOMP_RET_KILL_PROCESS);
  ExpectEpollInASandbox(IoBackend::kAutomatic, {kill});
  // This one also hides that there is a filter.
  ExpectEpollInASandbox(IoBackend::kAutomatic,
                        {kill, {SYS_prctl, SECCOMP_RET_ERRNO | EPERM}});
}

TEST(Sandbox, AFilterThatRefusesTheChosenRingLeavesEpoll) {
  for (const int error : {EPERM, ENOSYS}) {
    ExpectEpollInASandbox(IoBackend::kIoUring,
                          {{SYS_io_uring_setup, SECCOMP_RET_ERRNO | error}});
  }
}

WEFT_ON_EACH_BACKEND(Workers);

TEST_P(Workers, FallBackToEpollWhenTheRingIsRefused) {
  for (const int call : {SYS_io_uring_setup, SYS_io_uring_enter}) {
    OnOneWorker([&](Scheduler& pool) {
      FilterCall(call, SECCOMP_RET_ERRNO | EPERM);
      InOneBatch(pool, WriteAndCheck);
      EXPECT_EQ(CurrentIoBackend(), IoBackend::kEpoll);
    });
  }
}

// A poll may come at any moment and cut a batch short. So this repeats
// `attempt` until it says that it got what only a batch can give.
void ExpectABatch(const std::function<bool()>& attempt) {
  for (const WaitLimit patience = kPatience; !attempt();) {
    ASSERT_EQ(patience.Check(), WaitStatus::kOk);
  }
}

TEST_P(Workers, OnlyIoUringWritesWithoutACallForEach) {
  OnOneWorker([&](Scheduler& pool) {
    FilterCall(SYS_sendto, SECCOMP_RET_ERRNO | EPERM);
    ExpectABatch([&] {
      int written = 0;
      InOneBatch(pool, [&](Ends& ends, std::size_t) {
        written += ends.first.Write(Bytes("y")).has_value();
      });
      if (GetParam() == IoBackend::kIoUring) return written > 1;
      EXPECT_EQ(written, 0);
      return true;
    });
  });
}

TEST_P(Workers, AnUrgentTaskDoesNotWaitForABatch) {
  OnOneWorker([&](Scheduler& pool) {
    for (int round = 0; round < 20; ++round) {
      Ends urgent_ends = Socket::Pair().value();
      int others = 0;
      InOneBatch(pool, [&](Ends&, std::size_t) {
        if (others++ > 0) return;
        const auto write = [&] {
          const int before = others;
          urgent_ends.first.Write(Bytes("y"));
          EXPECT_EQ(others, before);
        };
        pool.Spawn(write, {.worker = 0, .priority = Priority::kHigh}).Join();
      });
    }
  });
}

TEST_P(Workers, EachWriteOfABatchHasItsOwnResult) {
  OnOneWorker([&](Scheduler& pool) {
    ExpectABatch([&] {
      Socket* first = nullptr;
      std::error_code error;
      Ends fresh;
      InOneBatch(pool, [&](Ends& ends, std::size_t index) {
        if (!first) {
          first = &ends.first;
          error = first->Write(Bytes("old")).error();
        } else if (first->is_open()) {
          // While that write waits in the batch, its number changes hands.
          first->Close();
          fresh = Socket::Pair().value();
          ends.second.Close();
          EXPECT_EQ(ends.first.Write(Bytes("y")).error(),
                    std::errc::broken_pipe);
        } else {
          WriteAndCheck(ends, index);
        }
      });
      EXPECT_EQ(ReadError(fresh.second, 0 * kShort), std::errc::timed_out);
      return error == kBad;
    });
  });
}

TEST_P(Workers, AnIdleOneSendsWhatABusyOneHasGathered) {
  Scheduler pool({.threads = 2});
  const auto body = [&] {
    std::atomic<int> peer = -1;
    InOneBatch(pool, [&](Ends& ends, std::size_t) {
      if (peer < 0) {
        peer = ends.second.descriptor();
        ends.first.Write(Bytes("y"));
      } else {
        char byte;
        EXPECT_TRUE(Eventually([&] {
          return recv(peer, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
        }));
      }
    });
  };
  pool.Spawn(body, {.worker = 0}).Join();
}

TEST_P(Workers, AnIdleOneResumesTheMigratableWaitersOfABusyOne) {
  const Pair raw;
  Ends owned = TcpPair();
  Scheduler pool({.threads = 2});
  const std::function<void()> waits[] = {
      [&] { EXPECT_FALSE(WaitReadable(raw.ends[0])); },
      [&] { Select(OnReadable(raw.ends[0], [] {})); },
      [&] { EXPECT_EQ(ReadText(owned.first, kLong), "x"); }};
  std::atomic<int> started = 0, resumed = 0;
  for (const auto& wait : waits) {
    pool.Spawn([&] { ++started, wait(), ++resumed; },
               {.migratable = true, .worker = 0});
  }
  ASSERT_TRUE(Eventually([&] { return started == 3; }));
  const auto hold = [&] {
    raw.Put(1);
    EXPECT_EQ(write(owned.second.descriptor(), "x", 1), 1);
    EXPECT_TRUE(Eventually([&] { return resumed == 3; }));
  };
  pool.Spawn(hold, {.worker = 0}).Join();
}

TEST_P(Workers, MigratableConnectionsSpread) {
  std::array<Ends, 16> all;
  std::atomic<int> served[2] = {};
  Scheduler pool({.threads = 2});
  for (Ends& ends : all) {
    ends = TcpPair();
    const auto serve = [&] {
      EXPECT_EQ(ReadText(ends.first), "x");
      // Stands for a long request. It ends once both workers have had some.
      ++served[*this_fiber::WorkerIndex()];
      EXPECT_TRUE(Eventually([&] { return served[0] > 0 && served[1] > 0; }));
    };
    pool.Spawn(serve, {.migratable = true, .worker = 0});
  }
  pool.Spawn([] {}, {.worker = 0}).Join();
  for (Ends& ends : all) ends.second.Write(Bytes("x"));
}

TEST_P(Workers, SleepWithNoTimeoutWhileTheirTasksWaitOnSockets) {
  Ends ends = TcpPair();
  Scheduler pool({.threads = 1});
  pool.Spawn([&] { ReadError(ends.first); });
  pool.Spawn(
      [number = ends.first.descriptor()] { return WaitReadable(number); });
  EXPECT_TRUE(SleepsForGood(pool.Spawn(gettid).Join()));
  ends.first.Close();
}

#ifndef WEFT_THREAD_SANITIZER
TEST_P(Workers, WaitWithoutMemory) {
  for (const bool has_poller : {false, true}) {
    OnOneWorker([&](Scheduler& pool) {
      const Pair raw;
      Ends owned = TcpPair();
      if (has_poller) CurrentIoBackend();
      Task<> writer = pool.Spawn([&] {
        this_fiber::SleepFor(kShort), raw.Put(1);
        this_fiber::SleepFor(kShort), owned.second.Write(Bytes("x"));
      });
      this_fiber::Reschedule();
      out_of_memory = true;
      EXPECT_FALSE(WaitReadable(raw.ends[0], kPatience));
      EXPECT_EQ(ReadText(owned.first), "x");
      out_of_memory = false;
      writer.Join();
    });
  }
}
#endif

}  // namespace
}  // namespace weft::test
