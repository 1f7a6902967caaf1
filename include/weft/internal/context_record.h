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
// In place of the first, if the context leaves nothing to destroy or retire. It
// needs no ContextRecord, and one comparison tells that the stack is reusable.
extern WEFT_API const StackClient kPlainContextClient;

inline ContextRecord& ContextOn(StackRecord& stack) noexcept {
  return *std::launder(reinterpret_cast<ContextRecord*>(stack.client_data));
}

WEFT_ALWAYS_INLINE bool NeedsNoDetach(StackRecord& stack) noexcept {
  return stack.client == &kPlainContextClient ? !CallerRunsOn(stack)
                                              : !stack.client;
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
  if (!IsReady(stack, body_size, body_alignment)) [[unlikely]] {
    PrepareStackSlowly(stack, body_size, body_alignment);
  }
  // A client that is still there has seen to this.
  if (!stack->client) WatchForOverflow();
  return *stack;
}

// Call before the body of a context that has ended is destroyed.
inline void ForgetBody(StackRecord& stack) noexcept {
  ContextOn(stack).destroy = nullptr;
  if (!ContextOn(stack).annotation) stack.client = &kPlainContextClient;
}

WEFT_API WEFT_COLD void* PrimeContextSlowly(StackRecord& stack,
                                            arch::Entry entry, void* body,
                                            void (*destroy)(void*) noexcept,
                                            arch::Fp fp) noexcept;

// Primes what is left of the prepared `stack` below `body`, and gives the
// frame. The argument of `entry` is the StackRecord.
template <arch::Fp kFp = arch::Fp::kKept>
WEFT_ALWAYS_INLINE void* PrimeContext(
    StackRecord& stack, arch::Entry entry, void* body,
    void (*destroy)(void*) noexcept) noexcept {
  if (NeedsSlowPrime(Thread())) [[unlikely]] {
    return PrimeContextSlowly(stack, entry, body, destroy, kFp);
  }
  if (destroy) ::new (stack.client_data) ContextRecord{body, destroy, nullptr};
  stack.client = destroy ? &kContextClient : &kPlainContextClient;
  return arch::Prime(Below(stack, body), entry, &stack,
                     StartingFpControl<kFp>(), nullptr);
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
