#include "runtime/guest/transfer.h"

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/base/sanitizers.h"
#include "runtime/context/library_switch.h"
#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/faults.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/observer.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "runtime/guest/thread_stack.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

[[noreturn]] WEFT_NOINLINE void WEFT_SCE_ABI ReportEntryReturned() {
  void* const report = PrimeEntryReturnedReport(ThisGuestThread());
  ThreadState& state = Thread();
  TailSwitchForStatus(state, &state.discarded_frame, report, nullptr);
  WEFT_TRAP();
}

// A fiber's first frame. It reads no argument and never returns, so it can have
// the guest's convention and save nothing around the entry. It is built without
// a frame pointer and keeps no value in a register across a call, so the entry
// finds that register zero. No sanitizer may move the stamp off the stack.
template <bool kCallsHook>
WEFT_UNSANITIZED WEFT_CALLS_GUEST_CODE void WEFT_SCE_ABI
StartFiber(void* /*data*/, void* /*from*/, void* /*unused*/) {
  const GuestThread& thread = ThisGuestThread();
  Record& fiber = *thread.running;
  const volatile std::uint64_t stamp = StampOf(AddressOf(&fiber));
  fiber.stamp = ToAddress(&stamp);
  const DescriptionSlot& slot = SlotOf(fiber);
  if constexpr (kCallsHook) {
    const volatile SceFiberEntry entry = ToEntry(slot.entry());
    const volatile std::uint64_t argument = slot.argument();
    const volatile std::uint64_t value = thread.value;
    enter_guest_hook();
    entry(argument, value);
    if (enter_host_hook) enter_host_hook();
  } else {
    ToEntry(slot.entry())(slot.argument(), thread.value);
  }
  ReportEntryReturned();
}

template <bool kPlain, typename FpChoice>
WEFT_ALWAYS_INLINE void* PrimeFiber(Record& fiber,
                                    const arch::StackExtent& stack,
                                    FpChoice fp) {
  const auto start = enter_guest_hook ? StartFiber<true> : StartFiber<false>;
  return PrimeEntry<kPlain>(
      stack, reinterpret_cast<arch::Entry>(reinterpret_cast<void*>(start)),
      nullptr, fp, NativeDetailsOf(fiber).annotation);
}

WEFT_ALWAYS_INLINE arch::StackExtent ContextExtent(const Record& fiber) {
  const std::span<std::byte> context = ContextOf(fiber);
  return {context.data(), context.data(), context.data() + context.size()};
}

WEFT_ALWAYS_INLINE bool Starts(Target target) {
  return target.resume == Resume::kFresh;
}

// Returns `prime(fp)` for the floating-point control that `target` starts with.
template <typename PrimeWith>
WEFT_ALWAYS_INLINE void* WithStartingFp(Target target, PrimeWith prime) {
  return Starts(target) && SlotOf(*target.record).flags() & kSetsFpState
             ? prime(arch::kFlushingFpControl)
             : prime(arch::CallersFpControl());
}

// Gives the frame of a suspended target, which gets `value`.
WEFT_ALWAYS_INLINE void* Wake(const GuestThread& thread, Target target,
                              std::uint64_t value) {
  NativeHost host;
  Deliver(host, value, target.record ? target.record->out : thread.run_out);
  return target.record ? FrameOf(target.resume) : thread.run_frame;
}

// The job for a transfer that must first get off the caller's stack.
template <bool kPlain>
WEFT_ALWAYS_INLINE Resumption FinishOnScratch(GuestThread& thread,
                                              void* /*caller*/) {
  const Target target = thread.target;
  SetRunning(thread, Thread(), target.record);
  if (thread.dropped) DropAndPublish(thread, *thread.dropped, Resume::kFresh);
  if (!Starts(target)) return {Wake(thread, target, thread.value)};
  Record& fiber = *target.record;
  const arch::StackExtent stack =
      KeepsFrames(fiber) ? ContextExtent(fiber)
                         : ExtentBelow(thread.run_frame, thread.declared_stack);
  return {PrimeFiber<kPlain>(fiber, stack, arch::kDefaultFpControl), SCE_OK,
          arch::Fp::kShared};
}

// Gives the frame that takes control from `self`, which is null for the thread.
template <bool kPlain>
WEFT_ALWAYS_INLINE void* NextFrame(GuestThread& thread, Record* self,
                                   Target target, std::uint64_t value) {
  thread.value = value;
  Record* const dropped = self && !KeepsFrames(*self) ? self : nullptr;
  // A context-less fiber is primed below Run's frame. That frame is not there
  // before Run has switched, and what lies below it may be the caller's own.
  if ((target.record && !KeepsFrames(*target.record)) ||
      (dropped && HasHostResources(*dropped))) {
    thread.target = target;
    thread.dropped = dropped;
    // Another thread may take `self` as soon as the switch is made.
    if (self) SetRunning(thread, Thread(), target.record);
    return WithStartingFp(target, [&](auto fp) WEFT_INLINE_LAMBDA {
      return PrimeJob<FinishOnScratch<kPlain>, kPlain>(thread, fp);
    });
  }
  SetRunning(thread, Thread(), target.record);
  if (dropped) {
    NoteGrowthBelow(thread.run_frame);
    // Its frames are on this thread's stack, so another may start it at once.
    Publish(*dropped, Resume::kFresh);
  }
  if (!Starts(target)) return Wake(thread, target, value);
  return WithStartingFp(target, [&](auto fp) WEFT_INLINE_LAMBDA {
    return PrimeFiber<kPlain>(*target.record, ContextExtent(*target.record),
                              fp);
  });
}

