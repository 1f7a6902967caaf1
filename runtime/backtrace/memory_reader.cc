#include "runtime/backtrace/memory_reader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::internal {

std::size_t MemoryReader::Copy(const void* from,
                               std::span<std::byte> to) const noexcept {
  // No system has smaller pages, or pipes that hold less.
  constexpr std::size_t kPiece = 4096;
  std::size_t copied = 0;
  while (copied < to.size()) {
    const auto address = reinterpret_cast<std::uintptr_t>(from) + copied;
    const std::size_t size =
        std::min<std::size_t>(kPiece - address % kPiece, to.size() - copied);
    if (!CopyFromPage(reinterpret_cast<const void*>(address),
                      to.subspan(copied, size))) {
      break;
    }
    copied += size;
  }
  return copied;
}

}  // namespace weft::internal
