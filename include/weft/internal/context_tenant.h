// What a Context leaves with its stack. A handle is only a frame, so the stack
// is what cleans up after a context that never ends.

#ifndef WEFT_INTERNAL_CONTEXT_TENANT_H_
#define WEFT_INTERNAL_CONTEXT_TENANT_H_

#include <cstddef>
#include <functional>
#include <new>

#include "weft/arch/arch.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

struct ContextLodger {
  void* body;
  void (*destroy)(void* body) noexcept;  // Null if there is nothing to do.
  Annotation* annotation;
};

// A context's, and a call's, which is evicted only if the call was suspended
// and then abandoned.
extern WEFT_API const Tenant kContextTenant;
extern WEFT_API const Tenant kCallTenant;

inline ContextLodger& LodgerOn(StackRecord& stack) noexcept {
  return *std::launder(reinterpret_cast<ContextLodger*>(stack.annex));
}

inline bool CallerRunsOn(const StackRecord& stack) noexcept {
  const auto* here = static_cast<std::byte*>(__builtin_frame_address(0));
  // Strictly above: on RISC-V that address may be a local array of the caller.
  return std::less()(stack.limit, here) && std::less()(here, stack.top);
}

WEFT_ALWAYS_INLINE bool NeedsNoEviction(StackRecord& stack) noexcept {
  return !stack.tenant ||
         (stack.tenant == &kContextTenant && !LodgerOn(stack).destroy &&
          !LodgerOn(stack).annotation && !CallerRunsOn(stack));
}

// Whether a new tenant with a body of this size can move in as the stack is.
WEFT_ALWAYS_INLINE bool IsReady(StackRecord* stack, std::size_t body_size,
                                std::size_t body_alignment) noexcept {
  return stack && NeedsNoEviction(*stack) &&
         FitsOnStack(*stack, body_size, body_alignment);
}

// What keeps a stack from taking a new tenant with a body of this size.
enum class Obstacle { kNone, kNoStack, kInUse, kTooSmall };
Obstacle FindObstacle(const StackRecord* stack, std::size_t body_size,
                      std::size_t body_alignment) noexcept;

// Stops the process if the stack is in use.
void EvictForReuse(StackRecord& stack) noexcept;

WEFT_API void VacateSlowly(StackRecord* stack, std::size_t body_size,
                           std::size_t body_alignment) noexcept;

// Readies the stack for a new tenant. Stops the process if there is an
// Obstacle.
WEFT_ALWAYS_INLINE StackRecord& VacateStack(
    StackRecord* stack, std::size_t body_size,
    std::size_t body_alignment) noexcept {
  WatchForOverflow();
  if (!IsReady(stack, body_size, body_alignment)) {
    VacateSlowly(stack, body_size, body_alignment);
  }
  return *stack;
}

// Primes `below`, a part of the vacant `stack`, and gives the frame. The
// argument of `entry` is the ContextLodger.
WEFT_ALWAYS_INLINE void* LodgeContext(
    StackRecord& stack, const arch::StackExtent& below, arch::Entry entry,
    void* body, void (*destroy)(void*) noexcept) noexcept {
  auto* lodger = ::new (stack.annex) ContextLodger{body, destroy, nullptr};
  const Primed primed = Prime(Thread(), below, entry, lodger,
                              arch::CallersFpControl(), nullptr, stack.top);
  lodger->annotation = primed.annotation;
  stack.tenant = &kContextTenant;
  return primed.frame;
}

template <typename Function>
WEFT_ALWAYS_INLINE void CallOnVacantStack(StackRecord* stack,
                                          Function function) noexcept {
  VacateStack(stack, 0, 1).tenant = &kCallTenant;
  auto* lodger = ::new (stack->annex) ContextLodger{};
  CallOnExtent(
      stack->extent(),
      [](void* argument) { (*static_cast<Function*>(argument))(); }, &function,
      lodger->annotation);
  stack->tenant = nullptr;
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_CONTEXT_TENANT_H_
