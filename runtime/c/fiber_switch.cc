// The C interface to resuming, suspending and leaving fibers. The word that
// travels with a switch is the other side's status.
//
// Each switch has two forms: a whole function, which ends in a tail call of the
// switch, and a preparation for the macros of weft/internal/c_switch.h.

#include "weft/internal/fiber_switch.h"

#include <cstdint>

#include "runtime/c/fiber.h"
#include "runtime/context/library_switch.h"
#include "runtime/fiber/other_copies.h"
#include "weft/arch/arch.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/weft.h"

namespace weft::internal {
namespace {

// All that is left to do of a resume or a suspend.
struct LastStep {
  arch::Fp fp;
  void** old_sp;
  void* new_sp;
};

WEFT_ALWAYS_INLINE weft_status TailCall(const LastStep& step) {
  using enum arch::Fp;
  if (step.fp == kShared)
    return TailSwitchForStatus<kShared>(Thread(), step.old_sp, step.new_sp,
                                        nullptr);
  return TailSwitchForStatus<kKept>(Thread(), step.old_sp, step.new_sp,
                                    nullptr);
}

// Passes `value` to where the other side wants it, and says where this side
// wants the answer.
WEFT_ALWAYS_INLINE void Pass(void* value, void**& to_other, void** received,
                             void**& to_self) {
  if (value && to_other) *to_other = value;  // It is null already.
  to_other = nullptr;
  if (received) *received = nullptr;
  to_self = received;
}

// The fiber's frame, or null if resuming it takes more than BeginResume.
WEFT_ALWAYS_INLINE void* ReadyFrame(const FiberRecord* running,
                                    const FiberRecord* fiber) {
  return running && fiber ? PeekFrame(*fiber) : nullptr;
}

WEFT_ALWAYS_INLINE LastStep BeginResume(const ThreadState& thread,
                                        FiberRecord*& running,
                                        FiberRecord& fiber, void* frame,
                                        void* value, void** received) {
  CFiberBody& body = BodyOf(fiber);
  Pass(value, body.to_fiber, received, body.to_resumer);
  Enter(running, fiber);
  fiber.attachment = thread.attachment;
  return {fiber.fp, &fiber.resumer.frame, frame};
}

// Apart, so that the usual path needs no frame of its own.
WEFT_NOINLINE WEFT_COLD weft_status ResumeSlowly(FiberRecord* fiber,
                                                 void* value, void** received) {
  if (!fiber) return WEFT_ERROR_NULL;
  if (fiber->progress == Progress::kDone) return WEFT_ERROR_DONE;
  if (const weft_status status = MakeResumable(*fiber)) return status;
  return TailCall(BeginResume(Thread(), AdoptedSlot(), *fiber, fiber->frame,
                              value, received));
}

WEFT_ALWAYS_INLINE weft_status ResumeWith(FiberRecord* fiber, void* value,
                                          void** received) {
  FiberRecord*& running = RunningSlot();
  void* frame = ReadyFrame(running, fiber);
  if (!frame) [[unlikely]] {
    return ResumeSlowly(fiber, value, received);
  }
  return TailCall(
      BeginResume(Thread(), running, *fiber, frame, value, received));
}

// Whether suspending takes no more than BeginSuspend.
WEFT_ALWAYS_INLINE bool IsReadyToSuspend(const ThreadState& thread,
                                         FiberRecord* running) {
  return WEFT_EXPECT(running && running->kind == FiberKind::kC, 1) &&
         WEFT_EXPECT(!thread.attachment, 1) &&
         WEFT_EXPECT(CallerRunsOn(StackOf(*running)), 1);
}

WEFT_ALWAYS_INLINE LastStep BeginSuspend(FiberRecord*& running, void* value,
                                         void** received) {
  FiberRecord& fiber = *running;
  // Each resume sets both of the body's pointers, so a plain suspend need not.
  if (value || received) {
    CFiberBody& body = BodyOf(fiber);
    Pass(value, body.to_resumer, received, body.to_fiber);
  }
  void* frame = Exit(running, fiber);
  return {fiber.fp, &fiber.frame, frame};
}

// Whether the innermost fiber is of this interface. Stops the process if the
// caller is somewhere from which it cannot be left.
bool MayLeaveFiber() {
  RequireCallerOnRunningFiber();
  FiberRecord* fiber = IfOfC(RunningSlot());
  if (!fiber) {
    RefuseFiberOfAnotherCopy();
  } else if (Thread().attachment) {
    RequireOuterAttachment(*fiber);
  }
  return fiber != nullptr;
}

WEFT_NOINLINE WEFT_COLD weft_status SuspendSlowly(void* value,
                                                  void** received) {
  if (!MayLeaveFiber()) return WEFT_ERROR_NOT_IN_FIBER;
  return TailCall(BeginSuspend(RunningSlot(), value, received));
}

WEFT_ALWAYS_INLINE weft_status SuspendWith(void* value, void** received) {
  FiberRecord*& running = RunningSlot();
  if (!IsReadyToSuspend(Thread(), running)) [[unlikely]] {
    return SuspendSlowly(value, received);
  }
  return TailCall(BeginSuspend(running, value, received));
}

#if WEFT_C_SWITCHES_INLINE

WEFT_ALWAYS_INLINE weft_prepared_switch ForCaller(const LastStep& step) {
  static_assert(static_cast<int>(arch::Fp::kShared) == 1);
  return {reinterpret_cast<std::uintptr_t>(step.old_sp) +
              static_cast<std::uintptr_t>(step.fp),
          step.new_sp};
}

WEFT_ALWAYS_INLINE weft_prepared_switch PrepareResume(FiberRecord* fiber,
                                                      void* value,
                                                      void** received) {
  const ThreadState& thread = Thread();
  FiberRecord*& running = RunningSlot();
  void* frame = ReadyFrame(running, fiber);
  if (!frame || NeedsSlowPath(thread)) [[unlikely]] {
    return {};
  }
  return ForCaller(
      BeginResume(thread, running, *fiber, frame, value, received));
}

WEFT_ALWAYS_INLINE weft_prepared_switch PrepareSuspend(void* value,
                                                       void** received) {
  const ThreadState& thread = Thread();
  FiberRecord*& running = RunningSlot();
  if (!IsReadyToSuspend(thread, running) ||
      WEFT_EXPECT(NeedsSlowPath(thread), 0)) {
    return {};
  }
  return ForCaller(BeginSuspend(running, value, received));
}

#endif

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;

#if WEFT_C_SWITCHES_INLINE

#undef weft_fiber_resume
#undef weft_fiber_resume_with
#undef weft_fiber_suspend
#undef weft_fiber_suspend_with

weft_prepared_switch weft_prepare_resume(weft_fiber* fiber) {
  return internal::PrepareResume(internal::FiberOf(fiber), nullptr, nullptr);
}

weft_prepared_switch weft_prepare_resume_with(weft_fiber* fiber, void* value,
                                              void** received) {
  return internal::PrepareResume(internal::FiberOf(fiber), value, received);
}

weft_prepared_switch weft_prepare_suspend() {
  return internal::PrepareSuspend(nullptr, nullptr);
}

weft_prepared_switch weft_prepare_suspend_with(void* value, void** received) {
  return internal::PrepareSuspend(value, received);
}

#endif

weft_status weft_fiber_resume(weft_fiber* fiber) {
  return internal::ResumeWith(internal::FiberOf(fiber), nullptr, nullptr);
}

weft_status weft_fiber_resume_with(weft_fiber* fiber, void* value,
                                   void** received) {
  return internal::ResumeWith(internal::FiberOf(fiber), value, received);
}

weft_status weft_fiber_suspend() {
  return internal::SuspendWith(nullptr, nullptr);
}

weft_status weft_fiber_suspend_with(void* value, void** received) {
  return internal::SuspendWith(value, received);
}

void* weft_fiber_first_value() {
  internal::FiberRecord* fiber = internal::FiberOf(weft_fiber_current());
  return fiber ? internal::BodyOf(*fiber).first_value : nullptr;
}

weft_status weft_fiber_exit(void* value) {
  if (!internal::MayLeaveFiber()) return WEFT_ERROR_NOT_IN_FIBER;
  internal::FiberRecord& fiber = *internal::RunningSlot();
  // The destructors of its locals may suspend, and so change the resumer.
  MarkDone(fiber, [](internal::StackRecord&) {});
  if (void** to_resumer = internal::BodyOf(fiber).to_resumer)
    *to_resumer = value;
  internal::SlowLeave(ExitForGood(fiber), nullptr, fiber.fp);
}
