// The part of a thread's stack that lies below a suspended Run.

#ifndef WEFT_RUNTIME_GUEST_THREAD_STACK_H_
#define WEFT_RUNTIME_GUEST_THREAD_STACK_H_

#include <cstddef>

#include "weft/arch/arch.h"
#include "weft/internal/switch.h"

namespace weft::guest::internal {

// The highest address that is free below a suspended frame.
inline std::byte* FreeBelow(void* frame) {
  return static_cast<std::byte*>(frame) - weft::internal::kLiveBytesBelowFrame;
}

// The rest of the calling thread's stack, on which `frame` is suspended.
arch::StackExtent ThreadStackBelow(void* frame);

// Call before resuming `frame` if anything has run below it, for a system that
// records how far a stack has grown.
void NoteGrowthBelow(void* frame);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_THREAD_STACK_H_
