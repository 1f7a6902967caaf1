#include "runtime/stack/stack_index.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>

#include "runtime/base/process.h"
#include "runtime/stack/pool.h"
#include "runtime/stack/range_table.h"
#include "runtime/stack/slab.h"
#include "weft/internal/fatal.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {

alignas(64) constinit std::atomic<std::uintptr_t> stack_index_version = 0;

namespace {

constinit RangeTable slabs(stack_index_version);
constinit RangeTable borrowed_stacks(stack_index_version);

}  // namespace

bool AddToIndex(Slab& slab, std::span<std::byte> memory) noexcept {
  return slabs.Add(memory, &slab);
}

void RemoveFromIndex(const Slab* slab, std::span<std::byte> memory) noexcept {
  slabs.Remove(memory, slab);
}

bool AddToIndex(StackRecord& borrowed) noexcept {
  const std::lock_guard lock(PoolMutex());
  return borrowed_stacks.Add({borrowed.limit, borrowed.top}, &borrowed);
}

void RemoveFromIndex(StackRecord& borrowed) noexcept {
  const std::lock_guard lock(PoolMutex());
  borrowed_stacks.Remove({borrowed.limit, borrowed.top}, &borrowed);
}

bool HasBorrowedStacks() noexcept { return !borrowed_stacks.empty(); }

StackRecord* FindRunningBorrowedStack(std::uintptr_t position) noexcept {
  return static_cast<StackRecord*>(borrowed_stacks.Find(position));
}

StackRecord* FindRunningPooledStack(std::uintptr_t position) noexcept {
  auto* slab = static_cast<Slab*>(slabs.Find(position));
  return slab ? slab->Find(reinterpret_cast<void*>(position)) : nullptr;
}

bool ReleaseExtensions(StackRecord*& first) noexcept {
  for (const StackRecord* stack = first; stack; stack = stack->extension) {
    if (!CallerRunsOn(*stack)) continue;
    if (os::IsExiting()) return false;
    Die("a Stack was destroyed by code that runs on it, inside EnsureStack");
  }
  while (StackRecord* stack = first) {
    first = std::exchange(stack->extension, nullptr);
    DetachClient(*stack);
    ReleaseStack(stack);
  }
  return true;
}

}  // namespace weft::internal
