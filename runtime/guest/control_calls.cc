// The exports that pass control.
//
// Each handles only the plain switch between two suspended sides: it checks,
// claims and delivers the value, and then tail-calls the switch, which goes
// straight to the other side's caller. All else is left to the steward.

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/context/library_switch.h"
#include "runtime/guest/books.h"
#include "runtime/guest/context_memory.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/handover.h"
#include "runtime/guest/pointer_checks.h"
#include "runtime/guest/record.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

// Level 1 only reads the caller's register as this function saved it.
WEFT_IGNORE_WARNING("-Wframe-address")

namespace weft::guest::internal {
namespace {

using ::weft::internal::Thread;
using Call = Request::Call;

// These have the exports' convention, so that calls to them are tail calls.
#define WEFT_SLOW_PATH WEFT_NOINLINE std::int32_t WEFT_SCE_ABI

// Apart from Submit, so that a request takes no room on a context.
template <Call kCall>
WEFT_SLOW_PATH SubmitOffFiber(SceFiber* target, std::uint64_t value,
                              std::uint64_t* out, void* frame_pointer,
                              void* context, std::uint64_t size) {
  if (kCall != Call::kReturnToThread && !Find(target)) {
    return SCE_FIBER_ERROR_INVALID;
  }
  if (kCall != Call::kRun) return SCE_FIBER_ERROR_PERMISSION;
  return DelegateFirstRun(HandOver, {kCall, target, context, size, value, out,
                                     frame_pointer, arch::CurrentFpControl()});
}

template <Call kCall>
WEFT_SLOW_PATH Submit(SceFiber* target, std::uint64_t value, std::uint64_t* out,
                      void* frame_pointer = nullptr, void* context = nullptr,
                      std::uint64_t size = 0) {
  if constexpr (kCall != Call::kReturnToThread) {
    if (const auto error = CheckPointers(target, context)) return error;
  }
  GuestThread* const thread = CurrentGuestThread();
  if (!thread || (kCall == Call::kReturnToThread && !thread->running)) {
    return SubmitOffFiber<kCall>(target, value, out, frame_pointer, context,
                                 size);
  }
  thread->request = {kCall, target, context,       size,
                     value, out,    frame_pointer, arch::CurrentFpControl()};
  return Delegate(HandOver);
}

WEFT_ALWAYS_INLINE bool IsObserved() {
  return switch_observer.load(std::memory_order_relaxed) != nullptr;
}

// Whether the thread runs a fiber that can suspend with no more ado.
WEFT_ALWAYS_INLINE bool CanSuspendPlainly(const GuestThread* thread) {
  if (!thread || !thread->running || IsObserved()) [[unlikely]] {
    return false;
  }
  const std::byte* const context = ContextOf(*thread->running);
  return context && HasSignature(context);
}

// Claims `target` if it is suspended, gives it `value` and makes it the running
// fiber. Returns its frame, or null. A bad pointer is in no record, so it needs
// no check of its own here.
WEFT_ALWAYS_INLINE void* TakeOver(GuestThread& thread, SceFiber* target,
                                  std::uint64_t value) {
  Record* const record = Glance(target);
  if (!record) [[unlikely]] {
    return nullptr;
  }
  const Resume resume = Claim<IsSuspended>(*record, target);
  if (resume == Resume::kRunning) [[unlikely]] {
    return nullptr;
  }
  Deliver(value, record->out);
  thread.running = record;
  return FrameOf(resume);
}

}  // namespace

extern "C" {

// Never inlined: the switch must return to the guest's own call.
#define WEFT_CONTROL_CALL WEFT_OPAQUE WEFT_SCE_EXPORT

WEFT_CONTROL_CALL sceFiberRun(SceFiber* fiber, std::uint64_t arg_on_run_to,
                              std::uint64_t* arg_on_return) {
  GuestThread* const thread = CurrentGuestThread();
  if (thread && !thread->running && !IsObserved()) [[likely]] {
    if (void* const frame = TakeOver(*thread, fiber, arg_on_run_to))
        [[likely]] {
      thread->run_out = arg_on_return;
      thread->run_frame_pointer = WEFT_CALLER_FRAME_POINTER();
      ThreadState& state = Thread();
      state.attachment = &kOnGuestFiber;
      return TailSwitchForStatus(state, &thread->run_frame, frame, nullptr);
    }
  }
  return Submit<Call::kRun>(fiber, arg_on_run_to, arg_on_return,
                            WEFT_CALLER_FRAME_POINTER());
}

WEFT_CONTROL_CALL sceFiberSwitch(SceFiber* fiber, std::uint64_t arg_on_run_to,
                                 std::uint64_t* arg_on_run) {
  GuestThread* const thread = CurrentGuestThread();
  if (CanSuspendPlainly(thread)) [[likely]] {
    Record& self = *thread->running;
    if (void* const frame = TakeOver(*thread, fiber, arg_on_run_to))
        [[likely]] {
      self.out = arg_on_run;
      return TailSwitchForStatus(Thread(), FrameSlot(self), frame, nullptr);
    }
  }
  return Submit<Call::kSwitch>(fiber, arg_on_run_to, arg_on_run);
}

WEFT_CONTROL_CALL sceFiberReturnToThread(std::uint64_t arg_on_return,
                                         std::uint64_t* arg_on_run) {
  GuestThread* const thread = CurrentGuestThread();
  if (!CanSuspendPlainly(thread)) [[unlikely]] {
    return Submit<Call::kReturnToThread>(nullptr, arg_on_return, arg_on_run);
  }
  Record& self = *thread->running;
  self.out = arg_on_run;
  thread->running = nullptr;
  Deliver(arg_on_return, thread->run_out);
  ThreadState& state = Thread();
  state.attachment = nullptr;
  return TailSwitchForStatus(state, FrameSlot(self), thread->run_frame,
                             nullptr);
}

WEFT_CONTROL_CALL _sceFiberAttachContextAndRun(SceFiber* fiber, void* context,
                                               std::uint64_t context_size,
                                               std::uint64_t arg_on_run_to,
                                               std::uint64_t* arg_on_return) {
  return Submit<Call::kRun>(fiber, arg_on_run_to, arg_on_return,
                            WEFT_CALLER_FRAME_POINTER(), context, context_size);
}

WEFT_CONTROL_CALL _sceFiberAttachContextAndSwitch(SceFiber* fiber,
                                                  void* context,
                                                  std::uint64_t context_size,
                                                  std::uint64_t arg_on_run_to,
                                                  std::uint64_t* arg_on_run) {
  return Submit<Call::kSwitch>(fiber, arg_on_run_to, arg_on_run, nullptr,
                               context, context_size);
}

}  // extern "C"
}  // namespace weft::guest::internal
