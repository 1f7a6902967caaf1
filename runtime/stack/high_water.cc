// The depth of a pooled stack is that of its lowest touched page, which the
// system knows. A caller's own memory is painted instead, and searched.

#include <algorithm>
#include <cstddef>

#include "runtime/base/errno_saver.h"
#include "runtime/stack/os.h"
#include "runtime/stack/pages.h"
#include "runtime/stack/pool.h"
#include "runtime/stack/raw_bytes.h"
#include "runtime/stack/slab.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {
namespace {

constexpr std::byte kPaint{0xa5};

// Zero if unknown.
std::size_t Depth(const StackRecord& stack) {
  if (stack.size_class == kBorrowedClass) {
    return stack.inherited
               ? 0
               : stack.top - SkipOver(stack.limit, stack.top, kPaint);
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
  const ErrnoSaver errno_saver;
  if (!measuring) {
    stack.inherited = true;
  } else if (stack.size_class == kBorrowedClass) {
    Fill(stack.limit, stack.top, kPaint);
    stack.inherited = false;
  } else {
    stack.inherited = !os::Discard(PagesOf(stack), os::PageBytes());
    stack.touched_pages = stack.touched_at = 0;
  }
}

std::size_t HighWater(const StackRecord& stack) noexcept {
  const ErrnoSaver errno_saver;
  const std::size_t depth = Depth(stack);
  if (depth == 0) SetStackMeasuring(true);
  return depth;
}

}  // namespace weft::internal