// Does all of a call but the switch, which it describes in `next`.
template <Transfer kCall, bool kPlain>
WEFT_ALWAYS_INLINE std::int32_t Prepare(GuestThread* thread,
                                        const TransferArguments& given,
                                        std::uint64_t value, std::uint64_t* out,
                                        void* frame_pointer, NextSwitch& next) {
  Record* const self = thread ? thread->running : nullptr;
  NativeHost host;
  Target target;
  const std::int32_t status =
      BeginTransfer<kCall>(host, {self, thread && !self}, given, target);
  if (status == kOverflowed) [[unlikely]] {
    next = {&Thread().discarded_frame, PrimeOverflowReport(*thread)};
    return SCE_OK;
  }
  if (status != SCE_OK) return status;

  if constexpr (kCall == Transfer::kRun) {
    thread->run_out = ToAddress(out);
    thread->run_frame_pointer = frame_pointer;
    next.save = &thread->run_frame;
  } else {
    self->out = ToAddress(out);
    next.save = KeepsFrames(*self) ? FrameSlot(*self) : nullptr;
  }
  if (IsObserved()) CallObserver<kPlain>(*thread, target.record);
  next.frame = NextFrame<kPlain>(
      *thread, kCall == Transfer::kRun ? nullptr : self, target, value);
  return SCE_OK;
}

// Not inline, so that its large frame is gone before the switch.
template <Transfer kCall>
WEFT_NOINLINE std::int32_t WEFT_SCE_ABI
PrepareAnyCase(SceFiber* fiber, std::uint64_t value, std::uint64_t* out,
               void* context, std::uint64_t context_size, void* frame_pointer) {
  GuestThread* thread = Locals().thread;
  if (kCall == Transfer::kRun && !thread && !Locals().in_observer) {
    thread = CreateGuestThread();
    if (!thread) return SCE_FIBER_ERROR_AGAIN;
  }
  NextSwitch next = {};
  const std::int32_t status = Prepare<kCall, false>(
      thread, {ToAddress(fiber), ToAddress(context), context_size}, value, out,
      frame_pointer, next);
  if (status == SCE_OK) thread->next = next;
  return status;
}

// The switch of a fiber that has exception state or a sanitizer's to take
// along, which no saved state could bring back.
WEFT_NOINLINE std::int32_t WEFT_SCE_ABI SuspendWithHostState(Record& self,
                                                             NextSwitch next) {
  self.holds_host_state = true;
  const std::int32_t status =
      weft::internal::SlowSwitchForStatus(next.save, next.frame, nullptr);
  self.holds_host_state = false;
  return status;
}

template <Transfer kCall>
WEFT_NOINLINE std::int32_t WEFT_SCE_ABI TransferInAnyCase(
    SceFiber* fiber, std::uint64_t value, std::uint64_t* out, void* context,
    std::uint64_t context_size, void* frame_pointer) {
  Record* const self = Locals().thread ? Locals().thread->running : nullptr;
  if (const auto error = PrepareAnyCase<kCall>(fiber, value, out, context,
                                               context_size, frame_pointer)) {
    return error;
  }
  const NextSwitch next = ThisGuestThread().next;
  const ThreadState& state = Thread();
  if constexpr (kCall != Transfer::kRun) {
    if (!next.save) Leave<arch::Fp::kKept>(state, next.frame, nullptr);
    if (NeedsSlowPath(state)) return SuspendWithHostState(*self, next);
  }
  return TailSwitchForStatus(state, next.save, next.frame, nullptr);
}

// The same, compiled in one piece for the calls that job systems make: those
// that attach nothing, on a thread whose switches are plain.
template <Transfer kCall>
WEFT_ALWAYS_INLINE std::int32_t MakeTransfer(SceFiber* fiber,
                                             std::uint64_t value,
                                             std::uint64_t* out, void* context,
                                             std::uint64_t context_size,
                                             void* frame_pointer) {
  GuestThread* const thread = Locals().thread;
  if (context || context_size || !IsPlain(thread, Thread())) [[unlikely]] {
    return TransferInAnyCase<kCall>(fiber, value, out, context, context_size,
                                    frame_pointer);
  }
  NextSwitch next;
  if (const auto error = Prepare<kCall, true>(
          thread, {ToAddress(fiber), 0, 0}, value, out, frame_pointer, next)) {
    return error;
  }
  if (!next.save) arch::Leave<arch::Fp::kKept>(next.frame, nullptr);
  return weft_arch_switch_for_status(next.save, next.frame, nullptr);
}

}  // namespace

constinit WeftSceHook enter_guest_hook = nullptr;
constinit WeftSceHook enter_host_hook = nullptr;

void DropAndPublish(GuestThread& thread, Record& fiber, Resume resume) {
  if (!KeepsFrames(fiber)) NoteGrowthBelow(thread.run_frame);
  NativeHost::DropFrames(fiber);
  Publish(fiber, resume);
}

std::int32_t WEFT_SCE_ABI GeneralRun(SceFiber* fiber, std::uint64_t value,
                                     std::uint64_t* out, void* context,
                                     std::uint64_t context_size,
                                     void* frame_pointer) {
  return MakeTransfer<Transfer::kRun>(fiber, value, out, context, context_size,
                                      frame_pointer);
}

std::int32_t WEFT_SCE_ABI GeneralSwitch(SceFiber* fiber, std::uint64_t value,
                                        std::uint64_t* out, void* context,
                                        std::uint64_t context_size) {
  return MakeTransfer<Transfer::kSwitch>(fiber, value, out, context,
                                         context_size, nullptr);
}

std::int32_t WEFT_SCE_ABI GeneralReturnToThread(std::uint64_t value,
                                                std::uint64_t* out) {
  return MakeTransfer<Transfer::kReturnToThread>(nullptr, value, out, nullptr,
                                                 0, nullptr);
}

}  // namespace weft::guest::internal
