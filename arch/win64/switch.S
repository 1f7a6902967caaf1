/* The out-of-line half of the Win64 back end. The frame and the state in which
 * a switch arrives are described in frame.h. */

#include "weft/arch/win64/frame.h"
#include "arch/x86_64/fp_control.inc"

#define R12 (WEFT_FRAME_EXTRA + 0)
#define R13 (WEFT_FRAME_EXTRA + 8)
#define R14 (WEFT_FRAME_EXTRA + 16)
#define R15 (WEFT_FRAME_EXTRA + 24)
/* Both sizes are 8 modulo 16, which aligns the frame. */
#define SYSV_SIZE (WEFT_FRAME_EXTRA + 32)
#define RDI (SYSV_SIZE + 0)
#define RSI (SYSV_SIZE + 8)
#define RESULT (SYSV_SIZE + 16)
#define XMM(n) (SYSV_SIZE + 24 + 16 * (n - 6))
#define WIN64_SIZE (XMM(16) + 8)

#define SAVE_FIELD(field, slot) movq %gs:field, %r8; movq %r8, slot(%rsp);
#define LOAD_FIELD(field, slot) movq slot(%rsp), %r8; movq %r8, %gs:field;

.macro ENTRY name
  .globl \name
  .def \name; .scl 2; .type 32; .endef
#ifdef WEFT_BUILDING_SHARED_LIBRARY
  .section .drectve, "yn"
  .ascii " -export:\name"
  .text
#endif
\name:
.endm

.macro SAVE register, slot
  movq \register, \slot(%rsp)
  .seh_savereg \register, \slot
.endm

/* Opens a frame with what a callee preserves under both conventions. */
.macro SAVE_COMMON size
  subq $\size, %rsp
  .seh_stackalloc \size
  SAVE %rbp, WEFT_FRAME_RBP
  SAVE %rbx, WEFT_FRAME_RBX
  SAVE %r12, R12
  SAVE %r13, R13
  SAVE %r14, R14
  SAVE %r15, R15
.endm

.macro BRANCH_IF_BLIND load
  cmpb $0, weft_arch_load_fp_blindly(%rip)
  jne \load
.endm

/* Goes to the frame at rsi with the data in rax, publishes this one at rdi, and
 * ends when this one is resumed, with the common registers restored. */
.macro SWAP keeps_fp=1
  leaq 3f(%rip), %r9
  movq %r9, WEFT_FRAME_PC(%rsp)
  WEFT_FOR_EACH_THREAD_FIELD(SAVE_FIELD)
  .if \keeps_fp
  SWITCH_FP %rsi
  .endif
  movq %rsp, %rdx
  movq %rsi, %rsp
  /* Only now: an exception would have written to the old stack until here. */
  movq %rdx, (%rdi)
  cmpq %r9, WEFT_FRAME_PC(%rsi)
  je 3f
  jmpq *WEFT_FRAME_PC(%rsi)
  .if \keeps_fp
  LOAD_X87 %rsi
  .endif
  int3
3:
  WEFT_FOR_EACH_THREAD_FIELD(LOAD_FIELD)
  movq WEFT_FRAME_RBP(%rsp), %rbp
  movq WEFT_FRAME_RBX(%rsp), %rbx
  movq R12(%rsp), %r12
  movq R13(%rsp), %r13
  movq R14(%rsp), %r14
  movq R15(%rsp), %r15
.endm

/* The return predictor holds the other side's address, so ret would miss. */
.macro RETURN size
  movq \size(%rsp), %rcx
  addq $\size + 8, %rsp
  jmpq *%rcx
.endm

/* For a Win64 caller, more registers are preserved. */
.macro SAVE_WIN64
  SAVE_COMMON WIN64_SIZE
  SAVE %rdi, RDI
  SAVE %rsi, RSI
  .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps %xmm\n, XMM(\n)(%rsp)
  .seh_savexmm %xmm\n, XMM(\n)
  .endr
  .seh_endprologue
.endm

.macro RETURN_WIN64
  movq RDI(%rsp), %rdi
  movq RSI(%rsp), %rsi
  .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps XMM(\n)(%rsp), %xmm\n
  .endr
  RETURN WIN64_SIZE
.endm

/* Win64. rcx: where the result goes, rdx: old_sp, r8: new_sp, r9: data */
.macro SWITCH name, keeps_fp
ENTRY \name
  .seh_proc \name
  SAVE_WIN64
  movq %rcx, RESULT(%rsp)
  movq %rdx, %rdi
  movq %r8, %rsi
  movq %r9, %rax
  SWAP \keeps_fp
  movq RESULT(%rsp), %rcx
  movq %rax, (%rcx)
  movq %rdx, 8(%rcx)
  movq %rcx, %rax
  RETURN_WIN64
  .seh_endproc
.endm

/* Tells Microsoft's linker that /guard:ehcont has nothing to list here. */
#ifdef _MSC_VER
  .def @feat.00; .scl 3; .type 0; .endef
  .globl @feat.00
  .set @feat.00, 0x4000
#endif

  .text
  .p2align 6
ENTRY weft_arch_switches_begin

/* In the guests' convention. A program names the one that it was compiled for,
 * and so cannot be linked with the other; see WEFT_REQUIRE_SCE_ABI. */
