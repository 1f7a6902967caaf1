// The C interface to fibers. Resume and suspend end in a tail call of the
// switch, so the word that travels is the other side's status.

#include "weft/fiber.h"

#include <new>
#include <span>
#include <system_error>

#include "runtime/c/status.h"
#include "runtime/context/library_switch.h"
#include "runtime/fiber/fiber_hibernation.h"
#include "runtime/fiber/other_copies.h"
#include "runtime/stack/stack_index.h"
#include "weft/arch/arch.h"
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
  // Values do not travel with the switch. The side that leaves writes its own
  // straight to where the other side wants it, if that wants one.
  void** to_fiber = &first_value;
  void** to_resumer = nullptr;
  void* first_value = nullptr;
};

// The fiber is awake.
WEFT_ALWAYS_INLINE FiberBody& BodyOf(FiberRecord& fiber) {
  return *std::launder(BodyOn<FiberBody>(StackOf(fiber)));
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

FiberRecord* FiberOf(const weft_fiber* fiber) {
  return reinterpret_cast<FiberRecord*>(const_cast<weft_fiber*>(fiber));
}

FiberRecord* IfOfC(FiberRecord* fiber) {
  return fiber && fiber->kind == FiberKind::kC ? fiber : nullptr;
}

WEFT_ALWAYS_INLINE weft_status TailSwitchOf(const FiberRecord& fiber,
                                            const ThreadState& thread,
                                            void** old_sp, void* new_sp) {
  if (fiber.fp == arch::Fp::kShared) {
    return TailSwitchForStatus<arch::Fp::kShared>(thread, old_sp, new_sp,
                                                  nullptr);
  }
  return TailSwitchForStatus<arch::Fp::kKept>(thread, old_sp, new_sp, nullptr);
}

WEFT_ALWAYS_INLINE weft_status TailResume(FiberRecord*& running,
                                          FiberRecord& fiber, void* frame,
                                          void* value, void** received) {
  FiberBody& body = BodyOf(fiber);
  Pass(value, body.to_fiber, received, body.to_resumer);
  Enter(running, fiber);
  const ThreadState& thread = Thread();
  fiber.attachment = thread.attachment;
  return TailSwitchOf(fiber, thread, &fiber.resumer.frame, frame);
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
WEFT_NOINLINE WEFT_COLD weft_status ResumeSlowly(FiberRecord* fiber,
                                                 void* value, void** received) {
  if (!fiber) return WEFT_ERROR_NULL;
  if (fiber->progress == Progress::kDone) return WEFT_ERROR_DONE;
  if (const weft_status status = MakeResumable(*fiber)) return status;
  return TailResume(AdoptedSlot(), *fiber, fiber->frame, value, received);
}

WEFT_ALWAYS_INLINE weft_status ResumeWith(FiberRecord* fiber, void* value,
                                          void** received) {
  FiberRecord*& running = RunningSlot();
  void* frame = fiber ? PeekFrame(*fiber) : nullptr;
  if (!frame || !running) [[unlikely]] {
    return ResumeSlowly(fiber, value, received);
  }
  return TailResume(running, *fiber, frame, value, received);
}

WEFT_ALWAYS_INLINE weft_status TailSuspend(const ThreadState& thread,
                                           FiberRecord*& running, void* value,
                                           void** received) {
  FiberRecord& fiber = *running;
  // Each resume sets both of the body's pointers, so a plain suspend need not.
  if (value || received) {
    FiberBody& body = BodyOf(fiber);
    Pass(value, body.to_resumer, received, body.to_fiber);
  }
  void* frame = Exit(running, fiber);
  return TailSwitchOf(fiber, thread, &fiber.frame, frame);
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
  return TailSuspend(Thread(), RunningSlot(), value, received);
}

WEFT_ALWAYS_INLINE weft_status SuspendWith(void* value, void** received) {
  FiberRecord*& running = RunningSlot();
  const ThreadState& thread = Thread();
  if (!IfOfC(running) || thread.attachment || !CallerRunsOn(StackOf(*running)))
      [[unlikely]] {
    return SuspendSlowly(value, received);
  }
  return TailSuspend(thread, running, value, received);
}

// Gives a fiber that is done its next body.
WEFT_ALWAYS_INLINE weft_status SetFunction(FiberRecord& fiber,
                                           weft_function function,
                                           void* argument) {
  using enum arch::Fp;
  ErrorSlot error;
  const bool fits =
      fiber.fp == kShared
          ? SetBody<FiberBody, kShared>(fiber, StartingFpControl<kShared>(),
                                        *error, function, argument)
          : SetBody<FiberBody, kKept>(fiber, StartingFpControl<kKept>(), *error,
                                      function, argument);
  return fits ? WEFT_OK : StatusOf(*error);
}

WEFT_ALWAYS_INLINE weft_status End(FiberRecord& fiber) {
  if (fiber.progress != Progress::kDone) {
    if (const weft_status status = MakeResumable(fiber)) return status;
    AbandonFiber(fiber);
  }
  if (StackOf(fiber).extension) [[unlikely]] {
    ReleaseExtensions(StackOf(fiber).extension);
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
  constexpr auto kKind = internal::FiberKind::kC;
  internal::FiberRecord* made =
      stack ? NewFiberOn(*internal::FromC(stack), kKind, chosen.name, *error)
            : NewFiber(kKind, chosen, *error);
  if (!made) return internal::StatusOf(*error);
  made->user_data = options ? options->user_data : nullptr;
  if (options && options->shared_fp) made->fp = weft::arch::Fp::kShared;
  if (const weft_status status =
          internal::SetFunction(*made, function, argument)) {
    DeleteFiber(made);
    return status;
  }
  *fiber = reinterpret_cast<weft_fiber*>(made);
  return WEFT_OK;
}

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

weft_status weft_fiber_reset(weft_fiber* fiber, weft_function function,
                             void* argument) {
  if (!fiber || !function) return WEFT_ERROR_NULL;
  internal::FiberRecord& record = *internal::FiberOf(fiber);
  if (const weft_status status = internal::End(record)) return status;
  return internal::SetFunction(record, function, argument);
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

weft_status weft_fiber_hibernate_all(weft_fiber* const* fibers, size_t count) {
  if (!fibers && count != 0) return WEFT_ERROR_NULL;
  const std::span all(fibers, count);
  for (const weft_fiber* fiber : all) {
    if (weft_fiber_get_state(fiber) == WEFT_FIBER_RUNNING) {
      return WEFT_ERROR_RUNNING;
    }
  }
  return internal::StatusOf(internal::HibernateAll(all, internal::FiberOf));
}

weft_status weft_fiber_measure_stack(weft_fiber* fiber) {
  if (!fiber) return WEFT_ERROR_NULL;
  if (weft_fiber_get_state(fiber) != WEFT_FIBER_FRESH)
    return WEFT_ERROR_INVALID;
  MeasureStack(*internal::FiberOf(fiber));
  return WEFT_OK;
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

weft_range weft_fiber_stack(const weft_fiber* fiber) {
  if (!fiber) return {};
  const internal::StackRecord& stack = StackOf(*internal::FiberOf(fiber));
  return internal::ToC({stack.limit, stack.top});
}

void* weft_fiber_user_data(const weft_fiber* fiber) {
  return fiber ? internal::FiberOf(fiber)->user_data : nullptr;
}

weft_status weft_fiber_set_user_data(weft_fiber* fiber, void* data) {
  if (!fiber) return WEFT_ERROR_NULL;
  internal::FiberOf(fiber)->user_data = data;
  return WEFT_OK;
}
