// Windows keeps the bounds of the running stack per thread, so each frame has
// those of its own.

#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {

arch::StackExtent ThreadStackBelow(void* frame) {
  return arch::internal::ExtentBelow(frame, FreeBelow(frame));
}

void NoteGrowthBelow(void* frame) { arch::internal::RefreshLimit(frame); }

}  // namespace weft::guest::internal
