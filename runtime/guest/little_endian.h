// The byte order of the guest's memory and of saved states, on any host.

#ifndef WEFT_RUNTIME_GUEST_LITTLE_ENDIAN_H_
#define WEFT_RUNTIME_GUEST_LITTLE_ENDIAN_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::guest::internal {

// Converts in either direction.
template <typename Word>
Word LittleEndian(Word word) {
  if constexpr (std::endian::native == std::endian::little) return word;
  auto bytes = std::bit_cast<std::array<std::byte, sizeof word>>(word);
  std::ranges::reverse(bytes);
  return std::bit_cast<Word>(bytes);
}

inline std::uint64_t LoadLittleEndian(const std::byte* at) {
  std::uint64_t word;
  std::memcpy(&word, at, sizeof word);
  return LittleEndian(word);
}

inline void StoreLittleEndian(std::byte* at, std::uint64_t word) {
  word = LittleEndian(word);
  std::memcpy(at, &word, sizeof word);
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_LITTLE_ENDIAN_H_
