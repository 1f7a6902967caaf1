// The inline switch on AArch64. The frame is drawn in frame.h.

#ifndef WEFT_ARCH_AARCH64_INLINE_SWITCH_H_
#define WEFT_ARCH_AARCH64_INLINE_SWITCH_H_

#include "weft/arch/aarch64/frame.h"
#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"

#ifdef __ARM_FEATURE_BTI_DEFAULT
#define WEFT_LANDING_PAD "hint 36\n"  // bti j
#else
#define WEFT_LANDING_PAD
#endif

namespace weft::arch::internal {

// No macro tells whether x18 is reserved. Naming it is harmless if it is, since
// the switch never writes it, but Clang warns.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-asm"
#endif

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  register void* x0 asm("x0") = data;
  register void* x1 asm("x1");
  register void* x2 asm("x2") = new_sp;
  register void** x3 asm("x3");
  if constexpr (kPublish) {
    x3 = old_sp;
  } else {
    asm volatile("" : "=r"(x3));  // Any value will do, for no instruction.
  }
  // clang-format off
  asm volatile(
      WEFT_CFI_HIDE(30)
      "adr x16, 4f\n"
      "stp x29, x16, [sp, -%c[span]]!\n"
      ".if %c[keep]\n"
      "  mrs x9, fpcr\n"
      "  stp x19, x9, [sp, %c[base]]\n"
      ".else\n"
      "  stp x19, xzr, [sp, %c[base]]\n"
      ".endif\n"
      "ldp x29, x16, [x2]\n"
      "ldp x19, x10, [x2, %c[base]]\n"
      ".if %c[keep]\n"
      "  cmp x9, x10\n"
      "  b.ne 3f\n"
      ".else\n"
      "  tbnz x10, %c[gcs_bit], 3f\n"
      ".endif\n"
      "2:\n"
      "mov x1, sp\n"
      "sub sp, x2, %c[below]\n"
      // Only now: a signal would have written to the old stack until here.
      ".if %c[publish]\n"
      "  stlr x1, [x3]\n"
      ".endif\n"
      "br x16\n"
      "3:\n"
      ".if %c[keep]\n"
      "  mov w11, w10\n"
      "  msr fpcr, x11\n"
      "  tbz x10, %c[gcs_bit], 2b\n"
      "  bfxil x10, x9, 0, 32\n"
      ".endif\n"
      "ldr x11, [x2, %c[gcs]]\n"
      "sys #3, c7, c7, #2, x11\n"   // gcsss1
      "sysl x11, #3, c7, c7, #3\n"  // gcsss2
      "stp x10, x11, [sp, %c[control]]\n"
      "b 2b\n"
      WEFT_CFI_SHOW
      "brk 1\nbrk 1\n"
      WEFT_CFI_HIDE(30)
      "4:\n"
      WEFT_LANDING_PAD
      "add sp, sp, %c[below] + %c[span]\n"
      WEFT_CFI_SHOW
      : "+r"(x0), "=r"(x1), "+r"(x2), "+r"(x3)
      : [keep] "i"(kFp == Fp::kKept ? 1 : 0), [publish] "i"(kPublish ? 1 : 0),
        [span] "i"(WEFT_FRAME_SPAN), [below] "i"(WEFT_FRAME_BELOW),
        [base] "i"(WEFT_FRAME_BASE), [control] "i"(WEFT_FRAME_CONTROL),
        [gcs] "i"(WEFT_FRAME_GCS), [gcs_bit] "i"(WEFT_CONTROL_GCS_BIT)
      // x29 and x19 go in the frame instead: a compiler may reserve them as
      // frame and base pointer, and then refuses or ignores the clobber. Both
      // compilers take SVE's registers whatever the target, and v covers z.
      : "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
        "x15", "x16", "x17", "x18", "x20", "x21", "x22", "x23", "x24", "x25",
        "x26", "x27", "x28", "x30",
        "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10",
        "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20",
        "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30",
        "v31",
        "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10",
        "p11", "p12", "p13", "p14", "p15", "cc", "memory");
  // clang-format on
  return {x0, x1};
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

}  // namespace weft::arch::internal

#undef WEFT_LANDING_PAD

#endif  // WEFT_ARCH_AARCH64_INLINE_SWITCH_H_
