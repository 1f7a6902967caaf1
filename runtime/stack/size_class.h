// Stack sizes are rounded up to classes, four to each doubling.

#ifndef WEFT_RUNTIME_STACK_SIZE_CLASS_H_
#define WEFT_RUNTIME_STACK_SIZE_CLASS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "weft/stack.h"

namespace weft::internal {

// Records for callers' own memory are pooled as a class with no stacks.
inline constexpr std::size_t kBorrowedClass = 0;

// `size` is at most Stack::kMaximumSize.
constexpr std::size_t SizeClassOf(std::size_t size) {
  constexpr auto kFirstShift = std::bit_width(Stack::kMinimumSize - 1) - 3;
  const std::size_t last = std::max(size, Stack::kMinimumSize) - 1;
  const auto shift = std::bit_width(last) - 3;
  return 4 * (shift - kFirstShift) + (last >> shift) - 6;
}

inline constexpr std::size_t kSizeClasses =
    SizeClassOf(Stack::kMaximumSize) + 1;

// The largest size in each class. The borrowed class's entry is nominal.
inline constexpr auto kClassBytes = [] {
  std::array<std::size_t, kSizeClasses> bytes = {Stack::kMinimumSize,
                                                 Stack::kMinimumSize};
  for (std::size_t i = 2; i < kSizeClasses; ++i) {
    bytes[i] = bytes[i - 1] + std::bit_floor(bytes[i - 1]) / 4;
  }
  return bytes;
}();

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_SIZE_CLASS_H_
