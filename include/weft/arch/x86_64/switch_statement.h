/* The inline switch on x86-64, as a statement that is valid in C and in C++.
 * Each ABI draws the frame in its own frame.h. */

#ifndef WEFT_ARCH_X86_64_SWITCH_STATEMENT_H_
#define WEFT_ARCH_X86_64_SWITCH_STATEMENT_H_

#include "weft/arch/attributes.h"
#include "weft/arch/x86/mxcsr.h"

#ifdef __cplusplus
#define WEFT_STATIC_IN_C
#define WEFT_NOEXCEPT noexcept
#define WEFT_SPILL_LINKAGE WEFT_LOCAL inline
#else
#define WEFT_STATIC_IN_C static
#define WEFT_NOEXCEPT
#define WEFT_SPILL_LINKAGE static __attribute__((unused))
#endif

#ifdef _WIN64
#include "weft/arch/win64/frame.h"
/* A stack grows only by a touch of its next page, and the caller may not have
 * touched the bottom of its own frame. */
#define WEFT_TOUCH_STACK "testb %%al, (%%rsp)\n"
#else
#include "weft/arch/x86_64/frame.h"
#define WEFT_TOUCH_STACK
#endif

/* Both are empty unless the caller is compiled with -masm=intel. */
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

/* The frame is published only after rsp has moved: until then a signal would
 * write to the old stack. */
#define WEFT_JUMP_TO_TARGET \
  "movq %%rsp, %%rdx\n"     \
  "movq %%rsi, %%rsp\n"     \
  ".if %c[publish]\n"       \
  "  movq %%rdx, (%%rdi)\n" \
  ".endif\n"                \
  "jmpq *%c[pc](%%rsi)\n"

/* Clang takes any register in a clobber list, GCC only those of the target. */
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

/* Only Clang keeps values in AMX tiles. */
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

/* rbp and rbx go in the frame instead: a compiler may reserve them as frame and
 * base pointer, and then refuses or ignores the clobber. */
#define WEFT_CLOBBERS                                                     \
  "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "st", "st(1)",    \
      "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)", "mm0", "mm1", \
      "mm2", "mm3", "mm4", "mm5", "mm6", "mm7", "cc", "memory",           \
      WEFT_VECTOR_CLOBBERS WEFT_APX_CLOBBERS WEFT_TILE_CLOBBERS

/* It uses the variables of WEFT_INLINE_SWITCH. `text_copy` makes the text of
 * two instances differ, so that they are not merged. */
/* clang-format off */
#define WEFT_SWITCH_IN_PLACE(keeps_fp, publishes, text_copy)                   \
  __asm__ volatile(                                                            \
      "# copy %c[copy]\n"                                                      \
      WEFT_ATT_SYNTAX                                                          \
      WEFT_CFI_HIDE(16)                                                        \
      WEFT_TOUCH_STACK                                                         \
      "leaq -%c[span](%%rsp), %%rsp\n"                                         \
      "leaq 4f(%%rip), %%rdx\n"                                                \
      "movq %%rbp, %c[rbp](%%rsp)\n"                                           \
      "movq %%rdx, %c[pc](%%rsp)\n"                                            \
      "movq %%rbx, %c[rbx](%%rsp)\n"                                           \
      WEFT_FOR_EACH_THREAD_FIELD(WEFT_SAVE_FIELD)                              \
      ".if %c[keep]\n"                                                         \
      "  fnstcw %c[x87](%%rsp)\n"                                              \
      "  movzwl %c[x87](%%rsp), %%edx\n"                                       \
      "  cmpw %c[x87](%%rsi), %%dx\n"                                          \
      "  jne 5f\n"                                                             \
      /* Not 1: in Intel syntax, Clang takes "1b" for a binary number. */      \
      "6:\n"                                                                   \
      "  stmxcsr %c[mxcsr](%%rsp)\n"                                           \
      "  testl %%ecx, %%ecx\n"                                                 \
      "  jnz 3f\n"                                                             \
      "  movl %c[mxcsr](%%rsp), %%ecx\n"                                       \
      "  xorl %c[mxcsr](%%rsi), %%ecx\n"                                       \
      /* Clang drops the $ of an immediate under -masm=intel. */               \
         WEFT_CALLERS_SYNTAX                                                   \
      "  test{l %[control], %%ecx| ecx, %[control]}\n"                         \
         WEFT_ATT_SYNTAX                                                       \
      "  jnz 3f\n"                                                             \
      ".endif\n"                                                               \
      WEFT_JUMP_TO_TARGET                                                      \
      ".if %c[keep]\n"                                                         \
      "3:\n"                                                                   \
      "  ldmxcsr %c[mxcsr](%%rsi)\n"                                           \
         WEFT_JUMP_TO_TARGET                                                   \
      "5:\n"                                                                   \
      /* The thread's sticky flags would trap once the target unmasks them. */ \
      "  fnclex\n"                                                             \
      "  fldcw %c[x87](%%rsi)\n"                                               \
      "  jmp 6b\n"                                                             \
      ".endif\n"                                                               \
      WEFT_CFI_SHOW                                                            \
      "ud2\n"                                                                  \
      WEFT_CFI_HIDE(16)                                                        \
      "4:\n"                                                                   \
      WEFT_LANDING_PAD                                                         \
      WEFT_FOR_EACH_THREAD_FIELD(WEFT_LOAD_FIELD)                              \
      "movq %c[rbp](%%rsp), %%rbp\n"                                           \
      "movq %c[rbx](%%rsp), %%rbx\n"                                           \
      "leaq %c[span](%%rsp), %%rsp\n"                                          \
      WEFT_CFI_SHOW                                                            \
      WEFT_CALLERS_SYNTAX                                                      \
      : "+a"(data), "=d"(from), "+S"(new_sp), "+D"(old_sp), "+c"(blindly)      \
      : [keep] "i"(keeps_fp), [publish] "i"(publishes),                        \
        [copy] "i"(text_copy), [span] "i"(WEFT_FRAME_SPAN),                    \
        [rbp] "i"(WEFT_FRAME_RBP), [pc] "i"(WEFT_FRAME_PC),                    \
        [rbx] "i"(WEFT_FRAME_RBX), [mxcsr] "i"(WEFT_FRAME_MXCSR),              \
        [x87] "i"(WEFT_FRAME_X87), [control] "i"(WEFT_MXCSR_CONTROL)           \
      : WEFT_CLOBBERS)
