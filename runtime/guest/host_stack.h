// The stacks of host calls, and a cache of idle ones that takes no lock.

#ifndef WEFT_RUNTIME_GUEST_HOST_STACK_H_
#define WEFT_RUNTIME_GUEST_HOST_STACK_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/guest/mapping.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"

namespace weft::guest::internal {

// One call onto another stack. The link holds the caller's frame.
struct StackCall {
  arch::Link link;
  weft::internal::Annotation* annotation;
  void (*function)(void*);
  void* argument;
};

// Where a host call has got to. Code that finds itself elsewhere has jumped.
enum class HostCallPhase : std::uint8_t {
  kChangingStacks,  // Only a signal handler sees this.
  kOnHostStack,
  kInCallback,
};

// It lies above the stack that it describes, in the same mapping.
struct HostStack {
  std::span<std::byte> bounds() const {
    return {memory.extent.limit, memory.extent.top};
  }

  MappedStack memory;
  // As StackRecord::extension.
  weft::internal::StackRecord* extension;
  // The rest is about the call that has the stack.
  HostStack* earlier;
  volatile HostCallPhase phase;
  // A local of the call's own frame on the guest's stack, which points here
  // for as long as nothing has overwritten that frame.
  const HostStack* const volatile* marker;
  StackCall to_host;
  StackCall to_guest;
};

WEFT_LOCAL extern constinit std::atomic<std::size_t> host_stack_size;

WEFT_ALWAYS_INLINE bool IsLargeEnough(const HostStack* stack) {
  return stack && stack->bounds().size() >=
                      host_stack_size.load(std::memory_order_relaxed);
}

// These may make system calls, so they need room.

// Null if memory is out.
HostStack* AcquireHostStack();
void ReleaseHostStack(HostStack& stack);
// Releases the stacks of a list of calls that will never return.
void AbandonHostCalls(HostStack*& latest);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_HOST_STACK_H_
