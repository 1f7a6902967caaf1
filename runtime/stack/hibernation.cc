#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/stack/os.h"
#include "runtime/stack/raw_bytes.h"
#include "runtime/stack/size_class.h"
#include "runtime/stack/slab.h"
#include "weft/internal/stack_pages.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {

using Word = std::uintptr_t;

// The words from the top of the stack follow, in the same allocation.
struct alignas(Word) Hibernation {
  Word* words() { return reinterpret_cast<Word*>(this + 1); }

  std::uint32_t size;
  int seal_method;
};

namespace {

WEFT_RAW_BYTES void Copy(const volatile Word* from, std::size_t size,
                         volatile Word* to) {
  for (std::size_t i = 0; i < size; ++i) to[i] = from[i];
}

Word* Home(const StackRecord& stack) {
  return reinterpret_cast<Word*>(stack.top) - stack.hibernation->size;
}

void PutBack(StackRecord& stack) {
  Copy(stack.hibernation->words(), stack.hibernation->size, Home(stack));
  ::operator delete(std::exchange(stack.hibernation, nullptr));
}

}  // namespace

std::error_code HibernateStack(StackRecord& stack,
                               const std::byte* lowest) noexcept {
  if (stack.size_class == kBorrowedClass) return StackError::kNotPooled;
  const std::size_t size =
      (stack.top - lowest + sizeof(Word) - 1) / sizeof(Word);
  void* memory =
      ::operator new(sizeof(Hibernation) + size * sizeof(Word), std::nothrow);
  if (!memory) return StackError::kMemory;

  // The pages are the only trace of the high-water mark.
  const os::Pages pages = PagesOf(stack);
  stack.touched_pages = std::max<std::uint32_t>(
      stack.touched_pages, os::TouchedBytes(pages) / os::PageBytes());
  stack.touched_at = 0;

  stack.hibernation =
      ::new (memory) Hibernation{static_cast<std::uint32_t>(size), 0};
  Copy(Home(stack), size, stack.hibernation->words());
  const std::error_code error = os::Seal(pages, stack.hibernation->seal_method);
  if (error) PutBack(stack);
  return error;
}

std::error_code WakeStack(StackRecord& stack) noexcept {
  const os::Pages pages = PagesOf(stack);
  const std::size_t needed =
      pages.data() + pages.size() - reinterpret_cast<std::byte*>(Home(stack));
  const std::error_code error =
      os::Unseal(pages, stack.hibernation->seal_method, needed);
  if (!error) PutBack(stack);
  return error;
}

std::span<const std::byte> HibernatedBytes(const StackRecord& stack) noexcept {
  return std::as_bytes(
      std::span(stack.hibernation->words(), stack.hibernation->size));
}

}  // namespace weft::internal
