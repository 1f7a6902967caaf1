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

// Stores the result of a task that is done, or gives the reason why it has
// none.
template <typename T>
weft_status TakeResult(Task<T>& task, T& result) {
  const auto join = [&] { result = task.Join(); };
  if (const std::error_code error = task.start_error()) [[unlikely]] {
#ifdef __cpp_exceptions
    CallDroppingException(join);  // Or it would be reported as never joined.
#endif
    return StatusOf(error);
  }
  return CallDroppingException(join);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_SCHEDULER_H_
