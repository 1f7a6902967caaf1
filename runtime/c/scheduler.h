// What the C interface to tasks shares with that to timers. Both use only the
// scheduler's public C++ interface.

#ifndef WEFT_RUNTIME_C_SCHEDULER_H_
#define WEFT_RUNTIME_C_SCHEDULER_H_

#include <atomic>
#include <cstddef>
#include <system_error>

#include "runtime/c/status.h"
#include "weft/c_scheduler.h"
#include "weft/scheduler.h"
#include "weft/weft.h"

struct weft_scheduler {
  // Not a unique_ptr: tasks may spawn while its destructor waits for them.
  ~weft_scheduler() { delete pool; }

  weft::Scheduler* pool = nullptr;
  std::atomic<std::size_t> timers = 0;
};

namespace weft::internal {

// Waits for a task. Stores its result, or gives the reason why it has none.
template <typename T>
WEFT_ALWAYS_INLINE weft_status Join(Task<T>& task, T& result) {
#ifdef __cpp_exceptions
  weft_status status = WEFT_OK;
  const weft_status thrown = CallDroppingException([&] {
    try {
      result = task.Join();
    } catch (const std::system_error& failure) {
      // As when the task could get no stack.
      if (failure.code() != std::errc::not_enough_memory) throw;
      status = StatusOf(failure.code());
    }
  });
  return thrown != WEFT_OK ? thrown : status;
#else
  task.Wait();
  if (const std::error_code error = task.start_error()) return StatusOf(error);
  result = task.Join();
  return WEFT_OK;
#endif
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_SCHEDULER_H_
