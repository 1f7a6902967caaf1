#include "runtime/stack/raw_bytes.h"

#include <cstddef>
#include <cstdint>

#include "runtime/base/sanitizers.h"
#include "runtime/base/valgrind.h"
#include "weft/arch/attributes.h"

namespace weft::internal {
namespace {

// Volatile, or a loop could become a call that a sanitizer intercepts.
using RawWord WEFT_MAY_ALIAS = volatile Word;

}  // namespace

WEFT_UNSANITIZED void CopyWords(const Word* from, std::size_t size,
                                Word* to) noexcept {
  const valgrind::Muted muted;
  const RawWord* source = from;
  RawWord* target = to;
  for (std::size_t i = 0; i < size; ++i) target[i] = source[i];
}

WEFT_UNSANITIZED void Fill(std::byte* begin, const std::byte* end,
                           std::byte value) noexcept {
  const valgrind::Muted muted;
  // After the first time, most of it is filled already.
  begin += SkipOver(begin, end, value) - begin;
  for (volatile std::byte* byte = begin; byte != end; ++byte) *byte = value;
}

WEFT_UNSANITIZED const std::byte* SkipOver(const std::byte* begin,
                                           const std::byte* end,
                                           std::byte value) noexcept {
  const valgrind::Muted muted;
  const Word values = ~Word{0} / 0xff * static_cast<Word>(value);
  const auto matches = [&]() WEFT_UNSANITIZED {
    return begin != end &&
           *static_cast<const volatile std::byte*>(begin) == value;
  };
  while (reinterpret_cast<std::uintptr_t>(begin) % sizeof(Word) != 0) {
    if (!matches()) return begin;
    ++begin;
  }
  while (static_cast<std::size_t>(end - begin) >= sizeof(Word) &&
         *reinterpret_cast<const RawWord*>(begin) == values) {
    begin += sizeof(Word);
  }
  while (matches()) ++begin;
  return begin;
}

}  // namespace weft::internal
