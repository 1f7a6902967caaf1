// From C++ errors to the codes of the C interface.

#ifndef WEFT_RUNTIME_C_STATUS_H_
#define WEFT_RUNTIME_C_STATUS_H_

#include <system_error>

#include "weft/internal/stack_record.h"
#include "weft/weft.h"

namespace weft::internal {

weft_status StatusOf(std::error_code error);

inline StackRecord* FromC(weft_stack* stack) {
  return reinterpret_cast<StackRecord*>(stack);
}

// Whether `stack` may be given a new tenant, or none.
weft_status CheckVacatable(weft_stack* stack);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_STATUS_H_
