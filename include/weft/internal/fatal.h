// Reports of misuse, which stop the process in optimized builds too.

#ifndef WEFT_INTERNAL_FATAL_H_
#define WEFT_INTERNAL_FATAL_H_

#include <string_view>

#include "weft/arch/attributes.h"

namespace weft::internal {

[[noreturn]] WEFT_API WEFT_COLD void Die(std::string_view text) noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FATAL_H_
