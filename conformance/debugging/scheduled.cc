// Correct programs that use the scheduler.

#include <cstdlib>
#include <mutex>

#include "conformance/debugging/scenario.h"
#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::scenarios {
namespace {

SCENARIO(TasksShareAndMigrate) {
  Scheduler pool({.threads = 2});
  Mutex mutex;
  int sum = 0;
  const auto add = [&] {
    for (int round = 0; round < 100; ++round) {
      const std::lock_guard lock(mutex);
      AmongRedzones([] { this_fiber::Reschedule(); });
      ++sum;
    }
  };
  Task<void> first = pool.Spawn(add, {.migratable = true});
  Task<void> second = pool.Spawn(add, {.migratable = true});
  first.Join();
  second.Join();
  REQUIRE(sum == 200);
}

SCENARIO(ParkedTasksHoldBlocks) {
  Scheduler pool({.threads = 1});
  Channel<int> silent;
  const Task<void> parked =
      pool.Spawn([&] { Hold([&] { silent.Receive(); }); });
  pool.Spawn([] {}).Join();
  std::exit(0);
}

}  // namespace
}  // namespace weft::scenarios
