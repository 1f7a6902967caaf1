// How a constructor reports that a resource ran out.

#ifndef WEFT_INTERNAL_RAISE_H_
#define WEFT_INTERNAL_RAISE_H_

#include <system_error>

#include "weft/arch/attributes.h"

namespace weft::internal {

// Throws std::system_error. In a library built without exceptions, stops the
// process with the same message.
[[noreturn]] WEFT_API __attribute__((cold)) void Raise(std::error_code error,
                                                       const char* what);

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_RAISE_H_
