/* The out-of-line half of the x86-64 System V back end. The frame and the state
 * in which a switch arrives are described in frame.h. */

#include "weft/arch/frame.h"
#include "arch/x86_64/fp_control.inc"

#define R12 (WEFT_FRAME_EXTRA + 0)
#define R13 (WEFT_FRAME_EXTRA + 8)
#define R14 (WEFT_FRAME_EXTRA + 16)
#define R15 (WEFT_FRAME_EXTRA + 24)
#define RETURN_ADDRESS (WEFT_FRAME_EXTRA + 32)
#define CFA (RETURN_ADDRESS + 8)

.macro ENTRY name
  .globl \name
  .type \name, @function
\name:
.endm

.macro END name
  .cfi_endproc
  .size \name, . - \name
.endm

/* Where the out-of-line switch keeps its caller's registers. */
.macro CFI_SAVED
  .cfi_offset %rbp, WEFT_FRAME_RBP - CFA
  .cfi_offset %rbx, WEFT_FRAME_RBX - CFA
  .cfi_offset %r12, R12 - CFA
  .cfi_offset %r13, R13 - CFA
  .cfi_offset %r14, R14 - CFA
  .cfi_offset %r15, R15 - CFA
.endm

.macro BRANCH_IF_BLIND load
  movq weft_arch_load_fp_blindly@GOTPCREL(%rip), %rcx
  cmpb $0, (%rcx)
  jne \load
.endm

  .text

/* rdi: old_sp, rsi: new_sp, rdx: data */
  .p2align 6
ENTRY weft_arch_switch_for_status
ENTRY weft_arch_switch
  .cfi_startproc
  endbr64
  leaq -RETURN_ADDRESS(%rsp), %rsp
  .cfi_def_cfa_offset CFA
  leaq .Lresume(%rip), %r8
  movq %rbp, WEFT_FRAME_RBP(%rsp)
  movq %r8, WEFT_FRAME_PC(%rsp)
  movq %rbx, WEFT_FRAME_RBX(%rsp)
  movq %r12, R12(%rsp)
  movq %r13, R13(%rsp)
  movq %r14, R14(%rsp)
  movq %r15, R15(%rsp)
  CFI_SAVED
  fnstcw WEFT_FRAME_X87(%rsp)
  stmxcsr WEFT_FRAME_MXCSR(%rsp)
  movq %rdx, %rax
  BRANCH_IF_BLIND .Lload
  BRANCH_IF_FP_DIFFERS %rsi, .Lload
.Lswap:
  movq %rsp, %rdx
  movq %rsi, %rsp
  /* The new frame may be of any kind. */
  .cfi_remember_state
  .cfi_undefined %rip
  /* Only now: a signal would have written to the old stack until here. */
  movq %rdx, (%rdi)
  cmpq %r8, WEFT_FRAME_PC(%rsi)
  je .Lresume
  jmpq *WEFT_FRAME_PC(%rsi)
  .cfi_restore_state
.Lload:
  ldmxcsr WEFT_FRAME_MXCSR(%rsi)
  fldcw WEFT_FRAME_X87(%rsi)
  jmp .Lswap
  /* The row for the suspended frame. DW_CFA_def_cfa_sf, rsp, in units of -8. */
  .cfi_escape 0x12, 7, (WEFT_FRAME_SPAN - CFA) / 8
  int3
  .cfi_def_cfa %rsp, CFA
.Lresume:
  endbr64
  movq WEFT_FRAME_RBP(%rsp), %rbp
  movq WEFT_FRAME_RBX(%rsp), %rbx
  movq R12(%rsp), %r12
  movq R13(%rsp), %r13
  movq R14(%rsp), %r14
  movq R15(%rsp), %r15
  movq RETURN_ADDRESS(%rsp), %rcx
  leaq CFA(%rsp), %rsp
  .cfi_def_cfa_offset 0
  .cfi_register %rip, %rcx
  .irp register, %rbp, %rbx, %r12, %r13, %r14, %r15
  .cfi_restore \register
  .endr
  /* The return predictor holds the other side's address, so ret would miss.
   * A return address has no landing pad, hence notrack. */
  notrack jmpq *%rcx
END weft_arch_switch

/* rdi: new_sp, rsi: data. Reached by a jump. */
  .p2align 4
