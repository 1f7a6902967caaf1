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

// `bytes` is zero until the mark is first read.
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
  KeepMark(stack, 0);
  if (!os::Discard(pages, kept)) stack.history = PageHistory::kMarkLost;
}

HighWaterMark HighWater(StackRecord& stack) noexcept {
  const ErrnoSaver errno_saver;
  const auto depth_of = [&](const std::byte* lowest) {
    return static_cast<std::size_t>(stack.top - lowest);
  };
  const bool is_kept = stack.history == PageHistory::kMarkKept;
  if (stack.size_class == kBorrowedClass && is_kept) {
    return {depth_of(SkipOver(stack.limit, stack.top, kPaint)), false};
  }
  if (stack.size_class == kBorrowedClass ||
      stack.history == PageHistory::kMarkLost) {
    return {depth_of(stack.limit), true};
  }
  const bool started_clean =
      stack.history == PageHistory::kCounted && stack.touched_pages <= 1;
  const os::Pages pages = PagesOf(stack);
  const std::size_t page = os::PageBytes();
  const std::size_t touched =
      std::max({page, is_kept ? stack.touched_pages * page : 0,
                stack.hibernation ? 0 : os::TouchedBytes(pages)});
  KeepMark(stack, touched);
  // A mark of one page is right whoever touched it. One that was kept is either
  // right, or was called too high when it was first read.
  return {depth_of(pages.last(touched).data()),
          !is_kept && !started_clean && touched > page};
}

void EndHighWater(StackRecord& stack) noexcept {
  const bool was_read = stack.history == PageHistory::kMarkKept &&
                        stack.size_class != kBorrowedClass &&
                        stack.touched_pages > 0;
  stack.history = PageHistory::kUncounted;
  stack.counted_at = 0;
  // A program that asks one fiber is likely to ask the next on this stack.
  const ErrnoSaver errno_saver;
  if (was_read && os::Discard(PagesOf(stack), os::PageBytes())) {
    stack.history = PageHistory::kCounted;
    stack.touched_pages = 1;
  }
}

}  // namespace weft::internal
