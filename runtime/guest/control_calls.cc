// The exports that pass control.
//
// Each handles only the plain switch between two suspended sides: it checks,
// claims and delivers the value, and then tail-calls the switch, which goes
// straight to the other side's caller. Every other case, and every refusal,
// takes the general path of transfer.h.

#include <atomic>
#include <cstdint>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/observer.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "runtime/guest/transfer.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

WEFT_ALWAYS_INLINE bool IsPlainAndUnobserved(const GuestThread* thread,
                                             const ThreadState& state) {
  return IsPlain(thread, state) && !IsObserved();
}

WEFT_ALWAYS_INLINE bool CanSuspend(const Record* fiber) {
  NativeHost host;
  return fiber && KeepsFrames(*fiber) && HasSignature(host, *fiber);
}

// Claims `fiber` if it can be resumed, and gives it `value`. A bad pointer is
// in no record, so it needs no check of its own here.
WEFT_ALWAYS_INLINE Target TakeSuspended(SceFiber* fiber, std::uint64_t value) {
  NativeHost host;
  Record* const record = native_library.fibers.Glance(ToAddress(fiber));
  if (!record) [[unlikely]] {
    return {};
  }
  const Resume resume = Claim<IsSuspended>(*record, ToAddress(fiber));
  if (resume == Resume::kRunning) [[unlikely]] {
    return {};
  }
  if (!HasStamp(host, *record)) [[unlikely]] {
    // Not Publish, whose call would cost the usual path a stack frame. No
    // sanitizer is present on this path.
    record->frame.store(FrameOf(resume), std::memory_order_release);
    return {};
  }
  Deliver(host, value, record->out);
  return {record, resume};
}

}  // namespace

extern "C" {

// Never inlined: the switch must return to the guest's own call.
#define WEFT_CONTROL_CALL WEFT_OPAQUE WEFT_SCE_EXPORT

WEFT_CONTROL_CALL sceFiberRun(SceFiber* fiber, std::uint64_t arg_on_run_to,
                              std::uint64_t* arg_on_return) {
  GuestThread* const thread = Locals().thread;
  ThreadState& state = Thread();
  if (IsPlainAndUnobserved(thread, state) && !thread->running) [[likely]] {
    if (const Target target = TakeSuspended(fiber, arg_on_run_to);
        target.record) [[likely]] {
      thread->run_out = ToAddress(arg_on_return);
      thread->run_frame_pointer = WEFT_CALLER_FRAME_POINTER();
      SetRunning(*thread, state, target.record);
      return weft_arch_switch_for_status(&thread->run_frame,
                                         FrameOf(target.resume), nullptr);
    }
  }
  return GeneralRun(fiber, arg_on_run_to, arg_on_return, nullptr, 0,
                    WEFT_CALLER_FRAME_POINTER());
}

WEFT_CONTROL_CALL sceFiberSwitch(SceFiber* fiber, std::uint64_t arg_on_run_to,
                                 std::uint64_t* arg_on_run) {
  GuestThread* const thread = Locals().thread;
  if (IsPlainAndUnobserved(thread, Thread()) && CanSuspend(thread->running))
      [[likely]] {
    Record& self = *thread->running;
    if (const Target target = TakeSuspended(fiber, arg_on_run_to);
        target.record) [[likely]] {
      self.out = ToAddress(arg_on_run);
      thread->running = target.record;
      return weft_arch_switch_for_status(FrameSlot(self),
                                         FrameOf(target.resume), nullptr);
    }
  }
  return GeneralSwitch(fiber, arg_on_run_to, arg_on_run, nullptr, 0);
}

WEFT_CONTROL_CALL sceFiberReturnToThread(std::uint64_t arg_on_return,
                                         std::uint64_t* arg_on_run) {
  GuestThread* const thread = Locals().thread;
  ThreadState& state = Thread();
  if (!IsPlainAndUnobserved(thread, state) || !CanSuspend(thread->running))
      [[unlikely]] {
    return GeneralReturnToThread(arg_on_return, arg_on_run);
  }
  NativeHost host;
  Record& self = *thread->running;
  self.out = ToAddress(arg_on_run);
  Deliver(host, arg_on_return, thread->run_out);
  SetRunning(*thread, state, nullptr);
  return weft_arch_switch_for_status(FrameSlot(self), thread->run_frame,
                                     nullptr);
}

WEFT_CONTROL_CALL _sceFiberAttachContextAndRun(SceFiber* fiber, void* context,
                                               std::uint64_t context_size,
                                               std::uint64_t arg_on_run_to,
                                               std::uint64_t* arg_on_return) {
  return GeneralRun(fiber, arg_on_run_to, arg_on_return, context, context_size,
                    WEFT_CALLER_FRAME_POINTER());
}

WEFT_CONTROL_CALL _sceFiberAttachContextAndSwitch(SceFiber* fiber,
                                                  void* context,
                                                  std::uint64_t context_size,
                                                  std::uint64_t arg_on_run_to,
                                                  std::uint64_t* arg_on_run) {
  return GeneralSwitch(fiber, arg_on_run_to, arg_on_run, context, context_size);
}

}  // extern "C"
}  // namespace weft::guest::internal
