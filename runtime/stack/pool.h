// The stacks that all threads share, behind their caches.
//
// The pool keeps a bounded number of idle pages and of empty slabs. Stacks that
// come back when there is no room lose their pages. If the program then asks
// for a size that has none, all the idle pages go, so that what the pool holds
// follows what the program uses now.

#ifndef WEFT_RUNTIME_STACK_POOL_H_
#define WEFT_RUNTIME_STACK_POOL_H_

#include <cstddef>
#include <mutex>
#include <system_error>

#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {

// Guards all the shared state of runtime/stack, and is held across a fork.
std::mutex& PoolMutex() noexcept;

// Gives a chain of one to `most` stacks, or sets `error` and gives null.
StackRecord* TakeFromPool(std::size_t size_class, std::size_t most,
                          std::error_code& error) noexcept;

// Takes a chain of stacks of any classes.
void GiveToPool(StackRecord* chain) noexcept;

// Frees all that the stacks in the pool hold.
void TrimPool() noexcept;

// Stacks in threads' caches count as live here. Needs PoolMutex.
StackPoolStatistics CountPool() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_POOL_H_
