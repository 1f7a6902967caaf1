// One line of a backtrace.

#ifndef WEFT_RUNTIME_BASE_CALL_LINE_H_
#define WEFT_RUNTIME_BASE_CALL_LINE_H_

#include <cstddef>

#include "runtime/base/message.h"

namespace weft::internal {

// The depth, `pc` and the name of the function around `inside`. Safe in a
// signal handler.
Message CallLine(std::size_t depth, const void* pc,
                 const void* inside) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_CALL_LINE_H_
