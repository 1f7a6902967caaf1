// How a plain thread parks.

#include <chrono>
#include <thread>

#include "runtime/fiber/other_copies.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/scope_exit.h"
#include "runtime/wait/wait.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

WakeEvent*& ThreadEvent() noexcept {
  static constinit thread_local WakeEvent* event = nullptr;
  return event;
}

void ParkThread(Waiter& waiter, Clock::time_point deadline) {
  RefuseTaskOfAnotherCopy();
  // Spinning first spares both sides a system call if the answer is prompt.
  for (int look = 0; look < 40; ++look) {
    if (waiter.event.load()) return;
    SpinFor(std::chrono::nanoseconds(50));
  }
  ConditionEvent usual_event;
  WakeEvent& event = ThreadEvent() ? *ThreadEvent() : usual_event;
  void* none = nullptr;
  if (!waiter.event.compare_exchange_strong(none, &event)) return;

  // A waker that has claimed the waiter will use the event, which must stay
  // until it has.
  const auto give_up = [&](WaitStatus status) {
    if (!waiter.Claim(status)) event.WaitForSignal();
  };
  ScopeExit on_cancel([&] { give_up(WaitStatus::kCancelled); });
  bool signalled = false;
  do {
    signalled = event.Wait(deadline);
  } while (!signalled && Clock::now() < deadline);
  on_cancel.Dismiss();
  if (!signalled) give_up(WaitStatus::kTimedOut);
}

void BlockThread(Waiter& waiter) noexcept {
  const NoCancelScope no_cancel;
  ParkThread(waiter, kNever);
}

void YieldThread() noexcept {
  RefuseTaskOfAnotherCopy();
  std::this_thread::yield();
}

void UnparkThread(Waiter& waiter) noexcept {
  if (void* event = waiter.event.exchange(&waiter)) {
    static_cast<WakeEvent*>(event)->Signal();
  }
}

}  // namespace weft::internal
