// The part of the contract that System V and Win64 meet in the same way.

#ifndef WEFT_ARCH_X86_64_COMMON_H_
#define WEFT_ARCH_X86_64_COMMON_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"  // IWYU pragma: export
#include "weft/arch/types.h"
#include "weft/arch/x86/fp_control.h"  // IWYU pragma: export

#if WEFT_GNU_EXTENSIONS
#include "weft/arch/x86_64/inline_switch.h"
#else
#include "weft/arch/win64/called_switch.h"
#endif

namespace weft::arch {

namespace internal {

// `ThreadFields` is what the system keeps per thread about the running stack.
template <typename ThreadFields>
struct FrameWith {
  void* rbp;
  void (*pc)();
  Entry rbx;
  FpControl fp;
  WEFT_NO_UNIQUE_ADDRESS ThreadFields stack;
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

}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_64_COMMON_H_
