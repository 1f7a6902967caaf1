// The inline switch on 32-bit x86. frame.h draws the frame.

#ifndef WEFT_ARCH_X86_32_INLINE_SWITCH_H_
#define WEFT_ARCH_X86_32_INLINE_SWITCH_H_

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"
#include "weft/arch/x86/fp_control.h"
#include "weft/arch/x86_32/frame.h"

// Both are empty unless the caller is compiled with -masm=intel.
#define WEFT_ATT_SYNTAX "{|.att_syntax\n}"
#define WEFT_CALLERS_SYNTAX "{|.intel_syntax noprefix\n}"

// A stack on Windows grows only by a touch of its next page, and the caller may
// not have touched the bottom of its own frame.
#ifdef _WIN32
#define WEFT_TOUCH_STACK "testb %%al, (%%esp)\n"
#else
#define WEFT_TOUCH_STACK
#endif

// Only a call can read eip. Processors keep a call to the next instruction out
// of their return predictor.
#ifdef __PIC__
#define WEFT_FIND_RESUME_ADDRESS \
  "calll 7f\n7:\npopl %%edx\nleal 4f-7b(%%edx), %%edx\n"
#else
#define WEFT_FIND_RESUME_ADDRESS "leal 4f, %%edx\n"
#endif

// clang-format off
#define WEFT_EXCHANGE_FIELD(field, slot) \
  "movl %%fs:" #field ", %%edx\n"        \
  "movl " #slot "(%%ecx), %%esi\n"       \
  "movl %%edx, " #slot "(%%esp)\n"       \
  "movl %%esi, %%fs:" #field "\n"
// clang-format on

// The frame is published only after esp has moved: until then a signal would
// write to the old stack.
#define WEFT_JUMP_TO_TARGET \
  ".if %c[leave]\n"         \
  "  xorl %%edx, %%edx\n"   \
  ".else\n"                 \
  "  movl %%esp, %%edx\n"   \
  ".endif\n"                \
  "movl %%ecx, %%esp\n"     \
  ".if %c[publish]\n"       \
  "  movl %%edx, (%%edi)\n" \
  ".endif\n"                \
  "jmpl *%c[pc](%%ecx)\n"

// Clang takes any register in a clobber list. GCC takes only those of the
// file's target, which by default has no vectors at all, while a function
// marked target("sse2") uses them. So under GCC a call destroys them instead.
#ifdef __clang__
#define WEFT_VECTOR_CLOBBERS                                                  \
  , "mm0", "mm1", "mm2", "mm3", "mm4", "mm5", "mm6", "mm7", "xmm0", "xmm1",   \
      "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "k0", "k1", "k2", "k3", \
      "k4", "k5", "k6", "k7"
#else
#define WEFT_VECTOR_CLOBBERS
#endif

