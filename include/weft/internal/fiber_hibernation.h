// Parking a suspended fiber on the heap, with the fibers nested in it.

#ifndef WEFT_INTERNAL_FIBER_HIBERNATION_H_
#define WEFT_INTERNAL_FIBER_HIBERNATION_H_

#include <system_error>

#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

// Does nothing to a fiber that is done or hibernated. Stops the process if it
// is running.
WEFT_API std::error_code Hibernate(FiberRecord& fiber) noexcept;

// Gives the frame of a hibernated fiber, with its stacks back in place, or null
// for any other fiber. A failure sets `error` and leaves the fiber hibernated.
void* Wake(FiberRecord& fiber, std::error_code& error) noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FIBER_HIBERNATION_H_
