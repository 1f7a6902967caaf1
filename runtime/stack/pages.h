// What a stack's client may do with its pages.

#ifndef WEFT_RUNTIME_STACK_PAGES_H_
#define WEFT_RUNTIME_STACK_PAGES_H_

#include <cstddef>
#include <span>
#include <system_error>

#include "weft/internal/stack_record.h"

namespace weft::internal {

// Whether a context whose frame is at `lowest` may still use lower bytes of
// `stack`: it stopped on another stack, which may be a local array in this one.
bool MayBeInUseBelow(const StackRecord& stack,
                     const std::byte* lowest) noexcept;

// The first half of hibernating: copies the bytes from `lowest` to the top to
// the heap. Where `lowest` may lie on another stack, it copies all that has
// been written. After a failure the stack is as it was.
std::error_code CopyStackToHeap(StackRecord& stack,
                                const std::byte* lowest) noexcept;

// The second half: frees the pages of these stacks, and makes an access to the
// copied bytes fault. It reorders `stacks`, and gives the first error. A stack
// that failed is awake again.
std::error_code SealStacks(std::span<StackRecord*> stacks) noexcept;

// Both halves for one stack.
std::error_code HibernateStack(StackRecord& stack,
                               const std::byte* lowest) noexcept;

// Undoes HibernateStack, if that was done. After a failure the stack is still
// hibernated.
std::error_code WakeStack(StackRecord& stack) noexcept;

// The copy that a hibernated stack has on the heap.
std::span<const std::byte> HibernatedBytes(const StackRecord& stack) noexcept;

// Wipes the stack below `lowest`, so that its high-water mark starts there.
void StartHighWater(StackRecord& stack, const std::byte* lowest) noexcept;

// How deep the stack has been used. From then on the mark outlasts hibernation.
struct HighWaterMark {
  std::size_t bytes;
  // The stack was not known to be clean, or has lost its pages since.
  bool may_be_too_high;
};
HighWaterMark HighWater(StackRecord& stack) noexcept;

// Forgets the mark of a stack that has one.
void EndHighWater(StackRecord& stack) noexcept;

// Call between two users of a stack: the first may have touched any page.
inline void EndUse(StackRecord& stack) noexcept {
  if (HasMark(stack)) [[unlikely]] {
    return EndHighWater(stack);
  }
  stack.history = PageHistory::kUncounted;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_PAGES_H_
