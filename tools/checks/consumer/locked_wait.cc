// Ends well, unless it is linked with the lock check.

#include <mutex>

#include "weft/scheduler.h"

int main() {
  std::recursive_mutex mutex;
  weft::Scheduler pool({.threads = 1});
  pool.Spawn([&] {
    const std::lock_guard lock(mutex);
    weft::this_fiber::Reschedule();
  });
}
