// The C interface to fibers, but for switching them.

#include "runtime/c/fiber.h"

#include <atomic>
#include <span>
#include <system_error>

#include "runtime/c/status.h"
#include "runtime/fiber/fiber_hibernation.h"
#include "runtime/stack/stack_index.h"
#include "weft/arch/arch.h"
#include "weft/fiber.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/stack_cache.h"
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

// Gives a fiber that is done its next body.
WEFT_ALWAYS_INLINE weft_status SetFunction(FiberRecord& fiber,
                                           weft_function function,
                                           void* argument) {
  using enum arch::Fp;
  ErrorSlot error;
  const bool fits =
      fiber.fp == kShared
          ? SetBody<CFiberBody, kShared>(fiber, StartingFpControl<kShared>(),
                                         *error, function, argument)
          : SetBody<CFiberBody, kKept>(fiber, StartingFpControl<kKept>(),
                                       *error, function, argument);
  return fits ? WEFT_OK : StatusOf(*error);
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

weft_status MakeResumable(FiberRecord& fiber) {
  std::error_code error;
  if (void* frame = Wake(fiber, error)) fiber.frame = frame;
  if (error) return StatusOf(error);
  if (PeekFrame(fiber)) return WEFT_OK;
  RequireCallerOnRunningFiber();
  return WEFT_ERROR_RUNNING;
}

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
        stack, sizeof(internal::CFiberBody), alignof(internal::CFiberBody));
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
  if (internal::measuring.load(std::memory_order_relaxed)) [[unlikely]] {
    MeasureStack(*made);
  }
  *fiber = reinterpret_cast<weft_fiber*>(made);
  return WEFT_OK;
}

weft_status weft_fiber_reset(weft_fiber* fiber, weft_function function,
                             void* argument) {
  if (!fiber || !function) return WEFT_ERROR_NULL;
  internal::FiberRecord& record = *internal::FiberOf(fiber);
  if (const weft_status status = internal::End(record)) return status;
  // A call of weft_ensure_stack may have been dropped with the frames.
  if (auto*& extension = StackOf(record).extension)
    ReleaseExtensions(extension);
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
