// How the wait of a coroutine, or of another callback, ends.

#include <cerrno>
#include <cstddef>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/arch/arch.h"
#include "weft/arch/attributes.h"
#include "weft/internal/raise.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/stack_bounds.h"

namespace weft::internal {
namespace {

constexpr std::size_t kStackForCallback = 64 << 10;

void Call(void* erased) {
  Waiter& waiter = *static_cast<Waiter*>(erased);
  waiter.callback(waiter);
}

// A call of its own, since the task may have changed threads in the callback.
WEFT_OPAQUE void RestoreErrno(int value) { errno = value; }

}  // namespace

void CallWithRoom(void (*function)(void*), void* argument) noexcept {
  ErrorSlot error;
  if (IsKnownToHaveRoom(kStackForCallback) ||
      HasRoom(kStackForCallback, arch::StackPointer()) ||
      !CallWithStack(kStackForCallback, function, argument, *error)) {
    function(argument);
  }
}

// One callback may end the wait of the next, to any depth, so this moves on to
// another stack when the caller's runs low. Queueing the next one until this
// one returns would save the memory, but deadlock if this one waited for it.
void RunCallback(Waiter& waiter) noexcept {
  const int saved_errno = errno;
  {
    const NoCancelScope no_cancel(!CurrentWorker());
    CallWithRoom(Call, &waiter);
  }
  RestoreErrno(saved_errno);
}

}  // namespace weft::internal
