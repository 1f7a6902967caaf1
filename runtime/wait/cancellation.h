// How waits answer pthread_cancel on a plain thread.
//
// A wait whose POSIX counterpart is a cancellation point is one too, and cleans
// up in destructors as the thread unwinds. Everywhere else Weft disables
// cancellation around its system calls, so that the request stays pending.

#ifndef WEFT_RUNTIME_WAIT_CANCELLATION_H_
#define WEFT_RUNTIME_WAIT_CANCELLATION_H_

#include "runtime/base/no_cancel_scope.h"  // IWYU pragma: export
#include "runtime/wait/os.h"
#include "runtime/wait/scope_exit.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

// False where cancellation would skip destructors, and on any stack but the
// thread's own, since it cannot unwind past the bottom of one.
bool CanUnwindForCancellation() noexcept;

// Records that cancellation has begun to unwind the calling thread.
void NoteCancellation() noexcept;

// std::uncaught_exceptions(), plus one for a cancellation that began in Weft.
int ExceptionsInFlight() noexcept;

// Gives the result of `wait`, in which a plain thread may be cancelled.
template <typename Wait>
WEFT_ALWAYS_INLINE auto AsCancellationPoint(const Wait& wait) {
  const bool plain_thread = CurrentWorker() == nullptr;
  const NoCancelScope defer(plain_thread && !CanUnwindForCancellation());
  ScopeExit unwinding(NoteCancellation);
  if (plain_thread) os::TestCancel();
  const auto result = wait();
  unwinding.Dismiss();
  return result;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_CANCELLATION_H_
