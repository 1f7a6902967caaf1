// What a Context stores in the record of its stack. The handle is only a stack
// pointer, so the Stack is what cleans up after a context that never ends.

#ifndef WEFT_INTERNAL_CONTEXT_RECORD_H_
#define WEFT_INTERNAL_CONTEXT_RECORD_H_

#include <cstddef>
#include <new>

#include "weft/arch/arch.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

struct ContextRecord {
  void* body;
  void (*destroy)(void* body) noexcept;  // Null if there is nothing to do.
  Annotation* annotation;
};

// The clients of a stack that has a Context, and of one inside CallOnStack. The
// second is detached only if the call was suspended and then abandoned.
extern WEFT_API const StackClient kContextClient;
extern WEFT_API const StackClient kCallClient;

inline ContextRecord& ContextOn(StackRecord& stack) noexcept {
  return *std::launder(reinterpret_cast<ContextRecord*>(stack.client_data));
}

inline StackRecord& StackOf(ContextRecord& context) noexcept {
  static_assert(offsetof(StackRecord, client_data) == 0);
  return *reinterpret_cast<StackRecord*>(&context);
}

WEFT_ALWAYS_INLINE bool NeedsNoDetach(StackRecord& stack) noexcept {
  return !stack.client ||
         (stack.client == &kContextClient && !ContextOn(stack).destroy &&
          !ContextOn(stack).annotation && !CallerRunsOn(stack));
}

// Whether a new client with a body of this size can use the stack with no
// clean-up first.
WEFT_ALWAYS_INLINE bool IsReady(StackRecord* stack, std::size_t body_size,
                                std::size_t body_alignment) noexcept {
  return stack && NeedsNoDetach(*stack) &&
         FitsOnStack(*stack, body_size, body_alignment);
}

// What keeps a stack from taking a new client with a body of this size.
enum class StackProblem { kNone, kNoStack, kInUse, kTooSmall };
StackProblem FindStackProblem(const StackRecord* stack, std::size_t body_size,
                              std::size_t body_alignment) noexcept;

// Stops the process if the stack is in use.
void DetachForReuse(StackRecord& stack) noexcept;

WEFT_API WEFT_COLD void PrepareStackSlowly(StackRecord* stack,
                                           std::size_t body_size,
                                           std::size_t body_alignment) noexcept;

// Readies the stack for a new client. Stops the process if there is a
// StackProblem.
WEFT_ALWAYS_INLINE StackRecord& PrepareStack(
    StackRecord* stack, std::size_t body_size,
    std::size_t body_alignment) noexcept {
  WatchForOverflow();
  if (!IsReady(stack, body_size, body_alignment)) {
    PrepareStackSlowly(stack, body_size, body_alignment);
  }
  return *stack;
}

// Primes `below`, a part of the prepared `stack`, and gives the frame. The
// argument of `entry` is the ContextRecord.
template <arch::Fp kFp = arch::Fp::kKept>
WEFT_ALWAYS_INLINE void* PrimeContext(
    StackRecord& stack, const arch::StackExtent& below, arch::Entry entry,
    void* body, void (*destroy)(void*) noexcept) noexcept {
  const Primed primed = Prime(Thread(), below, entry, stack.client_data,
                              StartingFpControl<kFp>(), nullptr, stack.top);
  ::new (stack.client_data) ContextRecord{body, destroy, primed.annotation};
  stack.client = &kContextClient;
  return primed.frame;
}

template <typename Function>
WEFT_ALWAYS_INLINE void CallOnStackRecord(StackRecord* stack,
                                          Function function) noexcept {
  PrepareStack(stack, 0, 1).client = &kCallClient;
  auto* context = ::new (stack->client_data) ContextRecord{};
  CallOnExtent(
      stack->extent(),
      [](void* argument) { (*static_cast<Function*>(argument))(); }, &function,
      context->annotation);
  stack->client = nullptr;
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_CONTEXT_RECORD_H_
