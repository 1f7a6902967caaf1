#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/stack/idle_pages.h"
#include "runtime/stack/lookup.h"
#include "runtime/stack/os.h"
#include "runtime/stack/pages.h"
#include "runtime/stack/raw_bytes.h"
#include "runtime/stack/slab.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {

// The words from the top of the stack follow, in the same allocation. The gdb
// extension reads `size` and them.
struct alignas(Word) Hibernation {
  Word* words() { return reinterpret_cast<Word*>(this + 1); }

  std::uint32_t size;
  int seal_method;
};

namespace {

// The copies on the heap. One live block above them would keep a heap from
// shrinking, so it is told to once most of a large total has been freed.
class Copies {
 public:
  void Add(std::size_t bytes) {
    const std::size_t now = bytes_ += bytes;
    if (now > peak_) peak_ = now;
  }

  void Remove(std::size_t bytes) {
    const std::size_t now = bytes_ -= bytes;
    std::size_t peak = peak_;
    if (now <= peak / 4 && peak - now >= kWorthTrimming &&
        peak_.compare_exchange_strong(peak, now)) {
      os::TrimHeap();
    }
  }

 private:
  static constexpr std::size_t kWorthTrimming = 4 << 20;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

constinit Copies copies;

Word* Home(const StackRecord& stack) {
  return reinterpret_cast<Word*>(stack.top) - stack.hibernation->size;
}

// From the lowest copied byte to the end of the stack's pages.
std::size_t LiveBytes(const StackRecord& stack) {
  const os::Pages pages = PagesOf(stack);
  return pages.data() + pages.size() -
         reinterpret_cast<std::byte*>(Home(stack));
}

void PutBack(StackRecord& stack) {
  const std::size_t size = stack.hibernation->size;
  CopyWords(stack.hibernation->words(), size, Home(stack));
  ::operator delete(std::exchange(stack.hibernation, nullptr));
  copies.Remove(size * sizeof(Word));
}

}  // namespace

bool MayBeInUseBelow(const StackRecord& stack,
                     const std::byte* lowest) noexcept {
  return std::less()(lowest, stack.limit) || std::less()(stack.top, lowest) ||
         IsOnStackWithin({stack.limit, stack.top}, lowest);
}

std::error_code CopyStackToHeap(StackRecord& stack,
                                const std::byte* lowest) noexcept {
  const ErrnoSaver errno_saver;
  if (stack.size_class == kBorrowedClass) return StackError::kNotPooled;
  // The pages are the only trace of the high-water mark, but asking is slow.
  if (stack.history == PageHistory::kMarkKept) HighWater(stack);

  if (MayBeInUseBelow(stack, lowest)) {
    // Zeros need no copy, since they come back as such.
    const std::byte* start = std::max<const std::byte*>(
        arch::LowestAccessible(stack.extent()),
        os::PagesWorthSearching(PagesOf(stack)).data());
    lowest = SkipOver(std::min<const std::byte*>(start, stack.top), stack.top,
                      std::byte{0});
  }
  const std::size_t size =
      (stack.top - lowest + sizeof(Word) - 1) / sizeof(Word);
  void* memory =
      ::operator new(sizeof(Hibernation) + size * sizeof(Word), std::nothrow);
  if (!memory) return StackError::kMemory;
  copies.Add(size * sizeof(Word));

  stack.hibernation =
      ::new (memory) Hibernation{static_cast<std::uint32_t>(size), 0};
  CopyWords(Home(stack), size, stack.hibernation->words());
  if (stack.history != PageHistory::kMarkKept) {
    stack.history = PageHistory::kMarkLost;
  }
  return {};
}

std::error_code SealStacks(std::span<StackRecord*> stacks) noexcept {
  const ErrnoSaver errno_saver;
  if (os::DiscardSparesGuards()) DiscardInRows(stacks);
  std::error_code first_error;
  for (StackRecord* stack : stacks) {
    const std::error_code error = os::Seal(PagesOf(*stack), LiveBytes(*stack),
                                           stack->hibernation->seal_method);
    if (error) PutBack(*stack);
    if (!first_error) first_error = error;
  }
  return first_error;
}

std::error_code HibernateStack(StackRecord& stack,
                               const std::byte* lowest) noexcept {
  StackRecord* only[] = {&stack};
  const std::error_code error = CopyStackToHeap(stack, lowest);
  return error ? error : SealStacks(only);
}

std::error_code WakeStack(StackRecord& stack) noexcept {
  const ErrnoSaver errno_saver;
  if (!stack.hibernation) return {};
  const std::error_code error = os::Unseal(
      PagesOf(stack), stack.hibernation->seal_method, LiveBytes(stack));
  if (!error) PutBack(stack);
  return error;
}

std::span<const std::byte> HibernatedBytes(const StackRecord& stack) noexcept {
  return std::as_bytes(
      std::span(stack.hibernation->words(), stack.hibernation->size));
}

}  // namespace weft::internal