#ifdef WEFT_NO_GNU_EXTENSIONS
/* Win64. rcx: old_sp, rdx: new_sp, r8: data */
ENTRY weft_built_for_win64_guests
ENTRY weft_arch_switch_for_status
  .seh_proc weft_arch_switch_for_status
  SAVE_WIN64
  movq %rcx, %rdi
  movq %rdx, %rsi
  movq %r8, %rax
  SWAP
  RETURN_WIN64
  .seh_endproc
#else
/* System V. rdi: old_sp, rsi: new_sp, rdx: data */
ENTRY weft_built_for_sysv_guests
ENTRY weft_arch_switch_for_status
  .seh_proc weft_arch_switch_for_status
  SAVE_COMMON SYSV_SIZE
  .seh_endprologue
  movq %rdx, %rax
  SWAP
  RETURN SYSV_SIZE
  .seh_endproc
#endif

  .p2align 6
ENTRY weft_arch_switch_keeping_fp
  SWITCH weft_arch_switch, 1
  .p2align 6
  SWITCH weft_arch_switch_sharing_fp, 0

/* Calls the entry of the primed frame at rsp, with the 32 bytes at START_RSP as
 * its home space, and zero in the frame's last word. */
#define START_RSP 32
.macro START
  .seh_handler weft_arch_unhandled, @except
  .seh_endprologue
  WEFT_FOR_EACH_THREAD_FIELD(LOAD_FIELD)
  movq %rax, %rcx
  movq WEFT_FRAME_EXTRA(%rsp), %r8
  movq WEFT_FRAME_RBX(%rsp), %rax
  xorl %ebp, %ebp
  movq %rbp, WEFT_FRAME_EXTRA(%rsp)
  addq $START_RSP, %rsp
  callq *%rax
  ud2
.endm

/* An unwinder starts on the int3 before a trampoline. With no unwind data that
 * is a leaf, whose return address is the zero at the start of the frame. */
  .p2align 4
  int3

/* That zero, at the top of the stack, is the return address that ends a walk. */
ENTRY weft_arch_start
  .seh_proc weft_arch_start
  .seh_stackalloc WEFT_FRAME_EXTRA - START_RSP
  START
  .seh_endproc

  .p2align 4
  int3

/* Here a walk, and so a longjmp, goes on to the parent; see nested.cc. */
ENTRY weft_arch_start_nested
  .seh_proc weft_arch_start_nested
  .seh_pushframe
  .seh_pushreg %rbx
  .seh_pushreg %rbp
  .seh_stackalloc WEFT_FRAME_EXTRA + 16 - START_RSP
  START
  .seh_endproc

ENTRY weft_arch_switches_end

/* For a compiler with no inline assembly. rcx: an FpControl */
ENTRY weft_arch_store_fp
  stmxcsr (%rcx)
  fnstcw 4(%rcx)
  ret

ENTRY weft_arch_load_fp
  ldmxcsr (%rcx)
  fnclex
  fldcw 4(%rcx)
  ret

/* rcx: new_sp, rdx: data, r8b: whether to load floating-point control */
ENTRY weft_arch_leave_by_call
  movq %rcx, %rdi
  movq %rdx, %rsi
  testb %r8b, %r8b
  jz weft_arch_leave_sharing_fp
  jmp weft_arch_leave

/* Reached by a jump. rdi: new_sp, rsi: data */
  .p2align 4
ENTRY weft_arch_leave
  subq $WEFT_FRAME_TEB, %rsp
  SWITCH_FP %rdi, 0
ENTRY weft_arch_leave_sharing_fp
  movq %rsi, %rax
  xorl %edx, %edx
  movq %rdi, %rsp
  jmpq *WEFT_FRAME_PC(%rdi)
  LOAD_X87 %rdi

/* rcx: argument, rdx: function, r8: the StackFields of the new stack. The old
 * ones are kept where a frame has them, above an unused part. */
#define CALL_SIZE (WEFT_FRAME_EXTRA + 8)
#define ADOPT_FIELD(field, slot) movq slot - WEFT_FRAME_TEB(%r9), %r8; movq %r8, %gs:field;
  .p2align 4
ENTRY weft_arch_call_on_stack
  .seh_proc weft_arch_call_on_stack
  pushq %rbx
  .seh_pushreg %rbx
  subq $CALL_SIZE, %rsp
  .seh_stackalloc CALL_SIZE
  .seh_endprologue
  movq %r8, %r9
  WEFT_FOR_EACH_THREAD_FIELD(SAVE_FIELD)
  movq %rsp, %rbx
  jmp .Lcall
.Lreturned:
  movq %gs:0x10, %rax /* StackLimit */
  WEFT_FOR_EACH_THREAD_FIELD(LOAD_FIELD)
  addq $CALL_SIZE, %rsp
  popq %rbx
  ret
  .seh_endproc

/* The last frame of the new stack, laid out like that of weft_arch_start. */
.Lcall:
  .seh_proc .Lcall
  .seh_handler weft_arch_unhandled, @except
  .seh_stackalloc 40
  .seh_endprologue
  movq 8(%r9), %rsp /* StackFields::base */
  WEFT_FOR_EACH_THREAD_FIELD(ADOPT_FIELD)
  pushq $0
  subq $40, %rsp
  callq *%rdx
  movq %rbx, %rsp
  jmp .Lreturned
  .seh_endproc
