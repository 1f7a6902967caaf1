// From C++ errors to the codes of the C interface.

#ifndef WEFT_RUNTIME_C_STATUS_H_
#define WEFT_RUNTIME_C_STATUS_H_

#include <cstddef>
#include <system_error>

#include "weft/internal/context_record.h"
#include "weft/internal/stack_record.h"
#include "weft/weft.h"

namespace weft::internal {

weft_status StatusOf(std::error_code error);
weft_status StatusOf(StackProblem problem);

inline StackRecord* FromC(weft_stack* stack) {
  return reinterpret_cast<StackRecord*>(stack);
}

// Whether `stack` may be given a new client, with a body of this size.
WEFT_ALWAYS_INLINE weft_status CheckReusable(weft_stack* stack,
                                             std::size_t body_size,
                                             std::size_t body_alignment) {
  if (IsReady(FromC(stack), body_size, body_alignment)) return WEFT_OK;
  return StatusOf(FindStackProblem(FromC(stack), body_size, body_alignment));
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_STATUS_H_
