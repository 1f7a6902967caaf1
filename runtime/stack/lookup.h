// Finding stacks. Nothing here takes a lock, so other threads may be stopped
// anywhere, and a signal handler may call it.

#ifndef WEFT_RUNTIME_STACK_LOOKUP_H_
#define WEFT_RUNTIME_STACK_LOOKUP_H_

#include <cstddef>
#include <span>

#include "weft/internal/stack_record.h"

namespace weft::internal {

// Visits each stack, pooled or borrowed, whose client is `client`. `visit` may
// use the pool.
void ForEachStack(const StackClient& client,
                  void (*visit)(StackRecord& stack, void* argument),
                  void* argument);

// The stack that Weft allocated around `address`, or null.
const StackRecord* FindPooledStack(const void* address) noexcept;

// Whether `address`, in a live frame, is on a Stack over a part of `outer`,
// such as a local array. Then it says nothing of how deep `outer` is in use.
bool IsOnStackWithin(std::span<const std::byte> outer,
                     const std::byte* address) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_LOOKUP_H_
