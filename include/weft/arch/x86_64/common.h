// The part of the contract that System V and Win64 meet in the same way.

#ifndef WEFT_ARCH_X86_64_COMMON_H_
#define WEFT_ARCH_X86_64_COMMON_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"  // IWYU pragma: export
#include "weft/arch/types.h"
#include "weft/arch/x86/fp_control.h"  // IWYU pragma: export
#include "weft/arch/x86_64/inline_switch.h"

#define WEFT_READ_STACK_POINTER "{movq %%rsp, %0|mov %0, rsp}"

namespace weft::arch {

namespace internal {

// `ThreadFields` is what the system keeps per thread about the running stack.
template <typename ThreadFields>
struct FrameWith {
  void* rbp;
  void (*pc)();
  Entry rbx;
  FpControl fp;
  [[no_unique_address]] ThreadFields stack;
};

template <typename Frame>
struct alignas(16) Primed {
  static_assert(offsetof(Frame, rbp) == WEFT_FRAME_RBP &&
                offsetof(Frame, pc) == WEFT_FRAME_PC &&
                offsetof(Frame, rbx) == WEFT_FRAME_RBX &&
                offsetof(Frame, fp.mxcsr) == WEFT_FRAME_MXCSR &&
                offsetof(Frame, fp.x87) == WEFT_FRAME_X87 &&
                sizeof(Frame) == WEFT_FRAME_EXTRA);
  Frame frame;
  void* argument;
};

}  // namespace internal

// Inline, because a call that never returns would leave the return predictor
// one entry out of step for the context that is resumed.
template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  asm volatile("jmp {*|}%0"
               :
               : "a"(internal::kLeave<kFp>), "D"(new_sp), "S"(data)
               : "memory");
  __builtin_unreachable();
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_64_COMMON_H_
