// Passes over other frames' bytes, redzones included, unseen by sanitizers.

#ifndef WEFT_RUNTIME_STACK_RAW_BYTES_H_
#define WEFT_RUNTIME_STACK_RAW_BYTES_H_

#include <cstddef>
#include <cstdint>

namespace weft::internal {

using Word = std::uintptr_t;

void CopyWords(const Word* from, std::size_t size, Word* to) noexcept;

void Fill(std::byte* begin, const std::byte* end, std::byte value) noexcept;

// The first byte that is not `value`, or `end`.
const std::byte* SkipOver(const std::byte* begin, const std::byte* end,
                          std::byte value) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_RAW_BYTES_H_
