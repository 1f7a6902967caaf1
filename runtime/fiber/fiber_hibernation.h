#ifndef WEFT_RUNTIME_FIBER_FIBER_HIBERNATION_H_
#define WEFT_RUNTIME_FIBER_FIBER_HIBERNATION_H_

#include <system_error>

#include "weft/internal/fiber_record.h"

namespace weft::internal {

// Gives the frame of a hibernated fiber, with its stacks back in place, or null
// for any other fiber. A failure sets `error` and leaves the fiber hibernated.
void* Wake(FiberRecord& fiber, std::error_code& error) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_FIBER_FIBER_HIBERNATION_H_
