// How far a stack is committed; see weft/arch/growth.h.

#include <windows.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "weft/arch/arch.h"

namespace weft::arch {
namespace {

constexpr std::size_t kPage = 4096;

// The start of the page of `stack` that holds `address`, or of its first.
std::byte* PageOf(const StackExtent& stack, const std::byte* address) {
  return stack.limit +
         std::max<std::ptrdiff_t>(address - stack.limit, 0) / kPage * kPage;
}

void CommitOrDie(const StackExtent& stack, std::byte* limit, std::byte* end) {
  if (!internal::CommitStack(limit, end)) {
    std::fputs("weft: the commit limit was reached on a stack\n", stderr);
    std::abort();
  }
  stack.growth->committed = limit;
}

}  // namespace

// Reserved pages and guard pages have other protections.
std::byte* internal::FindLimit(std::byte* lowest, std::byte* highest) noexcept {
  MEMORY_BASIC_INFORMATION region;
  while (lowest < highest && VirtualQuery(lowest, &region, sizeof region) &&
         region.Protect != PAGE_READWRITE) {
    lowest = static_cast<std::byte*>(region.BaseAddress) + region.RegionSize;
  }
  return std::min(lowest, highest);
}

bool internal::CommitStack(std::byte* limit, std::byte* end) noexcept {
  return VirtualAlloc(limit, end - limit, MEM_COMMIT, PAGE_READWRITE) &&
         VirtualAlloc(limit - kPage, kPage, MEM_COMMIT,
                      PAGE_READWRITE | PAGE_GUARD);
}

void internal::RefreshLimit(void* frame) noexcept {
  StackFields& stack = static_cast<Frame*>(frame)->stack;
  stack.limit = FindLimit(stack.deallocation, stack.limit);
}

std::byte* LowestAccessible(const StackExtent& stack) noexcept {
  if (!stack.growth) return stack.limit;
  return stack.growth->committed ? stack.growth->committed
                                 : internal::FindLimit(stack.limit, stack.top);
}

void MakeAccessible(const StackExtent& stack,
                    const std::byte* lowest) noexcept {
  if (!stack.growth) return;
  std::byte* present = stack.growth->committed = LowestAccessible(stack);
  std::byte* wanted = PageOf(stack, lowest);
  if (wanted < present) CommitOrDie(stack, wanted, present);
}

void Shrink(const StackExtent& stack, const std::byte* lowest) noexcept {
  std::byte* wanted = PageOf(
      stack, std::min<const std::byte*>(lowest, stack.top - kAlwaysAccessible));
  if (stack.growth && LowestAccessible(stack) < wanted &&
      VirtualFree(stack.guard, wanted - stack.guard, MEM_DECOMMIT)) {
    CommitOrDie(stack, wanted, wanted + kPage);
  }
}

}  // namespace weft::arch
