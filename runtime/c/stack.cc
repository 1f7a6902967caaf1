// The C interface to stacks.

#include "weft/stack.h"

#include <cstddef>
#include <system_error>

#include "runtime/c/status.h"
#include "weft/arch/arch.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/outcome.h"
#include "weft/stack_bounds.h"
#include "weft/weft.h"

namespace weft::internal {
namespace {

// Apart, so that a recursive caller's frame has none of this.
WEFT_NOINLINE weft_status CallOnExtension(std::size_t size,
                                          weft_function function,
                                          void* argument) {
  Outcome<void> outcome;
  auto call = [&] { outcome.Capture([&] { function(argument); }); };
  ErrorSlot error;
  if (!CallWithStack(
          size, [](void* erased) { (*static_cast<decltype(call)*>(erased))(); },
          &call, *error)) {
    return StatusOf(*error);
  }
  return CallDroppingException([&] { outcome.Take(); });
}

weft_status Deliver(StackRecord* record, const std::error_code& error,
                    weft_stack** stack) {
  if (!record) return StatusOf(error);
  *stack = reinterpret_cast<weft_stack*>(record);
  return WEFT_OK;
}

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;

weft_status weft_stack_create(size_t size, weft_stack** stack) {
  if (!stack) return WEFT_ERROR_NULL;
  internal::ErrorSlot error;
  internal::StackRecord* record = internal::AcquireStack(size, *error);
  return internal::Deliver(record, *error, stack);
}

weft_status weft_stack_borrow(void* memory, size_t size, weft_stack** stack) {
  if (!memory || !stack) return WEFT_ERROR_NULL;
  internal::ErrorSlot error;
  internal::StackRecord* record =
      internal::BorrowStack({static_cast<std::byte*>(memory), size}, *error);
  return internal::Deliver(record, *error, stack);
}

weft_status weft_stack_destroy(weft_stack* stack) {
  if (!stack) return WEFT_OK;
  internal::StackRecord& record = *internal::FromC(stack);
  if (record.client) {
    // Not a call's stack as such: the call may have been abandoned.
    if (record.client == &internal::kFiberClient || CallerRunsOn(record)) {
      return WEFT_ERROR_STACK_IN_USE;
    }
    DetachClient(record);
  }
  ReleaseStack(&record);
  return WEFT_OK;
}

void* weft_stack_memory(const weft_stack* stack) {
  const auto* record = internal::FromC(const_cast<weft_stack*>(stack));
  return record ? MemoryOf(*record).data() : nullptr;
}

size_t weft_stack_size(const weft_stack* stack) {
  const auto* record = internal::FromC(const_cast<weft_stack*>(stack));
  return record ? record->top - record->limit : 0;
}

void weft_trim_stack_pool() { weft::TrimStackPool(); }

void weft_disable_overflow_reports() { weft::DisableOverflowReports(); }

weft_status weft_call_on_stack(weft_stack* stack, weft_function function,
                               void* argument) {
  if (!function) return WEFT_ERROR_NULL;
  if (const weft_status status = internal::CheckReusable(stack, 0, 1)) {
    return status;
  }
  internal::Outcome<void> outcome;
  internal::CallOnStackRecord(internal::FromC(stack), [&] {
    outcome.Capture([&] { function(argument); });
  });
  return outcome.exception() ? WEFT_ERROR_EXCEPTION : WEFT_OK;
}

weft_range weft_stack_bounds() {
  return internal::ToC(weft::this_fiber::StackBounds());
}

size_t weft_stack_remaining() { return weft::this_fiber::StackRemaining(); }

weft_status weft_ensure_stack(size_t size, weft_function function,
                              void* argument) {
  if (!function) return WEFT_ERROR_NULL;
  if (internal::IsKnownToHaveRoom(size) ||
      internal::HasRoom(size, weft::arch::StackPointer())) [[likely]] {
    return internal::CallDroppingException([&] { function(argument); });
  }
  return internal::CallOnExtension(size, function, argument);
}