ENTRY weft_arch_leave
  .cfi_startproc
  .cfi_undefined %rip
  endbr64
  BRANCH_IF_BLIND .Lleave_loading
  leaq -WEFT_FRAME_SPAN(%rsp), %rsp
  fnstcw WEFT_FRAME_X87(%rsp)
  stmxcsr WEFT_FRAME_MXCSR(%rsp)
  BRANCH_IF_FP_DIFFERS %rdi, .Lleave_loading
  jmp .Lleave
.Lleave_loading:
  ldmxcsr WEFT_FRAME_MXCSR(%rdi)
  fldcw WEFT_FRAME_X87(%rdi)
ENTRY weft_arch_leave_sharing_fp
.Lleave:
  endbr64
  movq %rsi, %rax
  xorl %edx, %edx
  movq %rdi, %rsp
  jmpq *WEFT_FRAME_PC(%rdi)
END weft_arch_leave

/* Turns a switch's arrival at a primed frame into the arguments of its entry. */
.macro PREPARE_ENTRY
  endbr64
  movq WEFT_FRAME_RBP(%rsp), %rbp
  movq %rax, %rdi
  movq %rdx, %rsi
  movq WEFT_FRAME_EXTRA(%rsp), %rdx
.endm

/* Unwinders of both kinds stop here: no return address, and rbp is zero. */
  .p2align 4
  .cfi_startproc
  .cfi_undefined %rip
  int3
ENTRY weft_arch_start
  PREPARE_ENTRY
  callq *WEFT_FRAME_RBX(%rsp)
  ud2
/* The last address in the backtrace of a linked stack. */
ENTRY weft_arch_stack_bottom
  ud2
END weft_arch_start

/* DWARF operations for the rows below. */
#define PUSH_LINK_FRAME 0x76, 0, 0x06 /* breg6 0; deref */
#define IF_NULL_SKIP(n) 0x12, 0x30, 0x29, 0x28, n, 0 /* dup; lit0; eq; bra */
#define LOAD(offset) 0x23, offset, 0x06 /* plus_uconst; deref */
#define VALUE_OF(reg, length) 0x16, reg, length /* DW_CFA_val_expression */

/* Here rbp is the link, and the caller is whichever frame that holds now. It is
 * a signal frame so that debuggers accept a caller on another stack. */
  .p2align 4
  .cfi_startproc
  .cfi_signal_frame
  .cfi_undefined %rip
  int3
ENTRY weft_arch_start_linked
  PREPARE_ENTRY
  /* CFA = frame + WEFT_FRAME_SPAN */
  .cfi_escape 0x0f, 6, PUSH_LINK_FRAME, 0x23, 0x80 | (WEFT_FRAME_SPAN & 0x7f), WEFT_FRAME_SPAN >> 7
  .cfi_escape VALUE_OF(6, 12), PUSH_LINK_FRAME, IF_NULL_SKIP(3), LOAD(WEFT_FRAME_RBP)
  .cfi_escape VALUE_OF(3, 12), PUSH_LINK_FRAME, IF_NULL_SKIP(3), LOAD(WEFT_FRAME_RBX)
  /* rip = (frame ? frame : link)->pc - 1: dup; bra 3; drop; breg6 0; ...; lit1; minus */
  .cfi_escape VALUE_OF(16, 15), PUSH_LINK_FRAME, 0x12, 0x28, 3, 0, 0x13, 0x76, 0, LOAD(WEFT_FRAME_PC), 0x31, 0x1c
  callq *WEFT_FRAME_RBX(%rsp)
  ud2
END weft_arch_start_linked

/* rdi: argument, rsi: function, rdx: aligned top */
  .p2align 4
ENTRY weft_arch_call_on_stack
  .cfi_startproc
  .cfi_signal_frame
  endbr64
  pushq %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  movq %rdx, %rsp
  callq *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
END weft_arch_call_on_stack

/* Landing pads (IBT) are in place. The shadow stack is not switched, so its bit
 * stays clear, which also clears it for whatever links this file. */
  .section .note.gnu.property, "a"
  .p2align 3
  .long 4, 16, 5 /* name size, description size, NT_GNU_PROPERTY_TYPE_0 */
  .asciz "GNU"
  .long 0xc0000002, 4, 1, 0 /* GNU_PROPERTY_X86_FEATURE_1_AND: IBT */

  .section .note.GNU-stack, "", @progbits
