// Windows keeps the bounds of the running stack per thread, so each frame has
// those of its own, unless the host changed stacks without telling the system.

#include <cstddef>
#include <span>

#include "runtime/guest/native_host.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {

std::byte* FindStackLimit(void* frame, std::span<std::byte> declared) {
  if (Contains(declared, frame)) return declared.data();
  const auto& system = static_cast<const arch::internal::Frame*>(frame)->stack;
  return Contains({system.deallocation, system.base}, frame)
             ? system.deallocation
             : nullptr;
}

arch::StackExtent ExtentBelow(void* frame, std::span<std::byte> /*declared*/) {
  return arch::internal::ExtentBelow(frame, FreeBelow(frame));
}

void NoteGrowthBelow(void* frame) { arch::internal::RefreshLimit(frame); }

}  // namespace weft::guest::internal
