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

// How deep the stack has been used, or more if the mark was not started. From
// then on it outlasts hibernation.
std::size_t HighWater(StackRecord& stack) noexcept;

// Forgets the mark, when the stack's client has ended.
void EndHighWater(StackRecord& stack) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_PAGES_H_
