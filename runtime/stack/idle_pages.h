// The pages of stacks that nothing runs on: counting them, and freeing them.

#ifndef WEFT_RUNTIME_STACK_IDLE_PAGES_H_
#define WEFT_RUNTIME_STACK_IDLE_PAGES_H_

#include <cstddef>
#include <span>

#include "weft/internal/stack_record.h"

namespace weft::internal {

// Sets `touched_pages` for each stack of a chain. One that was used deeply
// keeps only its top page.
void CountPages(StackRecord* chain) noexcept;

// Frees all the pages of each stack of a chain.
void FreePages(StackRecord* chain) noexcept;

// How many stacks are worth collecting for DiscardInRows.
inline constexpr std::size_t kDiscardBatch = 64;

// os::Discard for up to kDiscardBatch whole stacks, with at most one call for
// each row of neighbours. It reorders `stacks`. Needs os::DiscardSparesGuards.
void DiscardInRows(std::span<StackRecord*> stacks) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_IDLE_PAGES_H_
