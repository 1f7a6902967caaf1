// The C interface to stacks and contexts.

#include <cstddef>
#include <new>
#include <system_error>

#include "runtime/c/status.h"
#include "runtime/context/library_switch.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/outcome.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/switch.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::internal {
namespace {

struct ContextBody {
  weft_context_function function;
  void* argument;
};

void StartContext(void* data, void* from, void* context) noexcept {
  const auto& body =
      *static_cast<ContextBody*>(static_cast<ContextRecord*>(context)->body);
  void* next = body.function({data, from}, body.argument);
  if (!next) Die("a context's function returned a null context");
  LeaveEntry<arch::Fp::kKept>(
      Thread(), StackOf(*static_cast<ContextRecord*>(context)), next, nullptr);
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
  return stack ? internal::FromC(const_cast<weft_stack*>(stack))->limit
               : nullptr;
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

weft_status weft_context_create(weft_stack* stack,
                                weft_context_function function, void* argument,
                                weft_context* context) {
  using Body = internal::ContextBody;
  if (!function || !context) return WEFT_ERROR_NULL;
  if (const weft_status status =
          internal::CheckReusable(stack, sizeof(Body), alignof(Body))) {
    return status;
  }
  internal::StackRecord& record =
      PrepareStack(internal::FromC(stack), sizeof(Body), alignof(Body));
  const auto below = internal::BelowObject(record, sizeof(Body), alignof(Body));
  *context = internal::PrimeContext(record, below, internal::StartContext,
                                    ::new (below.top) Body{function, argument},
                                    nullptr);
  return WEFT_OK;
}

weft_transfer weft_context_switch(weft_context to, void* data) {
  if (!to) [[unlikely]] {
    internal::Die("weft_context_switch was given a null context");
  }
  internal::ThreadState& thread = internal::Thread();
  return internal::TailSwitch(thread, &thread.discarded_frame, to, data);
}