namespace weft::arch::internal {

// What becomes of the caller's frame.
enum class OldFrame : char { kPassed, kPublished, kAbandoned };

template <Fp kFp, OldFrame kOld>
WEFT_ALWAYS_INLINE Transfer SwitchInPlace(void** old_sp, void* new_sp,
                                          void* data) noexcept {
  void* from;
  unsigned blindly;
  if constexpr (kFp == Fp::kKept) {
    blindly = weft_arch_load_fp_blindly;
  } else {
    asm volatile("" : "=r"(blindly));  // Any value will do, for no instruction.
  }
  if constexpr (kOld != OldFrame::kPublished) asm volatile("" : "=r"(old_sp));
  // ebp and esi go in the frame, and not among the clobbers: a compiler may
  // reserve them as frame and base pointer.
  // clang-format off
  asm volatile(
      WEFT_ATT_SYNTAX
      WEFT_CFI_HIDE(8)
      WEFT_TOUCH_STACK
      "leal -%c[span](%%esp), %%esp\n"
      WEFT_FIND_RESUME_ADDRESS
      "movl %%ebp, %c[ebp](%%esp)\n"
      "movl %%edx, %c[pc](%%esp)\n"
      "movl %%esi, %c[esi](%%esp)\n"
      WEFT_FOR_EACH_THREAD_FIELD(WEFT_EXCHANGE_FIELD)
      ".if %c[keep]\n"
      "  fnstcw %c[x87](%%esp)\n"
      "  movzwl %c[x87](%%esp), %%edx\n"
      "  cmpw %c[x87](%%ecx), %%dx\n"
      "  jne 5f\n"
      "6:\n"
      "  stmxcsr %c[mxcsr](%%esp)\n"
      "  testl %%ebx, %%ebx\n"
      "  jnz 3f\n"
      "  movl %c[mxcsr](%%esp), %%edx\n"
      "  xorl %c[mxcsr](%%ecx), %%edx\n"
      // Clang drops the $ of an immediate under -masm=intel.
         WEFT_CALLERS_SYNTAX
      "  test{l %[control], %%edx| edx, %[control]}\n"
         WEFT_ATT_SYNTAX
      "  jnz 3f\n"
      ".endif\n"
      WEFT_JUMP_TO_TARGET
      ".if %c[keep]\n"
      "3:\n"
      "  ldmxcsr %c[mxcsr](%%ecx)\n"
         WEFT_JUMP_TO_TARGET
      "5:\n"
      // The thread's sticky flags would trap once the target unmasks them.
      "  fnclex\n"
      "  fldcw %c[x87](%%ecx)\n"
      "  jmp 6b\n"
      ".endif\n"
      WEFT_CFI_SHOW
      "ud2\n"
      WEFT_CFI_HIDE(8)
      "4:\n"
      "movl %c[ebp](%%esp), %%ebp\n"
      "movl %c[esi](%%esp), %%esi\n"
      "leal %c[span](%%esp), %%esp\n"
      WEFT_CFI_SHOW
      WEFT_CALLERS_SYNTAX
      : "+a"(data), "=d"(from), "+c"(new_sp), "+D"(old_sp), "+b"(blindly)
      : [keep] "i"(kFp == Fp::kKept ? 1 : 0),
        [publish] "i"(kOld == OldFrame::kPublished ? 1 : 0),
        [leave] "i"(kOld == OldFrame::kAbandoned ? 1 : 0),
        [span] "i"(WEFT_FRAME_SPAN), [ebp] "i"(WEFT_FRAME_EBP),
        [pc] "i"(WEFT_FRAME_PC), [esi] "i"(WEFT_FRAME_ESI),
        [mxcsr] "i"(WEFT_FRAME_MXCSR), [x87] "i"(WEFT_FRAME_X87),
        [control] "i"(WEFT_MXCSR_CONTROL)
      : "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)",
        "cc", "memory" WEFT_VECTOR_CLOBBERS);
  // clang-format on
  return {data, from};
}

// The compiler reloads a vector no sooner than its next use, which is after the
// switch.
WEFT_LOCAL WEFT_OPAQUE inline void SpillVectors() noexcept { asm volatile(""); }

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
#ifndef __clang__
  // The switch is the next use of its operands, so it gets copies that nothing
  // else uses. This also keeps a scheduler from moving work here.
  if constexpr (kPublish) asm volatile("" : "+r"(old_sp));
  asm volatile("" : "+r"(new_sp), "+r"(data) : : "memory");
  SpillVectors();
#endif
  constexpr OldFrame kOld = kPublish ? OldFrame::kPublished : OldFrame::kPassed;
  return SwitchInPlace<kFp, kOld>(old_sp, new_sp, data);
}

}  // namespace weft::arch::internal

#undef WEFT_ATT_SYNTAX
#undef WEFT_CALLERS_SYNTAX
#undef WEFT_EXCHANGE_FIELD
#undef WEFT_FIND_RESUME_ADDRESS
#undef WEFT_JUMP_TO_TARGET
#undef WEFT_TOUCH_STACK
#undef WEFT_VECTOR_CLOBBERS

#endif  // WEFT_ARCH_X86_32_INLINE_SWITCH_H_
