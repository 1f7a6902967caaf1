// The state of a thread that runs guest fibers.
//
// A signal handler may call in between any two instructions of the thread. So
// each field that a query or a host call reads changes with one store, and is
// complete before `running` makes it matter.

#ifndef WEFT_RUNTIME_GUEST_GUEST_THREAD_H_
#define WEFT_RUNTIME_GUEST_GUEST_THREAD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/base/process.h"
#include "runtime/guest/mapping.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/signal_stack.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/arch.h"
#include "weft/internal/thread_state.h"

namespace weft::guest::internal {

using ::weft::internal::Thread;
using ::weft::internal::ThreadState;

// Keeps the compiler from reordering what a signal handler may look at.
WEFT_ALWAYS_INLINE void SignalFence() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// A call of Run that has not returned.
struct PendingRun {
  Record* running;  // Null if there is no such call.
  void* run_frame;
  Address run_out;
  void* run_frame_pointer;
};

// The switch with which a call ends.
struct NextSwitch {
  void** save;  // Where the caller's frame goes; null if it loses its frames.
  void* frame;
};

// The arguments of ExitFiber and ExitFiberAndCall.
struct Exit {
  std::int32_t status = SCE_OK;
  std::uint64_t value = 0;
  void (*function)(void*) = nullptr;
  void* argument = nullptr;
  // For the time that `function` takes, in which it may call Run again.
  void* run_frame = nullptr;
  Annotation* annotation = nullptr;
};

// It lies above the thread's scratch stack, in the same mapping.
struct GuestThread : PendingRun, weft::internal::os::ThreadExitHook {
  // The fiber that last returned to the thread. For a few instructions after
  // `running` is cleared, the thread is still on that fiber's context.
  const Record* returning;

  // The transfer under way. These are here because a context has little room.
  Target target;
  std::uint64_t value;
  Record* dropped;  // The caller, if it loses its frames.
  NextSwitch next;
  Exit exit;

  // See scratch_stack.h.
  MappedStack scratch;
  Annotation* scratch_annotation;
  bool scratch_in_use;

  // See host_calls.cc.
  bool editing_host_calls;
  HostStack* spare_host_stack;
  HostStack* host_calls;  // Those made off a fiber.
  std::span<std::byte> declared_stack;
  SignalStack signal_stack;
};

struct GuestLocals {
  // Null before the thread's first Run, and while it is in the observer.
  GuestThread* thread;
  GuestThread* in_observer;
  void* host_data;
};

// Like all that is per thread, this must be read again after a switch.
WEFT_DECLARE_THREAD_LOCAL(GuestLocals, Locals, weft_guest_locals)

// The thread's attachment while it has a pending Run.
WEFT_LOCAL extern const weft::internal::Attachment kOnGuestFiber;

// For a caller that Weft started or resumed, which always has one.
WEFT_ALWAYS_INLINE GuestThread& ThisGuestThread() { return *Locals().thread; }

// Gives the calling thread its GuestThread. Null if memory is out.
GuestThread* CreateGuestThread();

// For a caller that a scheduler may have moved to a thread which has none yet.
// Stops the process if memory is out.
GuestThread& RequireGuestThread();

// Null in the observer, but not in a signal handler that interrupts the
// observer from an alternate stack.
GuestThread* InterruptedObserversThread();

// The thread as queries and host calls see it, or null.
WEFT_ALWAYS_INLINE GuestThread* ThreadForQueries() {
  const GuestLocals& locals = Locals();
  if (locals.thread || !locals.in_observer) [[likely]] {
    return locals.thread;
  }
  return InterruptedObserversThread();
}

// Makes `fiber`, which may be null, the one that the thread runs.
WEFT_ALWAYS_INLINE void SetRunning(GuestThread& thread, ThreadState& state,
                                   Record* fiber) {
  if (!fiber) thread.returning = thread.running;
  SignalFence();
  thread.running = fiber;
  SignalFence();
  state.attachment = fiber ? &kOnGuestFiber : nullptr;
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_GUEST_THREAD_H_
