// The depth of a pooled stack is that of its lowest touched page, which the
// system knows. A caller's own memory is zeroed instead, and searched.

#include <algorithm>
#include <cstddef>

#include "runtime/stack/os.h"
#include "runtime/stack/pool.h"
#include "runtime/stack/raw_bytes.h"
#include "runtime/stack/size_class.h"
#include "runtime/stack/slab.h"
#include "weft/internal/stack_pages.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {
namespace {

// Writes only where it must, so that untouched pages stay uncommitted.
WEFT_RAW_BYTES void Zero(volatile std::byte* begin, const std::byte* end) {
  for (; begin != end; ++begin) {
    if (*begin != std::byte{0}) *begin = std::byte{0};
  }
}

WEFT_RAW_BYTES std::size_t BytesFromFirstNonzero(
    const volatile std::byte* begin, const std::byte* end) {
  while (begin != end && *begin == std::byte{0}) ++begin;
  return end - begin;
}

// Zero if unknown.
std::size_t Depth(const StackRecord& stack) {
  if (stack.size_class == kBorrowedClass) {
    return stack.inherited ? 0 : BytesFromFirstNonzero(stack.limit, stack.top);
  }
  const os::Pages pages = PagesOf(stack);
  const std::size_t page = os::PageBytes();
  const std::size_t touched =
      std::max({page, stack.touched_pages * page,
                stack.hibernation ? 0 : os::TouchedBytes(pages)});
  if (stack.inherited && touched > page) return 0;
  return touched - (pages.data() + pages.size() - stack.top);
}

}  // namespace

void RestartHighWater(StackRecord& stack) noexcept {
  if (!measuring) {
    stack.inherited = true;
  } else if (stack.size_class == kBorrowedClass) {
    Zero(stack.limit, stack.top);
    stack.inherited = false;
  } else {
    stack.inherited = !os::Discard(PagesOf(stack), os::PageBytes());
    stack.touched_pages = stack.touched_at = 0;
  }
}

std::size_t HighWater(const StackRecord& stack) noexcept {
  const std::size_t depth = Depth(stack);
  if (depth == 0) SetStackMeasuring(true);
  return depth;
}

}  // namespace weft::internal
