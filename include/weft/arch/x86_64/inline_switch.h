// The inline switch on x86-64. Each ABI draws the frame in its own frame.h.

#ifndef WEFT_ARCH_X86_64_INLINE_SWITCH_H_
#define WEFT_ARCH_X86_64_INLINE_SWITCH_H_

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"
#include "weft/arch/x86/fp_control.h"

#ifdef _WIN64
#include "weft/arch/win64/frame.h"
// A stack grows only by a touch of its next page, and the caller may not have
// touched the bottom of its own frame.
#define WEFT_TOUCH_STACK "testb %%al, (%%rsp)\n"
#else
#include "weft/arch/x86_64/frame.h"
#define WEFT_TOUCH_STACK
#endif

#define WEFT_READ_STACK_POINTER "{movq %%rsp, %0|mov %0, rsp}"

// Both are empty unless the caller is compiled with -masm=intel.
#define WEFT_ATT_SYNTAX "{|.att_syntax\n}"
#define WEFT_CALLERS_SYNTAX "{|.intel_syntax noprefix\n}"

#if defined(__CET__) && (__CET__ & 1)
#define WEFT_LANDING_PAD "endbr64\n"
#else
#define WEFT_LANDING_PAD
#endif

#define WEFT_SAVE_FIELD(field, slot) \
  "movq %%gs:" #field ", %%r8\nmovq %%r8, " #slot "(%%rsp)\n"
#define WEFT_LOAD_FIELD(field, slot) \
  "movq " #slot "(%%rsp), %%r8\nmovq %%r8, %%gs:" #field "\n"

// The frame is published only after rsp has moved: until then a signal would
// write to the old stack.
#define WEFT_JUMP_TO_TARGET \
  "movq %%rsp, %%rdx\n"     \
  "movq %%rsi, %%rsp\n"     \
  ".if %c[publish]\n"       \
  "  movq %%rdx, (%%rdi)\n" \
  ".endif\n"                \
  "jmpq *%c[pc](%%rsi)\n"

// Clang takes any register in a clobber list, GCC only those of the target.
#if defined(__clang__) || defined(__AVX512F__)
#define WEFT_AVX512_CLOBBERS                                                  \
  , "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",   \
      "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", \
      "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7"
#else
#define WEFT_AVX512_CLOBBERS
#endif

#if defined(__APX_F__) ||                                       \
    (defined(__clang__) && !defined(__apple_build_version__) && \
     __clang_major__ >= 19)
#define WEFT_APX_CLOBBERS                                                 \
  , "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", \
      "r26", "r27", "r28", "r29", "r30", "r31"
#else
#define WEFT_APX_CLOBBERS
#endif

// Only Clang keeps values in AMX tiles.
#ifdef __clang__
#define WEFT_TILE_CLOBBERS \
  , "tmm0", "tmm1", "tmm2", "tmm3", "tmm4", "tmm5", "tmm6", "tmm7"
#else
#define WEFT_TILE_CLOBBERS
#endif

#define WEFT_VECTOR_CLOBBERS                                              \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
      "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",                \
      "xmm15" WEFT_AVX512_CLOBBERS

// rbp and rbx go in the frame instead: a compiler may reserve them as frame and
// base pointer, and then refuses or ignores the clobber.
#define WEFT_CLOBBERS                                                     \
  "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "st", "st(1)",    \
      "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)", "mm0", "mm1", \
      "mm2", "mm3", "mm4", "mm5", "mm6", "mm7", "cc", "memory",           \
      WEFT_VECTOR_CLOBBERS WEFT_APX_CLOBBERS WEFT_TILE_CLOBBERS

