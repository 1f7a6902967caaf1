// Calls the host's switch observer.

#ifndef WEFT_RUNTIME_GUEST_OBSERVER_H_
#define WEFT_RUNTIME_GUEST_OBSERVER_H_

#include <atomic>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"

namespace weft::guest::internal {

WEFT_LOCAL extern constinit std::atomic<SwitchObserver> switch_observer;

WEFT_ALWAYS_INLINE bool IsObserved() {
  return switch_observer.load(std::memory_order_relaxed) != nullptr;
}

// The part of CallObserver that runs on the scratch stack of a GuestThread.
void Observe(void* argument);

// Tells the observer of the switch from the running fiber to `next`. It is a
// call on another stack and no switch, so it reads no floating-point control.
template <bool kPlain = false>
WEFT_ALWAYS_INLINE void CallObserver(GuestThread& thread, Record* next) {
  thread.target.record = next;
  ReserveScratch<kPlain>(thread);
  if constexpr (kPlain) {
    arch::CallOnStack(thread.scratch.extent, Observe, &thread);
  } else {
    CallOnExtent(thread.scratch.extent, Observe, &thread,
                 thread.scratch_annotation);
    thread.scratch_annotation = nullptr;  // The call has retired it.
  }
  ReleaseScratch(thread);
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_OBSERVER_H_
