#include "runtime/wait/cancellation.h"

#include <cstddef>
#include <exception>
#include <functional>
#include <span>

#include "runtime/base/system_stack.h"
#include "runtime/wait/os.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {
namespace {

// The C++ library does not count cancellation among the uncaught exceptions.
constinit thread_local bool cancelled = false;

}  // namespace

bool CanUnwindForCancellation() noexcept {
  const FiberRecord* running = RunningSlot();
  if (!os::CancellationRunsDestructors() || Thread().attachment ||
      (running && running->kind != FiberKind::kThread)) {
    return false;
  }
  // A Context or CallOnStack shows only in the stack pointer.
  const std::span<std::byte> stack = SystemStack();
  const auto* here = static_cast<std::byte*>(WEFT_FRAME_ADDRESS());
  return std::less()(stack.data(), here) &&
         std::less()(here, stack.data() + stack.size());
}

void NoteCancellation() noexcept { cancelled = true; }

// Opaque, so that a task that has changed threads reads the new thread's count.
WEFT_OPAQUE int ExceptionsInFlight() noexcept {
  return std::uncaught_exceptions() + (cancelled ? 1 : 0);
}

}  // namespace weft::internal
