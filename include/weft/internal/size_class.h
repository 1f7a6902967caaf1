// Stack sizes are rounded up to classes, four to each doubling.

#ifndef WEFT_INTERNAL_SIZE_CLASS_H_
#define WEFT_INTERNAL_SIZE_CLASS_H_

#include <array>
#include <bit>
#include <cstddef>

#include "weft/arch/attributes.h"

namespace weft::internal {

inline constexpr std::size_t kSmallestStack = std::size_t{32} << 10;
inline constexpr std::size_t kLargestStack = std::size_t{1}
                                             << (sizeof(void*) < 8 ? 28 : 32);

// Records for callers' own memory are pooled as a class with no stacks.
inline constexpr std::size_t kBorrowedClass = 0;
inline constexpr std::size_t kSmallestBorrowedStack = 512;

// `size` is at most kLargestStack.
constexpr std::size_t SizeClassOf(std::size_t size) {
  constexpr std::size_t kFirstShift = std::bit_width(kSmallestStack - 1) - 3;
  const std::size_t last = (size < kSmallestStack ? kSmallestStack : size) - 1;
  const std::size_t shift = static_cast<unsigned>(std::bit_width(last)) - 3;
  return 4 * (shift - kFirstShift) + (last >> shift) - 6;
}

inline constexpr std::size_t kSizeClasses = SizeClassOf(kLargestStack) + 1;

// The largest size in each class. The borrowed class's entry is nominal.
WEFT_LOCAL inline constexpr auto kClassBytes = [] {
  std::array<std::size_t, kSizeClasses> bytes = {kSmallestStack,
                                                 kSmallestStack};
  for (std::size_t i = 2; i < kSizeClasses; ++i) {
    bytes[i] = bytes[i - 1] + std::bit_floor(bytes[i - 1]) / 4;
  }
  return bytes;
}();

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_SIZE_CLASS_H_
