// Places the body of a context or fiber at the top of its own stack, which
// spares a heap allocation.

#ifndef WEFT_INTERNAL_STACK_OBJECT_H_
#define WEFT_INTERNAL_STACK_OBJECT_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/arch.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

// Whether an object leaves room on `stack` for the first frame and a switch.
inline bool FitsOnStack(const StackRecord& stack, std::size_t size,
                        std::size_t alignment) noexcept {
  constexpr std::size_t kFirstFrames =
      arch::kPrimedBytes + kLiveBytesBelowFrame + 256;
  return size + alignment + kFirstFrames <=
         static_cast<std::size_t>(stack.top - stack.limit);
}

// What is left of `stack` below such an object, which starts at the new top.
inline arch::StackExtent BelowObject(const StackRecord& stack, std::size_t size,
                                     std::size_t alignment) noexcept {
  arch::StackExtent extent = stack.extent();
  extent.top -= size;
  extent.top -= reinterpret_cast<std::uintptr_t>(extent.top) & (alignment - 1);
  return extent;
}

// The same, for writing the object to a stack on which nothing runs.
WEFT_ALWAYS_INLINE arch::StackExtent MakeRoomForObject(
    const StackRecord& stack, std::size_t size,
    std::size_t alignment) noexcept {
  constexpr std::size_t kFirstFrames = arch::kAlwaysAccessible / 2;
  const arch::StackExtent below = BelowObject(stack, size, alignment);
  if (size + alignment + kFirstFrames > arch::kAlwaysAccessible) {
    arch::MakeAccessible(stack.extent(), below.top - kFirstFrames);
  }
  return below;
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_STACK_OBJECT_H_
