#include <cstddef>
#include <functional>
#include <span>

#include "runtime/base/system_stack.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {
namespace {

// Reported for a stack that the host switched to by itself. It limits nothing.
constexpr std::size_t kUnknownStackSize = std::size_t{16} << 10;

}  // namespace

arch::StackExtent ThreadStackBelow(void* frame) {
  std::byte* const top = FreeBelow(frame);
  const std::span<std::byte> stack = weft::internal::SystemStack();
  const bool is_known = std::less()(stack.data(), top) &&
                        std::less()(top, stack.data() + stack.size());
  std::byte* const limit = is_known ? stack.data() : top - kUnknownStackSize;
  return {limit, limit, top, frame};
}

void NoteGrowthBelow(void* /*frame*/) {}

}  // namespace weft::guest::internal
