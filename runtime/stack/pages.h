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

// Copies the bytes from `lowest` to the top to the heap, and replaces the
// stack's pages with a guard. Where `lowest` may lie on another stack, it
// copies all that has been written. After a failure the stack is as it was.
std::error_code HibernateStack(StackRecord& stack,
                               const std::byte* lowest) noexcept;

// Undoes HibernateStack, if that was done. After a failure the stack is still
// hibernated.
std::error_code WakeStack(StackRecord& stack) noexcept;

// The copy that a hibernated stack has on the heap.
std::span<const std::byte> HibernatedBytes(const StackRecord& stack) noexcept;

// Starts the high-water mark afresh on an unused stack that may have been run
// on since it was acquired.
void RestartHighWater(StackRecord& stack) noexcept;

// How deep the stack has been used. Zero if that cannot be told apart from its
// earlier use, in which case measuring is turned on for the stacks to come.
std::size_t HighWater(const StackRecord& stack) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_PAGES_H_
