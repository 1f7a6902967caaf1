#include "runtime/sched/park_thread.h"

#include <chrono>

#include "runtime/sched/clock.h"
#include "runtime/sched/doorbell.h"
#include "weft/internal/parking.h"

namespace weft::internal {

void ParkThread(Waiter& waiter, Clock::time_point deadline) noexcept {
  // A prompt answer spares both sides a system call.
  for (int look = 0; look < 40; ++look) {
    if (waiter.doorbell.load()) return;
    SpinFor(std::chrono::nanoseconds(50));
  }
  PlainDoorbell bell;
  void* none = nullptr;
  if (!waiter.doorbell.compare_exchange_strong(none, &bell)) return;
  while (!bell.Wait(deadline)) {
    if (Clock::now() < deadline) continue;
    if (!waiter.Claim(WaitStatus::kTimedOut)) bell.WaitForRing();
    return;
  }
}

// A thread's `doorbell` points to the waiter itself once it is unparked.
void UnparkThread(Waiter& waiter) noexcept {
  if (void* bell = waiter.doorbell.exchange(&waiter)) {
    static_cast<PlainDoorbell*>(bell)->Ring();
  }
}

}  // namespace weft::internal
