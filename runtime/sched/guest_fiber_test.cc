// Tasks that wait while they run a guest fiber.

#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "runtime/guest/testing.h"
#include "runtime/sched/testing.h"
#include "weft/channel.h"
#include "weft/guest.h"
#include "weft/inspect.h"
#include "weft/sce_fiber.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using guest::CallOnHostStack;
using guest::TestFiber;
using this_fiber::Reschedule;
using this_fiber::WorkerIndex;

SceFiber* Self() {
  SceFiber* self = nullptr;
  sceFiberGetSelf(&self);
  return self;
}

// Calls `wait` on a guest fiber, which must be the running one afterwards and
// return to this call's Run.
void WaitOnGuestFiber(const std::function<void()>& wait,
                      std::size_t context_size = guest::kRoomyContext) {
  TestFiber fiber(
      [&] {
        const std::byte* const stack = guest::RunningStack().data();
        CallOnHostStack(wait);
        EXPECT_EQ(Self(), fiber.get());
        EXPECT_EQ(guest::RunningStack().data(), stack);
        guest::Suspend(reinterpret_cast<std::uintptr_t>(&fiber));
      },
      context_size);
  std::uint64_t value = 0;
  EXPECT_EQ(fiber.Run(&value), SCE_OK);
  EXPECT_EQ(value, reinterpret_cast<std::uintptr_t>(&fiber));
}

TEST(GuestFiber, StaysWithItsTaskThroughEachKindOfWait) {
  OnOneWorker([](Scheduler& pool) {
    Mutex mutex;
    Channel<int> channel;
    std::vector<Task<>> tasks;
    for (int id = 0; id < 4; ++id) {
      const auto waits = [&, id] {
        Reschedule();
        this_fiber::SleepFor(kShort);
        EXPECT_EQ(pool.Spawn(Self).Join(), nullptr);
        EXPECT_TRUE(id % 2 ? channel.Send(id) : channel.Receive().has_value());
        const std::lock_guard lock(mutex);
        Reschedule();
      };
      tasks.push_back(pool.Spawn(
          [=] { WaitOnGuestFiber(waits, id < 2 ? guest::kRoomyContext : 0); }));
    }
    for (Task<>& task : tasks) task.Join();
  });
}

// Runs `around` as a task. Its argument is a wait that ends on another worker,
// which has never run a guest fiber.
void WithAWaitThatMigrates(void (*around)(const std::function<void()>&)) {
  std::atomic<bool> moved = false;
  WaitGroup gate(1);
  Scheduler pool({.threads = 2});
  const auto wait = [&] {
    pool.Spawn([&] { gate.Done(), HoldThreadUntil(moved); }, {.worker = 0});
    gate.Wait();
    EXPECT_EQ(WorkerIndex(), 1U);
    moved = true;
  };
  pool.Spawn([&] { around(wait); }, {.migratable = true, .worker = 0}).Join();
  EXPECT_EQ(pool.Spawn(Self, {.worker = 0}).Join(), nullptr);
}

TEST(GuestFiber, MigratesWithItsTask) {
  WithAWaitThatMigrates([](const auto& wait) { WaitOnGuestFiber(wait); });
}

TEST(GuestFiber, TheCallAfterAnExitMayMigrate) {
  WithAWaitThatMigrates([](const auto& wait) {
    std::function<void()> call = wait;
    TestFiber fiber([&] {
      guest::ExitFiberAndCall(
          [](void* self) { (*static_cast<std::function<void()>*>(self))(); },
          &call);
    });
    EXPECT_EQ(fiber.Run(), SCE_OK);
  });
}

TEST(GuestFiber, AWaitInTheObserverKeepsTheThread) {
  OnOneWorker([](Scheduler& pool) {
    const Task<> other = pool.Spawn([] {});
    guest::SetSwitchObserver(
        [](SceFiber*, SceFiber*) { this_fiber::SleepFor(kShort); });
    WaitOnGuestFiber([] { EXPECT_TRUE(WorkerIndex()); });
    guest::SetSwitchObserver(nullptr);
    EXPECT_FALSE(other.done());
  });
}

TEST(GuestFiber, ATaskThatWaitsOnOneCanBeInspected) {
  OnOneWorker([](Scheduler& pool) {
    WaitGroup gate(1);
    const void* local = nullptr;
    const auto body = [&] {
      local = __builtin_frame_address(0);
      WaitOnGuestFiber([&] { gate.Wait(); });
    };
    Task<> task = pool.Spawn(body, {.name = "host"});
    Reschedule();
    int found = 0;
    ForEachFiber([&](const FiberInfo& info) {
      found += info.name == "host" && guest::Contains(info.roots, local);
    });
    EXPECT_EQ(found, 1);
    std::ostringstream dump;
    DumpFibers(dump);
    EXPECT_NE(dump.str().find("a wait group"), std::string::npos);
    gate.Done();
    task.Join();
  });
}

}  // namespace
}  // namespace weft::test
