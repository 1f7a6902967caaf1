// The part of a thread's stack that lies below a suspended Run.

#ifndef WEFT_RUNTIME_GUEST_THREAD_STACK_H_
#define WEFT_RUNTIME_GUEST_THREAD_STACK_H_

#include <cstddef>

#include "weft/arch/arch.h"

namespace weft::guest::internal {

// From `top` down to the end of the calling thread's stack that holds it.
arch::StackExtent ThreadStackBelow(std::byte* top);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_THREAD_STACK_H_
