// The free part of a stack that is not a fiber's context, below a frame that is
// suspended on it. Context-less fibers run there, below Run.

#ifndef WEFT_RUNTIME_GUEST_THREAD_STACK_H_
#define WEFT_RUNTIME_GUEST_THREAD_STACK_H_

#include <cstddef>
#include <span>

#include "weft/arch/arch.h"
#include "weft/internal/switch.h"

namespace weft::guest::internal {

// The highest address that is free below a suspended frame.
inline std::byte* FreeBelow(void* frame) {
  return static_cast<std::byte*>(frame) - weft::internal::kLiveBytesBelowFrame;
}

// The lowest address of the stack that `frame` is on, or null if that is
// neither `declared` nor the one that the system gave the thread. A thread's
// first call may take memory from the heap, unless the stack is declared.
std::byte* FindStackLimit(void* frame, std::span<std::byte> declared);

// What to prime for code that is to run below `frame`. It may use the stack to
// its real end, even where the extent's limit is only a guess.
arch::StackExtent ExtentBelow(void* frame, std::span<std::byte> declared);

// Call before resuming `frame` if anything has run below it, for a system that
// records how far a stack has grown.
void NoteGrowthBelow(void* frame);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_THREAD_STACK_H_
