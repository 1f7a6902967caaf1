#include <windows.h>

#include <cstddef>
#include <span>

#include "runtime/backtrace/memory_reader.h"

namespace weft::internal {

MemoryReader::MemoryReader() noexcept = default;
MemoryReader::~MemoryReader() = default;

bool MemoryReader::CopyFromPage(const void* from,
                                std::span<std::byte> to) const noexcept {
  return ReadProcessMemory(GetCurrentProcess(), from, to.data(), to.size(),
                           nullptr);
}

}  // namespace weft::internal
