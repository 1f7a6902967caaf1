#include <cstddef>
#include <span>

#include "runtime/base/system_stack.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

constexpr std::size_t kGuessedStackBytes = std::size_t{16} << 10;

// Only sanitizers and the portable back ends look at an extent's limit.
bool LimitMatters() {
  return arch::kPrimedBytes > SCE_FIBER_CONTEXT_MINIMUM_SIZE ||
         NeedsSlowPath(weft::internal::Thread());
}

}  // namespace

std::byte* FindStackLimit(void* frame, std::span<std::byte> declared) {
  if (Contains(declared, frame)) return declared.data();
  const std::span<std::byte> system = weft::internal::SystemStack();
  return Contains(system, frame) ? system.data() : nullptr;
}

arch::StackExtent ExtentBelow(void* frame, std::span<std::byte> declared) {
  std::byte* const top = FreeBelow(frame);
  std::byte* limit = LimitMatters() ? FindStackLimit(frame, declared) : nullptr;
  if (!limit) limit = top - kGuessedStackBytes;
  return {limit, limit, top, frame};
}

void NoteGrowthBelow(void* /*frame*/) {}

}  // namespace weft::guest::internal