namespace weft::arch::internal {

// `kCopy` makes the text of two instances differ, so that they are not merged.
template <Fp kFp, bool kPublish, int kCopy>
WEFT_ALWAYS_INLINE Transfer SwitchInPlace(void** old_sp, void* new_sp,
                                          void* data) noexcept {
  void* from;
  unsigned blindly;
  if constexpr (kFp == Fp::kKept) {
    blindly = weft_arch_load_fp_blindly;
  } else {
    asm volatile("" : "=r"(blindly));  // Any value will do, for no instruction.
  }
  if constexpr (!kPublish) asm volatile("" : "=r"(old_sp));
  // clang-format off
  asm volatile(
      "# copy %c[copy]\n"
      WEFT_ATT_SYNTAX
      WEFT_CFI_HIDE(16)
      WEFT_TOUCH_STACK
      "leaq -%c[span](%%rsp), %%rsp\n"
      "leaq 4f(%%rip), %%rdx\n"
      "movq %%rbp, %c[rbp](%%rsp)\n"
      "movq %%rdx, %c[pc](%%rsp)\n"
      "movq %%rbx, %c[rbx](%%rsp)\n"
      WEFT_FOR_EACH_THREAD_FIELD(WEFT_SAVE_FIELD)
      ".if %c[keep]\n"
      "  fnstcw %c[x87](%%rsp)\n"
      "  movzwl %c[x87](%%rsp), %%edx\n"
      "  cmpw %c[x87](%%rsi), %%dx\n"
      "  jne 5f\n"
      // Not 1: in Intel syntax, Clang takes "1b" for a binary number.
      "6:\n"
      "  stmxcsr %c[mxcsr](%%rsp)\n"
      "  testl %%ecx, %%ecx\n"
      "  jnz 3f\n"
      "  movl %c[mxcsr](%%rsp), %%ecx\n"
      "  xorl %c[mxcsr](%%rsi), %%ecx\n"
      // Clang drops the $ of an immediate under -masm=intel.
         WEFT_CALLERS_SYNTAX
      "  test{l %[control], %%ecx| ecx, %[control]}\n"
         WEFT_ATT_SYNTAX
      "  jnz 3f\n"
      ".endif\n"
      WEFT_JUMP_TO_TARGET
      ".if %c[keep]\n"
      "3:\n"
      "  ldmxcsr %c[mxcsr](%%rsi)\n"
         WEFT_JUMP_TO_TARGET
      "5:\n"
      // The thread's sticky flags would trap once the target unmasks them.
      "  fnclex\n"
      "  fldcw %c[x87](%%rsi)\n"
      "  jmp 6b\n"
      ".endif\n"
      WEFT_CFI_SHOW
      "ud2\n"
      WEFT_CFI_HIDE(16)
      "4:\n"
      WEFT_LANDING_PAD
      WEFT_FOR_EACH_THREAD_FIELD(WEFT_LOAD_FIELD)
      "movq %c[rbp](%%rsp), %%rbp\n"
      "movq %c[rbx](%%rsp), %%rbx\n"
      "leaq %c[span](%%rsp), %%rsp\n"
      WEFT_CFI_SHOW
      WEFT_CALLERS_SYNTAX
      : "+a"(data), "=d"(from), "+S"(new_sp), "+D"(old_sp), "+c"(blindly)
      : [keep] "i"(kFp == Fp::kKept ? 1 : 0), [publish] "i"(kPublish ? 1 : 0),
        [copy] "i"(kCopy), [span] "i"(WEFT_FRAME_SPAN),
        [rbp] "i"(WEFT_FRAME_RBP), [pc] "i"(WEFT_FRAME_PC),
        [rbx] "i"(WEFT_FRAME_RBX), [mxcsr] "i"(WEFT_FRAME_MXCSR),
        [x87] "i"(WEFT_FRAME_X87), [control] "i"(WEFT_MXCSR_CONTROL)
      : WEFT_CLOBBERS);
  // clang-format on
  return {data, from};
}

// Whether the function that this is inlined into may use vectors missing from
// WEFT_VECTOR_CLOBBERS, as one marked target("avx512f") does under GCC.
WEFT_ALWAYS_INLINE bool MayUseUnlistedVectors() noexcept {
#if defined(__clang__) || defined(__AVX512F__)
  return false;
#else
  // GCC prints %~ as "i" in a function that has AVX2, which AVX-512 implies,
  // and as "f" elsewhere. It does so after inlining, which no macro can.
  asm goto(".ifnc %~,f\njmp %l[wide]\n.endif" : : : : wide);
  return false;
wide:
  __attribute__((cold));
  return true;
#endif
}

WEFT_ALWAYS_INLINE bool MayUseUnlistedRegisters() noexcept {
#if !defined(__clang__) && __GNUC__ >= 14 && !defined(__APX_F__)
  return true;  // Nothing in a template reveals target("apxf").
#else
  return MayUseUnlistedVectors();
#endif
}

#ifdef __clang__
// Inlined, and so a constant, only in a function that may use AMX.
__attribute__((target("amx-tile"), const)) inline bool AmxProbe() noexcept {
  return true;
}
#endif

WEFT_ALWAYS_INLINE bool CompilerMayUseTiles() noexcept {
#ifdef __clang__
  return __builtin_constant_p(AmxProbe());
#else
  return false;
#endif
}

// A call destroys every register that an extension adds, and the compiler
// reloads a value no sooner than its next use, which is after the switch.
WEFT_LOCAL WEFT_OPAQUE inline void SpillUnlistedRegisters() noexcept {
  asm volatile("");
}

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  if (MayUseUnlistedRegisters()) {
    // The switch is the next use of its operands, so it gets copies that
    // nothing else uses. This also keeps a scheduler from moving work here.
    asm volatile("" : "+r"(old_sp), "+r"(new_sp), "+r"(data) : : "memory");
    SpillUnlistedRegisters();
    return SwitchInPlace<kFp, kPublish, 1>(old_sp, new_sp, data);
  }
  const Transfer transfer =
      SwitchInPlace<kFp, kPublish, 0>(old_sp, new_sp, data);
  // Another context may have changed the shapes of the tiles, which Clang loads
  // again only after a call.
  if (CompilerMayUseTiles()) SpillUnlistedRegisters();
  return transfer;
}

}  // namespace weft::arch::internal

namespace weft::arch {

// Inline, because a call that never returns would leave the return predictor
// one entry out of step for the context that is resumed.
template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  // Not kLeave: the address of a function in a DLL is no constant.
  const auto leave =
      kFp == Fp::kKept ? weft_arch_leave : weft_arch_leave_sharing_fp;
  asm volatile("jmp {*|}%0" : : "a"(leave), "D"(new_sp), "S"(data) : "memory");
  __builtin_unreachable();
}

}  // namespace weft::arch

#undef WEFT_APX_CLOBBERS
#undef WEFT_ATT_SYNTAX
#undef WEFT_CALLERS_SYNTAX
#undef WEFT_CLOBBERS
#undef WEFT_JUMP_TO_TARGET
#undef WEFT_LANDING_PAD
#undef WEFT_LOAD_FIELD
#undef WEFT_SAVE_FIELD
#undef WEFT_TOUCH_STACK
#undef WEFT_TILE_CLOBBERS

#endif  // WEFT_ARCH_X86_64_INLINE_SWITCH_H_
