// State that belongs to a thread, which tasks share: errno and floating-point
// control.

#include <gtest/gtest.h>

#include <cerrno>
#include <cfenv>
#include <cstdint>
#include <functional>
#include <stop_token>

#include "runtime/sched/testing.h"
#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

TEST(Errno, SurvivesCallsThatDoNotFailThoughOtherTasksChangeIt) {
  AsThreadAndAsTask([](Scheduler& pool) {
    Task<> rival = pool.Spawn([](const std::stop_token& stop) {
      while (!stop.stop_requested()) errno = ERANGE, this_fiber::Reschedule();
    });
    const std::function<void()> calls[] = {
        [] { this_fiber::Reschedule(); },
        [] { this_fiber::SleepFor(kShort); },
        [&] { pool.Spawn([] { errno = ERANGE; }).Join(); },
        [&] {
          Channel<int> channel;
          Task<> sender = pool.Spawn([&] { errno = ERANGE, channel.Send(1); });
          channel.Receive();
          sender.Join();
        },
        [] { RunBlocking([] {}); },
        [] { const Scheduler other; },
        [] {
          Scheduler other(
              {.on_unjoined_failure = [](auto, auto) { errno = ERANGE; }});
          const Task<> fails = other.Spawn([] {}, {.stack_size = SIZE_MAX});
          fails.Wait();
        }};
    for (const auto& call : calls) {
      errno = EDOM;
      call();
      EXPECT_EQ(errno, EDOM) << "call " << &call - calls;
    }
    rival.RequestStop();
    rival.Join();
  });
}

TEST(RunBlocking, StartsEachCallWithDefaultFloatingPointControl) {
  OnOneWorker([](Scheduler&) {
    std::fesetround(FE_UPWARD);
    for (int i = 0; i < 2; ++i) {
      RunBlocking([] {
        EXPECT_EQ(std::fegetround(), FE_TONEAREST);
        std::fesetround(FE_DOWNWARD);
      });
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
    }
  });
}

TEST(Scheduler, AWorkerDoesNotInheritItsCreatorsFloatingPointControl) {
  // A thread_local's destructor runs on the worker's own stack.
  struct Witness {
    ~Witness() { *rounding = std::fegetround(); }
    int* rounding;
  };
  int rounding = -1;
  OnOneWorker([&](Scheduler&) {
    std::fesetround(FE_UPWARD);
    Scheduler({.threads = 1}).Spawn([&] {
      static thread_local const Witness witness{&rounding};
    });
  });
  EXPECT_EQ(rounding, FE_TONEAREST);
}

}  // namespace
}  // namespace weft::test
