// What a Context leaves with its stack. A handle is only a frame, so the stack
// is what cleans up after a context that never ends.

#ifndef WEFT_INTERNAL_CONTEXT_TENANT_H_
#define WEFT_INTERNAL_CONTEXT_TENANT_H_

#include <cstddef>

#include "weft/arch/arch.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

struct ContextLodger {
  void* body;  // Null once destroyed.
  void (*destroy)(void* body) noexcept;
  Annotation* annotation;
};

// Evicts the stack's tenant. Stops the process if there is no stack, if the
// caller runs on it, or if a body of this size does not fit.
WEFT_API StackRecord& VacateStack(StackRecord* stack, std::size_t body_size,
                                  std::size_t body_alignment) noexcept;

// Primes `below`, a part of the vacant `stack`, and gives the frame. The
// argument of `entry` is the ContextLodger.
WEFT_API void* LodgeContext(StackRecord& stack, const arch::StackExtent& below,
                            arch::Entry entry, void* body,
                            void (*destroy)(void*) noexcept) noexcept;

WEFT_API void CallOnVacantStack(StackRecord* stack, void (*function)(void*),
                                void* argument) noexcept;

template <typename Function>
void CallOnVacantStack(StackRecord* stack, Function function) noexcept {
  CallOnVacantStack(
      stack, [](void* argument) { (*static_cast<Function*>(argument))(); },
      &function);
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_CONTEXT_TENANT_H_
