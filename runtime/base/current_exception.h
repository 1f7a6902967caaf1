#ifndef WEFT_RUNTIME_BASE_CURRENT_EXCEPTION_H_
#define WEFT_RUNTIME_BASE_CURRENT_EXCEPTION_H_

#include <exception>

#include "runtime/base/sanitizers.h"

namespace weft::internal {

// The system's C++ library writes the result unseen by MemorySanitizer.
inline std::exception_ptr CurrentException() noexcept {
  std::exception_ptr exception = std::current_exception();
  if (msan::Unpoison) msan::Unpoison(&exception, sizeof exception);
  return exception;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_CURRENT_EXCEPTION_H_
