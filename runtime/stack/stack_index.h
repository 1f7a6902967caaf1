// Finds the stack that a thread is running on, among any number of them.

#ifndef WEFT_RUNTIME_STACK_STACK_INDEX_H_
#define WEFT_RUNTIME_STACK_STACK_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/internal/stack_record.h"

namespace weft::internal {

class Slab;

// Adding gives false if memory ran out. The first two need PoolMutex, and the
// others take it.
bool AddToIndex(Slab& slab, std::span<std::byte> memory) noexcept;
void RemoveFromIndex(const Slab* slab, std::span<std::byte> memory) noexcept;
bool AddToIndex(StackRecord& borrowed) noexcept;
void RemoveFromIndex(StackRecord& borrowed) noexcept;

bool HasBorrowedStacks() noexcept;

// The stack around `position`, or null. Only a live frame there, or a
// SlabReader, keeps the answer alive. A borrowed stack may lie inside any
// other, and the innermost is found. Neither takes a lock.
StackRecord* FindRunningBorrowedStack(std::uintptr_t position) noexcept;
StackRecord* FindRunningPooledStack(std::uintptr_t position) noexcept;

// Releases a chain of extensions whose calls will never return, and sets
// `first` to null. If the caller runs on one, it stops the process, or during
// exit gives false and leaves them.
bool ReleaseExtensions(StackRecord*& first) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_STACK_INDEX_H_
