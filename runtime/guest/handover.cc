#include "runtime/guest/handover.h"

#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/guest/books.h"
#include "runtime/guest/context_memory.h"
#include "runtime/guest/faults.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/record.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

using ::weft::internal::Thread;

// A claimed fiber, or with no record the thread.
struct Target {
  Record* record = nullptr;
  Resume resume = Resume::kRunning;
};

// The checks that follow those of the pointers, in their order.
std::int32_t ClaimTarget(const GuestThread& thread, Target& target) {
  const Request& request = thread.request;
  Record* const record = Find(request.target);
  if (!record) return SCE_FIBER_ERROR_INVALID;
  if ((request.call == Request::Call::kRun) == (thread.running != nullptr)) {
    return SCE_FIBER_ERROR_PERMISSION;
  }
  if (const auto error =
          CheckContextSize(request.context, request.context_size)) {
    return error;
  }
  if (request.context && ContextOf(*record)) return SCE_FIBER_ERROR_INVALID;
  const Resume resume = Claim<IsRunnable>(*record, request.target);
  if (resume == Resume::kRunning) return SCE_FIBER_ERROR_STATE;
  AnnotateClaim(*record);
  if (request.context && ContextOf(*record)) {  // Another thread was first.
    Publish(*record, resume);
    return SCE_FIBER_ERROR_INVALID;
  }
  target = {record, resume};
  return SCE_OK;
}

bool HasOverflowed(const Record& fiber) {
  const std::byte* const context = ContextOf(fiber);
  return context && !HasSignature(context) && !fiber.overflow_reported;
}

// Built without a frame pointer, so that the entry finds that register zero.
// It reads no argument and never returns, so it can have the guest's convention
// and save nothing around the entry.
void WEFT_SCE_ABI StartFiber(void* /*data*/, void* /*from*/, void* /*unused*/) {
  const GuestThread& thread = ThisGuestThread();
  thread.running->entry(thread.running->arg_on_initialize,
                        thread.request.value);
  Delegate(ReportEntryReturned);
  WEFT_TRAP();
}

void* PrimeRunningFiber(GuestThread& thread) {
  Record& fiber = *thread.running;
  if (!ContextOf(fiber)) {
    thread.below_run = ThreadStackBelow(thread.run_frame);
  }
  const auto primed =
      Prime(Thread(), GuestStack(thread),
            reinterpret_cast<arch::Entry>(reinterpret_cast<void*>(StartFiber)),
            nullptr,
            fiber.sets_fp_state ? arch::kFlushingFpControl : thread.request.fp,
            nullptr);
  fiber.live.annotation = primed.annotation;
  return primed.frame;
}

}  // namespace

constinit std::atomic<SwitchObserver> switch_observer = nullptr;

void Depart(GuestThread& thread, Resume resume, Record* next) {
  Record* const self = std::exchange(thread.running, next);
  if (const SwitchObserver observer = switch_observer) {
    observer(AddressOf(self), AddressOf(next));
  }
  if (!self) return;
  if (!ContextOf(*self)) NoteGrowthBelow(thread.run_frame);
  if (!IsSuspended(resume)) DropFrames(*self);
  Publish(*self, resume);
}

Resumption HandOver(GuestThread& thread, void* caller) {
  const Request& request = thread.request;
  Target target;
  if (request.call != Request::Call::kReturnToThread) {
    if (const auto error = ClaimTarget(thread, target)) return {caller, error};
  }
  Record* const self = thread.running;
  if (self && HasOverflowed(*self)) {
    if (target.record) Publish(*target.record, target.resume);
    return ReportOverflow(thread, caller);
  }
  if (request.context) {
    const auto lock = LockBooks();
    SetContext(*target.record, request.context, request.context_size);
  }

  if (self) {
    self->out = request.out;
  } else {
    thread.run_frame = caller;
    thread.run_out = request.out;
    thread.run_frame_pointer = request.caller_frame_pointer;
  }
  const bool keeps_frames = self && ContextOf(*self);
  Depart(thread, keeps_frames ? ResumeAt(caller) : Resume::kFresh,
         target.record);

  if (target.resume == Resume::kFresh) return {PrimeRunningFiber(thread)};
  Deliver(request.value, target.record ? target.record->out : thread.run_out);
  return {target.record ? FrameOf(target.resume) : thread.run_frame};
}

}  // namespace internal

SwitchObserver SetSwitchObserver(SwitchObserver observer) noexcept {
  return internal::switch_observer.exchange(observer);
}

}  // namespace weft::guest
