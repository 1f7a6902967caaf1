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

using ::weft::internal::PeekThread;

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

SceFiber* AddressOf(const Record* record) {
  return record ? record->address.load(std::memory_order_relaxed) : nullptr;
}

// Makes `next` the running fiber, leaving the present one, if any, as `resume`.
void Depart(GuestThread& thread, Resume resume, Record* next) {
  Record* const self = std::exchange(thread.running, next);
  if (const SwitchObserver observer = switch_observer) {
    // The steward is the thread's, so no scheduler may take it for a task.
    void* const worker = std::exchange(PeekThread()->worker, nullptr);
    observer(AddressOf(self), AddressOf(next));
    PeekThread()->worker = worker;
  }
  if (!self) return;
  if (!ContextOf(*self)) NoteGrowthBelow(thread.run_frame);
  if (!IsSuspended(resume)) DropFrames(*self);
  Publish(*self, resume);
}

// Built without a frame pointer, so that the entry finds that register zero.
// It reads no argument and never returns, so it can have the guest's convention
// and save nothing around the entry.
void WEFT_SCE_ABI StartFiber(void* /*data*/, void* /*from*/, void* /*unused*/) {
  const GuestThread& thread = ThisGuestThread();
  thread.running->entry(thread.running->arg_on_initialize,
                        thread.request.value);
  Delegate(ReportEntryReturned);
  __builtin_trap();
}

void* PrimeRunningFiber(GuestThread& thread) {
  Record& fiber = *thread.running;
  if (!ContextOf(fiber)) {
    thread.below_run = ThreadStackBelow(thread.run_frame);
  }
  const auto primed =
      Prime(*PeekThread(), GuestStack(thread),
            reinterpret_cast<arch::Entry>(reinterpret_cast<void*>(StartFiber)),
            nullptr,
            fiber.sets_fp_state ? arch::kFlushingFpControl : thread.request.fp,
            nullptr);
  fiber.live.annotation = primed.annotation;
  return primed.frame;
}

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

Resumption FinishExit(GuestThread& thread, void* /*caller*/) {
  const Exit exit = *static_cast<const Exit*>(thread.errand);
  weft::internal::Retire(exit.annotation);
  NoteGrowthBelow(exit.run_frame);
  return {exit.run_frame, exit.status};
}

// Has nothing to clean up, so that pthread_exit and longjmp may pass.
void CallAfterExit(void* /*data*/, void* /*from*/, void* argument) {
  Exit exit = *static_cast<const Exit*>(argument);
  exit.function(exit.argument);
  RequireGuestThread().errand = &exit;
  Delegate(FinishExit);
  __builtin_trap();
}

Resumption ExitJob(GuestThread& thread, void* /*caller*/) {
  // It outlasts the fiber's frames, and this one.
  static constinit thread_local Exit exit;
  exit = *static_cast<const Exit*>(thread.errand);
  Depart(thread, Resume::kExited, nullptr);
  Deliver(exit.value, thread.run_out);
  if (!exit.function) return {thread.run_frame, exit.status};
  const arch::StackExtent stack = ThreadStackBelow(thread.run_frame);
  if (void* const frame = weft::internal::PrimeInterlude(
          stack, thread.run_frame, exit.function, exit.argument,
          reinterpret_cast<void*>(std::intptr_t{exit.status}))) {
    return {frame};
  }
  exit.run_frame = thread.run_frame;
  const auto primed = Prime(*PeekThread(), stack, CallAfterExit, &exit,
                            arch::kDefaultFpControl, nullptr);
  exit.annotation = primed.annotation;
  return {primed.frame};
}

std::int32_t RequestExit(Exit exit) {
  if (!RunningFiber()) return SCE_FIBER_ERROR_PERMISSION;
  ThisGuestThread().errand = &exit;
  return Delegate(ExitJob);
}

}  // namespace

constinit std::atomic<SwitchObserver> switch_observer = nullptr;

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

std::int32_t ExitFiber(std::int32_t status,
                       std::uint64_t arg_on_return) noexcept {
  return internal::RequestExit({.status = status, .value = arg_on_return});
}

std::int32_t ExitFiberAndCall(void (*function)(void*),
                              void* argument) noexcept {
  return internal::RequestExit({.function = function, .argument = argument});
}

SwitchObserver SetSwitchObserver(SwitchObserver observer) noexcept {
  return internal::switch_observer.exchange(observer);
}

}  // namespace weft::guest
