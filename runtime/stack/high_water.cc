// The depth of a pooled stack is that of its lowest touched page, which the
// system knows. A caller's own memory is painted instead, and searched.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/base/errno_saver.h"
#include "runtime/stack/os.h"
#include "runtime/stack/pages.h"
#include "runtime/stack/raw_bytes.h"
#include "runtime/stack/slab.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

constexpr std::byte kPaint{0xa5};

void KeepMark(StackRecord& stack, std::size_t bytes) {
  stack.history = PageHistory::kMarkKept;
  stack.touched_pages = static_cast<std::uint32_t>(bytes / os::PageBytes());
  stack.counted_at = 0;
}

}  // namespace

void StartHighWater(StackRecord& stack, const std::byte* lowest) noexcept {
  const ErrnoSaver errno_saver;
  if (stack.size_class == kBorrowedClass) {
    Fill(stack.limit, std::max<const std::byte*>(lowest, stack.limit), kPaint);
    stack.history = PageHistory::kMarkKept;
    return;
  }
  const os::Pages pages = PagesOf(stack);
  const std::size_t page = os::PageBytes();
  const std::size_t kept = pages.size() - (lowest - stack.limit) / page * page;
  KeepMark(stack, kept);
  if (!os::Discard(pages, kept)) stack.history = PageHistory::kMarkLost;
}

std::size_t HighWater(StackRecord& stack) noexcept {
  const ErrnoSaver errno_saver;
  const bool is_kept = stack.history == PageHistory::kMarkKept;
  if (stack.size_class == kBorrowedClass && is_kept) {
    return stack.top - SkipOver(stack.limit, stack.top, kPaint);
  }
  if (stack.size_class == kBorrowedClass ||
      stack.history == PageHistory::kMarkLost) {
    return stack.top - stack.limit;
  }
  const os::Pages pages = PagesOf(stack);
  const std::size_t page = os::PageBytes();
  const std::size_t touched =
      std::max({page, is_kept ? stack.touched_pages * page : 0,
                stack.hibernation ? 0 : os::TouchedBytes(pages)});
  KeepMark(stack, touched);
  return touched - (pages.data() + pages.size() - stack.top);
}

void EndHighWater(StackRecord& stack) noexcept {
  const ErrnoSaver errno_saver;
  // A program that asks one fiber is likely to ask the next on this stack.
  if (stack.history == PageHistory::kMarkKept &&
      stack.size_class != kBorrowedClass && stack.touched_pages > 1) {
    os::Discard(PagesOf(stack), os::PageBytes());
  }
  stack.history = PageHistory::kUncounted;
  stack.counted_at = 0;
}

}  // namespace weft::internal
