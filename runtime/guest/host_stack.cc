#include "runtime/guest/host_stack.h"

#include <atomic>
#include <cstddef>
#include <new>
#include <utility>

#include "runtime/base/sanitizers.h"
#include "runtime/guest/mapping.h"
#include "runtime/stack/stack_index.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"

namespace weft::guest {
namespace internal {
namespace {

// Beside each thread's spare. A stack that finds no slot is unmapped.
constinit std::atomic<HostStack*> idle_stacks[64];

}  // namespace

constinit std::atomic<std::size_t> host_stack_size = kDefaultHostStackSize;

HostStack* AcquireHostStack() {
  for (std::atomic<HostStack*>& slot : idle_stacks) {
    if (!slot.load(std::memory_order_relaxed)) continue;
    HostStack* const stack = slot.exchange(nullptr);
    if (!stack) continue;
    weft::internal::AnnotateAcquire(stack);
    if (IsLargeEnough(stack)) return stack;
    UnmapStack(stack->memory);
  }
  const MappedStack memory = MapStack(host_stack_size, sizeof(HostStack));
  if (!memory.data()) return nullptr;
  auto* const stack = ::new (memory.data()) HostStack();
  stack->memory = memory;
  return stack;
}

void ReleaseHostStack(HostStack& stack) {
  weft::internal::ReleaseExtensions(stack.extension);
  weft::internal::AnnotateRelease(&stack);
  for (std::atomic<HostStack*>& slot : idle_stacks) {
    HostStack* empty = nullptr;
    if (!slot.load(std::memory_order_relaxed) &&
        slot.compare_exchange_strong(empty, &stack)) {
      return;
    }
  }
  UnmapStack(stack.memory);
}

void AbandonHostCalls(HostStack*& latest) {
  for (HostStack* stack = std::exchange(latest, nullptr); stack;) {
    weft::internal::Retire(std::exchange(stack->to_guest.annotation, nullptr));
    weft::internal::Retire(std::exchange(stack->to_host.annotation, nullptr));
    ReleaseHostStack(*std::exchange(stack, stack->earlier));
  }
}

}  // namespace internal

void SetHostStackSize(std::size_t size) noexcept {
  internal::host_stack_size = size;
}

}  // namespace weft::guest
