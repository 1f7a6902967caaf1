#include <windows.h>

#include <cstddef>

#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {

// A thread's stack is committed as it grows, and the limit must be where the
// committed part now ends, or stack probes would step over the guard page.
arch::StackExtent ThreadStackBelow(std::byte* top) {
  MEMORY_BASIC_INFORMATION region;
  VirtualQuery(top, &region, sizeof region);
  auto* const base = static_cast<std::byte*>(region.AllocationBase);
  std::byte* limit = base;
  while (VirtualQuery(limit, &region, sizeof region) != 0 &&
         limit + region.RegionSize <= top) {
    limit += region.RegionSize;
  }
  return {base, limit, top};
}

}  // namespace weft::guest::internal
