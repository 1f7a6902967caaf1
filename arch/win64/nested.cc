// Contexts that run below a suspended frame, on that frame's stack.
//
// It may be a thread's own stack, which the system grows. So such a context has
// its parent's TEB fields, and the two must agree on the limit that moves.

#include <cstdint>

#include "weft/arch/arch.h"

extern "C" void weft_arch_start_nested();

namespace weft::arch::internal {
namespace {

// Above the primed frame is what the trampoline's unwind data describes: two
// pushed registers, and the five words that an interrupt pushes.
struct NestedFrame {
  PrimedFrame primed;
  std::uintptr_t padding;
  void* rbp;
  Entry rbx;
  std::uintptr_t rip, cs, rflags, rsp, ss;
};

}  // namespace

void* PrimeBelowParent(const StackExtent& stack, Entry entry, void* argument,
                       FpControl fp) noexcept {
  const Frame& parent = *static_cast<const Frame*>(stack.parent);
  const ResumePoint point = Inspect(&parent);
  auto* nested = TopOf<NestedFrame>(stack);
  nested->primed = {{nullptr, weft_arch_start_nested, entry, fp, parent.stack},
                    argument};
  nested->rbp = parent.rbp;
  nested->rbx = parent.rbx;
  nested->rip = point.pc;
  nested->rsp = point.sp;
  RefreshLimit(nested);
  return nested;
}

}  // namespace weft::arch::internal
