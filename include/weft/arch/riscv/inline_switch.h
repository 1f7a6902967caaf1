// The inline switch on RISC-V. The frame is drawn in frame.h.

#ifndef WEFT_ARCH_RISCV_INLINE_SWITCH_H_
#define WEFT_ARCH_RISCV_INLINE_SWITCH_H_

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/riscv/frame.h"
#include "weft/arch/types.h"

// A compiler that has vector registers takes them whatever the target, and
// assumes that any assembly changes vl, vtype and vxrm.
#if defined(__clang__) || __GNUC__ >= 13
#define WEFT_VECTOR_CLOBBERS                                                  \
  , "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", \
      "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21",   \
      "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31"
#else
#define WEFT_VECTOR_CLOBBERS
#endif

#define WEFT_LW WEFT_EXPANDED_STRING(WEFT_LOAD)
#define WEFT_SW WEFT_EXPANDED_STRING(WEFT_STORE)

namespace weft::arch::internal {

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  register void* a0 asm("a0") = data;
  register void* a1 asm("a1");
  register void* a2 asm("a2") = new_sp;
  register void** a3 asm("a3");
  if constexpr (kPublish) {
    a3 = old_sp;
  } else {
    asm volatile("" : "=r"(a3));  // Any value will do, for no instruction.
  }
  // clang-format off
  asm volatile(
      WEFT_CFI_HIDE(1)
      "addi sp, sp, -%[size]\n"
      "addi a1, sp, %[below]\n"
      "lla t2, 4f\n"
      WEFT_SW " s0, %[record](a1)\n"
      WEFT_SW " t2, %[pc](a1)\n"
      WEFT_SW " s0, %[fp](a1)\n"
      WEFT_SW " s1, %[base](a1)\n"
      WEFT_LW " t2, %[pc](a2)\n"
      ".if %[keep]\n"
      "  frrm t0\n"
         WEFT_SW " t0, %[frm](a1)\n"
         WEFT_LW " t1, %[frm](a2)\n"
      "  beq t0, t1, 2f\n"
      "  fsrm t1\n"
      "2:\n"
      ".endif\n"
      "addi sp, a2, -%[below]\n"
      // Only now: a signal would have written to the old stack until here.
      ".if %[publish]\n"
      "  fence rw, w\n"
         WEFT_SW " a1, 0(a3)\n"
      ".endif\n"
      "jr t2\n"
      WEFT_CFI_SHOW
      "unimp\nunimp\n"
      WEFT_CFI_HIDE(1)
      "4:\n"
      WEFT_LW " s0, %[below] + %[fp](sp)\n"
      WEFT_LW " s1, %[below] + %[base](sp)\n"
      "addi sp, sp, %[size]\n"
      WEFT_CFI_SHOW
      : "+r"(a0), "=r"(a1), "+r"(a2), "+r"(a3)
      : [keep] "i"(kFp == Fp::kKept ? WEFT_HAS_FRM : 0),
        [publish] "i"(kPublish ? 1 : 0), [below] "i"(WEFT_FRAME_BELOW),
        [size] "i"(WEFT_FRAME_BELOW + WEFT_FRAME_SPAN),
        [record] "i"(WEFT_FRAME_RECORD), [pc] "i"(WEFT_FRAME_PC),
        [fp] "i"(WEFT_FRAME_FP), [base] "i"(WEFT_FRAME_BASE),
        [frm] "i"(WEFT_FRAME_FRM)
      // s0 and s1 go in the frame instead: a compiler may reserve them as frame
      // and base pointer, and then refuses or ignores the clobber. gp and tp
      // belong to the thread.
      : "ra", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "a4", "a5", "a6", "a7",
        "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
        "f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10",
        "f11", "f12", "f13", "f14", "f15", "f16", "f17", "f18", "f19", "f20",
        "f21", "f22", "f23", "f24", "f25", "f26", "f27", "f28", "f29", "f30",
        "f31", "memory" WEFT_VECTOR_CLOBBERS);
  // clang-format on
  return {a0, a1};
}

}  // namespace weft::arch::internal

#undef WEFT_LW
#undef WEFT_SW
#undef WEFT_VECTOR_CLOBBERS

#endif  // WEFT_ARCH_RISCV_INLINE_SWITCH_H_
