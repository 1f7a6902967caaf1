// The C interface to timers. Each is a task that sleeps between its calls.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>

#include "runtime/c/limit.h"
#include "runtime/c/scheduler.h"
#include "runtime/c/status.h"
#include "weft/c_scheduler.h"
#include "weft/internal/fiber_record.h"
#include "weft/scheduler.h"
#include "weft/sync.h"
#include "weft/weft.h"

struct weft_timer {
  weft_scheduler* scheduler = nullptr;
  std::int64_t deadline = 0;
  std::int64_t period = 0;
  weft_function function = nullptr;
  void* argument = nullptr;

  // Held until the creator has stored `task` and the handle, since the function
  // may use both.
  weft::Mutex creating;
  weft::Task<weft_status> task;
  // The task's fiber, during a call of the function.
  std::atomic<const weft::internal::FiberRecord*> calling = nullptr;
  bool was_destroyed_by_its_function = false;
};

namespace weft::internal {
namespace {

// The first time after now that is a whole number of periods after the last.
std::int64_t NextDeadline(const weft_timer& timer) {
  const std::int64_t now = weft_now();
  const std::int64_t late = now > timer.deadline ? now - timer.deadline : 0;
  const std::int64_t wait = timer.period - late % timer.period;
  return wait > INT64_MAX - now ? INT64_MAX : now + wait;
}

weft_status Run(weft_timer* timer, const std::stop_token& stop) {
  timer->creating.lock();
  timer->creating.unlock();
  while (this_fiber::SleepUntil(TimeOf(timer->deadline), stop) &&
         !stop.stop_requested()) {
    timer->calling = RunningSlot();
    const weft_status status =
        CallDroppingException([&] { timer->function(timer->argument); });
    timer->calling = nullptr;
    if (timer->was_destroyed_by_its_function) {
      delete timer;
      break;
    }
    if (status != WEFT_OK || timer->period == 0) return status;
    timer->deadline = NextDeadline(*timer);
  }
  return WEFT_OK;
}

bool IsCallerInside(const weft_timer& timer) {
  for (const FiberRecord* fiber = RunningSlot();
       fiber && fiber->kind != FiberKind::kThread; fiber = fiber->parent) {
    if (fiber == timer.calling) return true;
  }
  return false;
}

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;

weft_status weft_timer_create(weft_scheduler* scheduler, int64_t deadline,
                              int64_t period, weft_function function,
                              void* argument, weft_timer** timer) {
  if (!scheduler || !function || !timer) return WEFT_ERROR_NULL;
  if (deadline < 0 || period < 0) return WEFT_ERROR_INVALID;
  return internal::UnlessOutOfMemory([&] {
    auto made = std::make_unique<weft_timer>();
    made->scheduler = scheduler;
    made->deadline = deadline;
    made->period = period;
    made->function = function;
    made->argument = argument;
    const std::lock_guard lock(made->creating);
    made->task = scheduler->pool->Spawn(
        [self = made.get()](const std::stop_token& stop) {
          return internal::Run(self, stop);
        },
        {.name = "timer"});
    ++scheduler->timers;
    *timer = made.release();
    return WEFT_OK;
  });
}

weft_status weft_timer_destroy(weft_timer* timer) {
  if (!timer) return WEFT_OK;
  --timer->scheduler->timers;
  if (internal::IsCallerInside(*timer)) {
    timer->was_destroyed_by_its_function = true;
    return WEFT_OK;
  }
  timer->task.RequestStop();
  weft_status result = WEFT_OK;
  const weft_status status = internal::Join(timer->task, result);
  delete timer;
  return status != WEFT_OK ? status : result;
}
