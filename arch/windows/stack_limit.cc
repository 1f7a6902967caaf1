// Finds how far the system has grown a stack.

#include <windows.h>

#include <cstddef>

#include "weft/arch/arch.h"

namespace weft::arch::internal {
namespace {

// A stack grows by whole pages, and its guard page moves down ahead of it.
std::byte* PresentLimit(const StackFields& stack) {
  MEMORY_BASIC_INFORMATION region;
  std::byte* limit = stack.deallocation;
  while (limit < stack.limit && VirtualQuery(limit, &region, sizeof region) &&
         region.Protect != PAGE_READWRITE) {
    limit = static_cast<std::byte*>(region.BaseAddress) + region.RegionSize;
  }
  return limit < stack.limit ? limit : stack.limit;
}

}  // namespace

void RefreshLimit(void* frame) noexcept {
  StackFields& stack = static_cast<Frame*>(frame)->stack;
  stack.limit = PresentLimit(stack);
}

}  // namespace weft::arch::internal
