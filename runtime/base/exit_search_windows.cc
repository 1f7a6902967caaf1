#include <windows.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/base/exit_search.h"

namespace weft::internal::os {

std::size_t BytesToSearchForExit(std::uintptr_t start,
                                 std::size_t most) noexcept {
  constexpr bool kHasUnwindTables = sizeof(void*) == 8;
  MEMORY_BASIC_INFORMATION region;
  if (kHasUnwindTables ||
      !VirtualQuery(reinterpret_cast<void*>(start), &region, sizeof region) ||
      region.Protect != PAGE_READWRITE) {
    return 0;
  }
  const auto base = reinterpret_cast<std::uintptr_t>(region.BaseAddress);
  return std::min<std::size_t>(base + region.RegionSize - start, most);
}

}  // namespace weft::internal::os
