// Places the body of a context or fiber at the top of its own stack, which
// spares a heap allocation.

#ifndef WEFT_INTERNAL_STACK_OBJECT_H_
#define WEFT_INTERNAL_STACK_OBJECT_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/arch.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

// Whether an object leaves room on `stack` for the first frame and a switch.
inline bool FitsOnStack(const StackRecord& stack, std::size_t size,
                        std::size_t alignment) noexcept {
  constexpr std::size_t kFirstFrames =
      arch::kPrimedBytes + kLiveBytesBelowFrame + 256;
  const std::size_t needed = size + alignment + kFirstFrames;
  // The first test is a constant, and spares a small object the second.
  return needed <= kSmallestBorrowedStack ||
         needed <= static_cast<std::size_t>(stack.top - stack.limit);
}

// What is left of `stack` below an object on it.
inline arch::StackExtent Below(const StackRecord& stack,
                               void* object) noexcept {
  arch::StackExtent extent = stack.extent();
  extent.top = static_cast<std::byte*>(object);
  return extent;
}

// The same for such an object at the top, which starts at the result's top.
inline arch::StackExtent BelowObject(const StackRecord& stack, std::size_t size,
                                     std::size_t alignment) noexcept {
  arch::StackExtent extent = stack.extent();
  extent.top -= size;
  extent.top -= reinterpret_cast<std::uintptr_t>(extent.top) & (alignment - 1);
  return extent;
}

template <typename Body>
Body* BodyOn(StackRecord& stack) noexcept {
  return reinterpret_cast<Body*>(
      BelowObject(stack, sizeof(Body), alignof(Body)).top);
}

// BelowObject, for writing the object to a stack on which nothing runs.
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
