// The C interface to schedulers and tasks.

#include "runtime/c/scheduler.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <system_error>

#include "runtime/c/limit.h"
#include "runtime/c/status.h"
#include "weft/blocking.h"
#include "weft/c_scheduler.h"
#include "weft/scheduler.h"
#include "weft/stack.h"
#include "weft/task.h"
#include "weft/wait_limit.h"
#include "weft/weft.h"

struct weft_task {
  weft::Task<void*> handle;
};

namespace weft::internal {
namespace {

SchedulerOptions OptionsFromC(const weft_scheduler_options& given) {
  SchedulerOptions options;
  options.threads = given.threads;
  if (given.stack_size) options.stack_size = given.stack_size;
  if (given.blocking_threads) options.blocking_threads = given.blocking_threads;
  options.migratable = given.migratable != 0;
  if (given.stuck_limit_ms != 0) {
    options.stuck_limit =
        std::chrono::milliseconds(std::max(given.stuck_limit_ms, 0));
  }
  return options;
}

TaskOptions OptionsFromC(const weft_task_options& given) {
  TaskOptions options;
  options.stack_size = given.stack_size;
  if (given.name) options.name = given.name;
  options.migratable = given.migratable != 0;
  if (given.has_worker) options.worker = given.worker;
  if (given.priority < 0) options.priority = Priority::kLow;
  if (given.priority > 0) options.priority = Priority::kHigh;
  return options;
}

weft_status Check(const weft_task_options& options, const Scheduler& pool) {
  if (options.stack_size > Stack::kMaximumSize) return WEFT_ERROR_TOO_LARGE;
  return options.has_worker && options.worker >= pool.threads()
             ? WEFT_ERROR_INVALID
             : WEFT_OK;
}

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;

int64_t weft_now() {
  const std::chrono::nanoseconds now =
      weft::WaitLimit::Clock::now().time_since_epoch();
  return now.count() > 0 ? now.count() : 1;
}

int64_t weft_after(int64_t nanoseconds) {
  const int64_t now = weft_now();
  if (nanoseconds <= 0) return now;
  return nanoseconds > INT64_MAX - now ? INT64_MAX : now + nanoseconds;
}

weft_status weft_scheduler_create(const weft_scheduler_options* options,
                                  weft_scheduler** scheduler) {
  if (!scheduler) return WEFT_ERROR_NULL;
  const weft::SchedulerOptions chosen =
      internal::OptionsFromC(options ? *options : weft_scheduler_options{});
  if (chosen.threads > weft::SchedulerOptions::kMostThreads)
    return WEFT_ERROR_INVALID;
  return internal::UnlessOutOfMemory([&] {
    auto made = std::make_unique<weft_scheduler>();
    std::error_code error;
    made->pool = weft::Scheduler::TryCreate(chosen, error).release();
    if (made->pool) *scheduler = made.release();
    return internal::StatusOf(error);
  });
}

weft_status weft_scheduler_destroy(weft_scheduler* scheduler) {
  // It would wait for ever for one that repeats.
  if (scheduler && scheduler->timers != 0) return WEFT_ERROR_BUSY;
  delete scheduler;
  return WEFT_OK;
}

size_t weft_scheduler_threads(const weft_scheduler* scheduler) {
  return scheduler ? scheduler->pool->threads() : 0;
}

weft_status weft_task_spawn(weft_scheduler* scheduler,
                            weft_task_function function, void* argument,
                            const weft_task_options* options,
                            weft_task** task) {
  if (!scheduler || !function) return WEFT_ERROR_NULL;
  weft::Scheduler& pool = *scheduler->pool;
  if (const weft_status status =
          options ? internal::Check(*options, pool) : WEFT_OK)
    return status;
  return internal::UnlessOutOfMemory([&] {
    const auto body = [function, argument] { return function(argument); };
    const auto spawn = [&] {
      return options ? pool.Spawn(body, internal::OptionsFromC(*options))
                     : pool.Spawn(body);
    };
    if (task) {
      // The handle is allocated first, so a failure leaves no task running.
      *task = new weft_task{spawn()};
    } else {
      spawn().Detach();
    }
    return WEFT_OK;
  });
}

weft_status weft_task_join(weft_task* task, const weft_limit* limit,
                           void** result) {
  if (!task) return WEFT_ERROR_NULL;
  if (limit) {
    const weft::WaitStatus waited = task->handle.Wait(internal::FromC(*limit));
    if (waited != weft::WaitStatus::kOk) return internal::StatusOf(waited);
  }
  void* unwanted = nullptr;
  const weft_status status =
      internal::Join(task->handle, result ? *result : unwanted);
  weft_task_detach(task);
  return status;
}

void weft_task_detach(weft_task* task) {
  if (task) task->handle.Detach();
  delete task;
}

int weft_task_done(const weft_task* task) {
  return !task || task->handle.done();
}

void weft_reschedule() { weft::this_fiber::Reschedule(); }

weft_status weft_sleep_for(int64_t nanoseconds, weft_stop* stop) {
  return weft_sleep_until(weft_after(nanoseconds), stop);
}

weft_status weft_sleep_until(int64_t deadline, weft_stop* stop) {
  return weft::this_fiber::SleepUntil(internal::TimeOf(deadline),
                                      internal::TokenOf(stop))
             ? WEFT_OK
             : WEFT_ERROR_CANCELLED;
}

int weft_worker_index() {
  const std::optional<std::size_t> index = weft::this_fiber::WorkerIndex();
  return index ? static_cast<int>(*index) : -1;
}

weft_status weft_run_blocking(weft_function function, void* argument) {
  if (!function) return WEFT_ERROR_NULL;
  return internal::CallDroppingException(
      [&] { weft::RunBlocking([&] { function(argument); }); });
}
