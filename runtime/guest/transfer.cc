#include "runtime/guest/transfer.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/base/sanitizers.h"
#include "runtime/context/library_switch.h"
#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/faults.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "runtime/guest/thread_stack.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

// No scheduler may suspend the stack on which the observer runs.
constexpr weft::internal::Attachment kInObserver = {"a guest switch observer",
                                                    nullptr};

void Observe(void* argument) {
  auto& thread = *static_cast<GuestThread*>(argument);
  const SwitchObserver observer = switch_observer;
  if (!observer) return;
  GuestLocals& locals = Locals();
  ThreadState& state = Thread();
  const auto* const attachment = std::exchange(state.attachment, &kInObserver);
  locals.in_observer = &thread;
  SignalFence();
  locals.thread = nullptr;
  observer(ToPointer<SceFiber>(AddressOf(thread.running)),
           ToPointer<SceFiber>(AddressOf(thread.target.record)));
  locals.thread = &thread;
  SignalFence();
  locals.in_observer = nullptr;
  state.attachment = attachment;
}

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

template <typename FpChoice>
WEFT_ALWAYS_INLINE void* PrimeFiber(Record& fiber,
                                    const arch::StackExtent& stack,
                                    FpChoice fp) {
  const auto start = enter_guest_hook ? StartFiber<true> : StartFiber<false>;
  const auto primed =
      Prime(Thread(), stack,
            reinterpret_cast<arch::Entry>(reinterpret_cast<void*>(start)),
            nullptr, fp, nullptr);
  NativeDetailsOf(fiber).annotation = primed.annotation;
  return primed.frame;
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

// Gives the frame of a suspended target, which gets the value.
WEFT_ALWAYS_INLINE void* Wake(GuestThread& thread, Target target) {
  NativeHost host;
  Deliver(host, thread.value,
          target.record ? target.record->out : thread.run_out);
  return target.record ? FrameOf(target.resume) : thread.run_frame;
}

// The job for a transfer that must first get off the caller's stack.
Resumption FinishOnScratch(GuestThread& thread, void* /*caller*/) {
  const Target target = thread.target;
  SetRunning(thread, Thread(), target.record);
  if (thread.dropped) DropAndPublish(thread, *thread.dropped, Resume::kFresh);
  if (!Starts(target)) return {Wake(thread, target)};
  Record& fiber = *target.record;
  const arch::StackExtent stack =
      KeepsFrames(fiber) ? ContextExtent(fiber)
                         : ExtentBelow(thread.run_frame, thread.declared_stack);
  return {PrimeFiber(fiber, stack, arch::kDefaultFpControl), SCE_OK,
          arch::Fp::kShared};
}

// Gives the frame that takes control from `self`, which is null for the thread.
WEFT_ALWAYS_INLINE void* NextFrame(GuestThread& thread, Record* self,
                                   Target target) {
  Record* const dropped = self && !KeepsFrames(*self) ? self : nullptr;
  // A context-less fiber is primed below Run's frame. That frame is not there
  // before Run has switched, and what lies below it may be the caller's own.
  if ((target.record && !KeepsFrames(*target.record)) ||
      (dropped && HasHostResources(*dropped))) {
    thread.dropped = dropped;
    // Another thread may take `self` as soon as the switch is made.
    if (self) SetRunning(thread, Thread(), target.record);
    return WithStartingFp(target, [&](auto fp) WEFT_INLINE_LAMBDA {
      return PrimeJob<FinishOnScratch>(thread, fp);
    });
  }
  SetRunning(thread, Thread(), target.record);
  if (dropped) {
    NoteGrowthBelow(thread.run_frame);
    // Its frames are on this thread's stack, so another may start it at once.
    Publish(*dropped, Resume::kFresh);
  }
  if (!Starts(target)) return Wake(thread, target);
  return WithStartingFp(target, [&](auto fp) WEFT_INLINE_LAMBDA {
    return PrimeFiber(*target.record, ContextExtent(*target.record), fp);
  });
}

// Does all of a call but the switch, which it describes in the thread's `save`
// and `next_frame`. It is not inline, so that its frame is gone by then.
template <Transfer kCall>
WEFT_NOINLINE std::int32_t WEFT_SCE_ABI
Prepare(SceFiber* fiber, std::uint64_t value, std::uint64_t* out, void* context,
        std::uint64_t context_size, void* frame_pointer) {
  GuestThread* thread = Locals().thread;
  if (kCall == Transfer::kRun && !thread && !Locals().in_observer)
      [[unlikely]] {
    thread = CreateGuestThread();
    if (!thread) return SCE_FIBER_ERROR_AGAIN;
  }
  Record* const self = thread ? thread->running : nullptr;
  NativeHost host;
  Target target;
  const std::int32_t status = BeginTransfer<kCall>(
      host, {self, thread && !self},
      {ToAddress(fiber), ToAddress(context), context_size}, target);
  if (status == kOverflowed) [[unlikely]] {
    thread->save = &Thread().discarded_frame;
    thread->next_frame = PrimeOverflowReport(*thread);
    return SCE_OK;
  }
  if (status != SCE_OK) return status;

  if constexpr (kCall == Transfer::kRun) {
    thread->run_out = ToAddress(out);
    thread->run_frame_pointer = frame_pointer;
    thread->save = &thread->run_frame;
  } else {
    self->out = ToAddress(out);
    thread->save = KeepsFrames(*self) ? FrameSlot(*self) : nullptr;
  }
  thread->target = target;
  thread->value = value;
  if (IsObserved()) CallObserver(*thread);
  thread->next_frame =
      NextFrame(*thread, kCall == Transfer::kRun ? nullptr : self, target);
  return SCE_OK;
}

// The switch of a fiber that has exception state or a sanitizer's to take
// along, which no saved state could bring back.
WEFT_NOINLINE std::int32_t WEFT_SCE_ABI SuspendWithHostState(Record& self,
                                                             void** save,
                                                             void* frame) {
  self.holds_host_state = true;
  const std::int32_t status =
      weft::internal::SlowSwitchForStatus(save, frame, nullptr);
  self.holds_host_state = false;
  return status;
}

// The second half of Switch and ReturnToThread, for the fiber that called.
WEFT_ALWAYS_INLINE std::int32_t LeaveFiber(Record* self) {
  const GuestThread& thread = ThisGuestThread();
  const ThreadState& state = Thread();
  if (!thread.save) Leave<arch::Fp::kKept>(state, thread.next_frame, nullptr);
  if (NeedsSlowPath(state)) [[unlikely]] {
    return SuspendWithHostState(*self, thread.save, thread.next_frame);
  }
  return weft_arch_switch_for_status(thread.save, thread.next_frame, nullptr);
}

WEFT_ALWAYS_INLINE Record* RunningFiber() {
  const GuestThread* const thread = Locals().thread;
  return thread ? thread->running : nullptr;
}

}  // namespace

