// The C interface to fibers. Resume and suspend end in a tail call of the
// switch, so the word that travels is the other side's status.

#include "weft/fiber.h"

#include <system_error>

#include "runtime/c/status.h"
#include "runtime/context/library_switch.h"
#include "runtime/fiber/fiber_hibernation.h"
#include "runtime/fiber/other_copies.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/weft.h"

namespace weft::internal {
namespace {

static_assert(kErrorWord == WEFT_ERROR_EXCEPTION);
static_assert(static_cast<int>(FiberState::kFresh) == WEFT_FIBER_FRESH &&
              static_cast<int>(FiberState::kRunning) == WEFT_FIBER_RUNNING &&
              static_cast<int>(FiberState::kSuspended) ==
                  WEFT_FIBER_SUSPENDED &&
              static_cast<int>(FiberState::kHibernated) ==
                  WEFT_FIBER_HIBERNATED &&
              static_cast<int>(FiberState::kDone) == WEFT_FIBER_DONE);

struct FiberBody {
  void operator()(FiberRecord&, void*) const { function(argument); }
  weft_function function;
  void* argument;
};

FiberRecord* FiberOf(const weft_fiber* fiber) {
  return reinterpret_cast<FiberRecord*>(const_cast<weft_fiber*>(fiber));
}

FiberRecord* IfOfC(FiberRecord* fiber) {
  return fiber && fiber->kind == FiberKind::kC ? fiber : nullptr;
}

WEFT_ALWAYS_INLINE weft_status TailResume(FiberRecord*& running,
                                          FiberRecord& fiber, void* frame) {
  Enter(running, fiber);
  const ThreadState& thread = Thread();
  fiber.attachment = thread.attachment;
  return TailSwitchForStatus(thread, &fiber.resumer.frame, frame, nullptr);
}

// Gives a fiber that is not done a frame, if it can have one.
weft_status MakeResumable(FiberRecord& fiber) {
  std::error_code error;
  if (void* frame = Wake(fiber, error)) fiber.frame = frame;
  if (error) return StatusOf(error);
  if (PeekFrame(fiber)) return WEFT_OK;
  RequireCallerOnRunningFiber();
  return WEFT_ERROR_RUNNING;
}

// Apart, so that the usual path needs no frame of its own.
WEFT_NOINLINE WEFT_COLD weft_status ResumeSlowly(FiberRecord* fiber) {
  if (!fiber) return WEFT_ERROR_NULL;
  if (fiber->progress == Progress::kDone) return WEFT_ERROR_DONE;
  if (const weft_status status = MakeResumable(*fiber)) return status;
  return TailResume(AdoptedSlot(), *fiber, fiber->frame);
}

WEFT_ALWAYS_INLINE weft_status TailSuspend(const ThreadState& thread,
                                           FiberRecord*& running) {
  FiberRecord& fiber = *running;
  void* frame = Exit(running, fiber);
  return TailSwitchForStatus(thread, &fiber.frame, frame, nullptr);
}

WEFT_NOINLINE WEFT_COLD weft_status SuspendSlowly() {
  FiberRecord*& running = RunningSlot();
  RequireCallerOnRunningFiber();
  if (!IfOfC(running)) {
    RefuseFiberOfAnotherCopy();
    return WEFT_ERROR_NOT_IN_FIBER;
  }
  if (Thread().attachment) RequireOuterAttachment(*running);
  return TailSuspend(Thread(), running);
}

WEFT_ALWAYS_INLINE weft_status End(FiberRecord& fiber) {
  if (fiber.progress != Progress::kDone) {
    if (const weft_status status = MakeResumable(fiber)) return status;
    AbandonFiber(fiber);
  }
  if (fiber.exception) fiber.exception = nullptr;
  return WEFT_OK;
}

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;

weft_status weft_fiber_create(weft_function function, void* argument,
                              const weft_fiber_options* options,
                              weft_fiber** fiber) {
  if (!function || !fiber) return WEFT_ERROR_NULL;
  weft::FiberOptions chosen;
  if (options && options->stack_size) chosen.stack_size = options->stack_size;
  if (options && options->name) chosen.name = options->name;
  weft_stack* stack = options ? options->stack : nullptr;
  if (stack) {
    const weft_status status = internal::CheckReusable(
        stack, sizeof(internal::FiberBody), alignof(internal::FiberBody));
    if (status) return status;
  }

  internal::ErrorSlot error;
  internal::FiberPtr made = internal::TryMakeFiber<internal::FiberBody>(
      internal::FiberKind::kC, internal::FiberBody{function, argument}, chosen,
      *error, internal::FromC(stack));
  if (!made) return internal::StatusOf(*error);
  *fiber = reinterpret_cast<weft_fiber*>(made.release());
  return WEFT_OK;
}

weft_status weft_fiber_resume(weft_fiber* fiber) {
  internal::FiberRecord* record = internal::FiberOf(fiber);
  internal::FiberRecord*& running = internal::RunningSlot();
  void* frame = record ? internal::PeekFrame(*record) : nullptr;
  if (!frame || !running) [[unlikely]] {
    return internal::ResumeSlowly(record);
  }
  return internal::TailResume(running, *record, frame);
}

weft_status weft_fiber_suspend() {
  internal::FiberRecord*& running = internal::RunningSlot();
  const internal::ThreadState& thread = internal::Thread();
  if (!internal::IfOfC(running) || thread.attachment ||
      !CallerRunsOn(StackOf(*running))) [[unlikely]] {
    return internal::SuspendSlowly();
  }
  return internal::TailSuspend(thread, running);
}

weft_status weft_fiber_reset(weft_fiber* fiber, weft_function function,
                             void* argument) {
  if (!fiber || !function) return WEFT_ERROR_NULL;
  internal::FiberRecord& record = *internal::FiberOf(fiber);
  if (const weft_status status = internal::End(record)) return status;
  internal::ErrorSlot error;
  return internal::SetBody<internal::FiberBody>(
             record, weft::arch::CallersFpControl(), *error, function, argument)
             ? WEFT_OK
             : internal::StatusOf(*error);
}

weft_status weft_fiber_destroy(weft_fiber* fiber) {
  if (!fiber) return WEFT_OK;
  internal::FiberRecord* record = internal::FiberOf(fiber);
  if (const weft_status status = internal::End(*record)) return status;
  DeleteFiber(record);
  return WEFT_OK;
}

weft_status weft_fiber_hibernate(weft_fiber* fiber) {
  if (!fiber) return WEFT_ERROR_NULL;
  internal::FiberRecord& record = *internal::FiberOf(fiber);
  if (StateOf(record) == weft::FiberState::kRunning) return WEFT_ERROR_RUNNING;
  return internal::StatusOf(Hibernate(record));
}

void weft_set_stack_measuring(int on) { weft::SetStackMeasuring(on != 0); }

size_t weft_fiber_stack_high_water(const weft_fiber* fiber) {
  return fiber ? HighWater(*internal::FiberOf(fiber)) : 0;
}

weft_fiber* weft_fiber_current() {
  internal::FiberRecord* running = internal::IfOfC(internal::RunningSlot());
  if (running && !CallerRunsOn(StackOf(*running))) [[unlikely]] {
    internal::RequireCallerOnRunningFiber();
  }
  return reinterpret_cast<weft_fiber*>(running);
}

weft_fiber_state weft_fiber_get_state(const weft_fiber* fiber) {
  return fiber
             ? static_cast<weft_fiber_state>(StateOf(*internal::FiberOf(fiber)))
             : WEFT_FIBER_DONE;
}

const char* weft_fiber_name(const weft_fiber* fiber) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it has a NUL.
  return fiber ? internal::FiberOf(fiber)->name.view().data() : "";
}
