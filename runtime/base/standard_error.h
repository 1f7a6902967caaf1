#ifndef WEFT_RUNTIME_BASE_STANDARD_ERROR_H_
#define WEFT_RUNTIME_BASE_STANDARD_ERROR_H_

#include <string_view>

namespace weft::internal::os {

// One unbuffered write, which is safe in a signal handler.
void WriteToStandardError(std::string_view text) noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_BASE_STANDARD_ERROR_H_