constinit std::atomic<SwitchObserver> switch_observer = nullptr;
constinit WeftSceHook enter_guest_hook = nullptr;
constinit WeftSceHook enter_host_hook = nullptr;

void CallObserver(GuestThread& thread) {
  ReserveScratch(thread);
  CallOnExtent(thread.scratch.extent, Observe, &thread,
               thread.scratch_annotation);
  thread.scratch_annotation = nullptr;  // The call has retired it.
  ReleaseScratch(thread);
}

void DropAndPublish(GuestThread& thread, Record& fiber, Resume resume) {
  if (!KeepsFrames(fiber)) NoteGrowthBelow(thread.run_frame);
  NativeHost::DropFrames(fiber);
  Publish(fiber, resume);
}

std::int32_t WEFT_SCE_ABI GeneralRun(SceFiber* fiber, std::uint64_t value,
                                     std::uint64_t* out, void* context,
                                     std::uint64_t context_size,
                                     void* frame_pointer) {
  if (const auto error = Prepare<Transfer::kRun>(fiber, value, out, context,
                                                 context_size, frame_pointer)) {
    return error;
  }
  const GuestThread& thread = ThisGuestThread();
  return TailSwitchForStatus(Thread(), thread.save, thread.next_frame, nullptr);
}

std::int32_t WEFT_SCE_ABI GeneralSwitch(SceFiber* fiber, std::uint64_t value,
                                        std::uint64_t* out, void* context,
                                        std::uint64_t context_size) {
  Record* const self = RunningFiber();
  if (const auto error = Prepare<Transfer::kSwitch>(fiber, value, out, context,
                                                    context_size, nullptr)) {
    return error;
  }
  return LeaveFiber(self);
}

std::int32_t WEFT_SCE_ABI GeneralReturnToThread(std::uint64_t value,
                                                std::uint64_t* out) {
  Record* const self = RunningFiber();
  if (const auto error = Prepare<Transfer::kReturnToThread>(
          nullptr, value, out, nullptr, 0, nullptr)) {
    return error;
  }
  return LeaveFiber(self);
}

}  // namespace internal

SwitchObserver SetSwitchObserver(SwitchObserver observer) noexcept {
  return internal::switch_observer.exchange(observer);
}

}  // namespace weft::guest
