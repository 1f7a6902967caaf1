#include "runtime/stack/idle_pages.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "runtime/stack/os.h"
#include "runtime/stack/slab.h"
#include "weft/arch/arch.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

// A stack that went deeper keeps only its top page.
constexpr std::size_t kMostWarmDepth = 32 << 10;

void KeepOnly(StackRecord& stack, std::uint32_t pages) {
  const std::size_t bytes = pages * os::PageBytes();
  if (os::Discard(PagesOf(stack), bytes)) {
    stack.touched_pages = pages;
    arch::Shrink(stack.extent(), stack.top - bytes);
  }
}

void Count(StackRecord& stack) {
  const os::Pages pages = PagesOf(stack);
  const auto [bytes, known_bytes] = os::EstimateTouched(pages, kMostWarmDepth);
  if (bytes > kMostWarmDepth) {
    stack.touched_pages = pages.size() / os::PageBytes();
    return KeepOnly(stack, 1);
  }
  // Discarding what is not known makes the estimate true.
  const bool is_true =
      known_bytes == pages.size() || os::Discard(pages, known_bytes);
  stack.touched_pages = (is_true ? bytes : pages.size()) / os::PageBytes();
}

bool MayHavePages(const StackRecord& stack) {
  return stack.size_class != kBorrowedClass &&
         (stack.touched_pages > 0 || stack.history != PageHistory::kCounted);
}

}  // namespace

void CountPages(StackRecord* chain) noexcept {
  const std::uint32_t stamp = os::PageFaultStamp();
  for (StackRecord* stack = chain; stack; stack = stack->next) {
    if (stack->size_class != kBorrowedClass &&
        stack->history != PageHistory::kCounted &&
        (stamp == 0 || stack->counted_at != stamp)) {
      Count(*stack);
      stack->counted_at = stamp;
    }
    stack->history = PageHistory::kCounted;
  }
}

void FreePages(StackRecord* chain) noexcept {
  StackRecord* batch[kDiscardBatch];
  std::size_t size = 0;
  for (StackRecord* stack = chain; stack; stack = stack->next) {
    if (MayHavePages(*stack)) {
      if (os::DiscardSparesGuards()) {
        batch[size++] = stack;
      } else {
        KeepOnly(*stack, 0);
      }
    }
    // Locked pages cannot be freed, and no longer count against any bound.
    stack->touched_pages = stack->counted_at = 0;
    stack->history = PageHistory::kCounted;
    if (size == std::size(batch) || !stack->next) {
      DiscardInRows({batch, size});
      size = 0;
    }
  }
}

// Records that are neighbours in a slab's table have stacks that are, with the
// later one lower.
void DiscardInRows(std::span<StackRecord*> stacks) noexcept {
  std::ranges::sort(stacks);
  os::PageRange rows[kDiscardBatch];
  std::size_t count = 0;
  for (std::size_t first = 0; first < stacks.size();) {
    std::size_t last = first;
    while (last + 1 < stacks.size() && stacks[last + 1] == stacks[last] + 1) {
      ++last;
    }
    const os::Pages highest = PagesOf(*stacks[first]);
    const os::Pages row(stacks[last]->limit, highest.data() + highest.size());
    rows[count++] = {row.data(), row.size()};
    first = last + 1;
  }
  for (std::size_t i =
           os::ChangeAtOnce(os::PageChange::kDiscard, {rows, count});
       i < count; ++i) {
    os::Discard({rows[i].start, rows[i].bytes}, 0);
  }
}

}  // namespace weft::internal