/* clang-format on */

/* Whether the function that this is inlined into may use vectors missing from
 * WEFT_VECTOR_CLOBBERS, as one marked target("avx512f") does under GCC. */
WEFT_STATIC_IN_C WEFT_ALWAYS_INLINE int weft_arch_may_use_unlisted_vectors(void)
    WEFT_NOEXCEPT {
#if defined(__clang__) || defined(__AVX512F__)
  return 0;
#else
  /* GCC prints %~ as "i" in a function that has AVX2, which AVX-512 implies,
   * and as "f" elsewhere. It does so after inlining, which no macro can. */
  __asm__ goto(".ifnc %~,f\njmp %l[wide]\n.endif" : : : : wide);
  return 0;
wide:
  __attribute__((cold));
  return 1;
#endif
}

WEFT_STATIC_IN_C WEFT_ALWAYS_INLINE int weft_arch_may_use_unlisted_registers(
    void) WEFT_NOEXCEPT {
#if !defined(__clang__) && __GNUC__ >= 14 && !defined(__APX_F__)
  return 1; /* Nothing in a template reveals target("apxf"). */
#else
  return weft_arch_may_use_unlisted_vectors();
#endif
}

#ifdef __clang__
/* Inlined, and so a constant, only in a function that may use AMX. */
__attribute__((target("amx-tile"), const)) WEFT_STATIC_IN_C inline int
weft_arch_amx_probe(void) WEFT_NOEXCEPT {
  return 1;
}
#endif

WEFT_STATIC_IN_C WEFT_ALWAYS_INLINE int weft_arch_may_use_tiles(void)
    WEFT_NOEXCEPT {
#ifdef __clang__
  return __builtin_constant_p(weft_arch_amx_probe());
#else
  return 0;
#endif
}

/* A call destroys every register that an extension adds, and the compiler
 * reloads a value no sooner than its next use, which is after the switch. */
WEFT_SPILL_LINKAGE WEFT_OPAQUE void weft_arch_spill_unlisted_registers(void)
    WEFT_NOEXCEPT {
  __asm__ volatile("");
}

/* Switches to the frame in the variable `new_sp` with `data`, and if it
 * `publishes`, stores the caller's frame at `old_sp`. Afterwards `data` and
 * `from` hold what has arrived. Both arguments are constants. */
#define WEFT_INLINE_SWITCH(keeps_fp, publishes)                                \
  do {                                                                         \
    unsigned blindly;                                                          \
    if (weft_arch_may_use_unlisted_registers()) {                              \
      /* The switch is the next use of its operands, so it gets copies that    \
       * nothing else uses. This also keeps a scheduler from moving work here. \
       */                                                                      \
      __asm__ volatile(""                                                      \
                       : "+r"(old_sp), "+r"(new_sp), "+r"(data)                \
                       :                                                       \
                       : "memory");                                            \
      weft_arch_spill_unlisted_registers();                                    \
      WEFT_SET_SWITCH_OPERANDS(keeps_fp, publishes);                           \
      WEFT_SWITCH_IN_PLACE(keeps_fp, publishes, 1);                            \
    } else {                                                                   \
      WEFT_SET_SWITCH_OPERANDS(keeps_fp, publishes);                           \
      WEFT_SWITCH_IN_PLACE(keeps_fp, publishes, 0);                            \
      /* Another context may have changed the shapes of the tiles, which Clang \
       * loads again only after a call. */                                     \
      if (weft_arch_may_use_tiles()) weft_arch_spill_unlisted_registers();     \
    }                                                                          \
  } while (0)

/* An operand that is not used gets any value, for no instruction. */
#define WEFT_SET_SWITCH_OPERANDS(keeps_fp, publishes) \
  if (keeps_fp) {                                     \
    blindly = weft_arch_load_fp_blindly;              \
  } else {                                            \
    __asm__ volatile("" : "=r"(blindly));             \
  }                                                   \
  if (!(publishes)) __asm__ volatile("" : "=r"(old_sp))

#endif /* WEFT_ARCH_X86_64_SWITCH_STATEMENT_H_ */
