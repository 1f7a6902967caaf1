/* The out-of-line half of the x86-64 System V back end. The frame and the state
 * in which a switch arrives are described in frame.h. */

#include "arch/assembly.h"
#include "weft/arch/x86_64/frame.h"
#include "arch/link_cfi.h"
#include "arch/x86_64/fp_control.inc"

#define R12 (WEFT_FRAME_EXTRA + 0)
#define R13 (WEFT_FRAME_EXTRA + 8)
#define R14 (WEFT_FRAME_EXTRA + 16)
#define R15 (WEFT_FRAME_EXTRA + 24)
#define RBP (WEFT_FRAME_EXTRA + 32)
#define RETURN_ADDRESS (RBP + 8)
#define CFA (RETURN_ADDRESS + 8)

/* Where the out-of-line switch keeps its caller's registers. */
.macro CFI_SAVED
  .cfi_offset %rbp, RBP - CFA
  .cfi_offset %rbx, WEFT_FRAME_RBX - CFA
  .cfi_offset %r12, R12 - CFA
  .cfi_offset %r13, R13 - CFA
  .cfi_offset %r14, R14 - CFA
  .cfi_offset %r15, R15 - CFA
.endm

/* From a frame of the out-of-line switch, at rsp. */
.macro RETURN_TO_CALLER
  movq RBP(%rsp), %rbp
  movq WEFT_FRAME_RBX(%rsp), %rbx
  movq R12(%rsp), %r12
  movq R13(%rsp), %r13
  movq R14(%rsp), %r14
  movq R15(%rsp), %r15
  movq RETURN_ADDRESS(%rsp), %rcx
  leaq CFA(%rsp), %rsp
  .cfi_def_cfa_offset 0
  .cfi_register %rip, %rcx
  .irp register, rbp, rbx, r12, r13, r14, r15
  .cfi_restore %\register
  .endr
  /* The return predictor holds the other side's address, so ret would miss.
   * A return address has no landing pad, hence notrack. */
  notrack jmpq *%rcx
.endm

.macro BRANCH_IF_BLIND load
  movq SYMBOL(weft_arch_load_fp_blindly)@GOTPCREL(%rip), %rcx
  cmpb $0, (%rcx)
  jne \load
.endm

  .text

/* rdi: old_sp, rsi: new_sp, rdx: data */
.macro SWITCH name, keeps_fp
  .p2align 6
ENTRY \name
INNER_ENTRY \name\()_for_status
  .cfi_startproc
  endbr64
  leaq -RETURN_ADDRESS(%rsp), %rsp
  .cfi_def_cfa_offset CFA
  leaq 2f(%rip), %r8
  leaq RBP(%rsp), %rcx
  movq %rbp, RBP(%rsp)
  movq %rcx, WEFT_FRAME_RBP(%rsp)
  movq %r8, WEFT_FRAME_PC(%rsp)
  movq %rbx, WEFT_FRAME_RBX(%rsp)
  movq %r12, R12(%rsp)
  movq %r13, R13(%rsp)
  movq %r14, R14(%rsp)
  movq %r15, R15(%rsp)
  CFI_SAVED
  .if \keeps_fp
  SWITCH_FP %rsi
  .endif
  movq %rdx, %rax
  movq %rsp, %rdx
  movq %rsi, %rsp
  /* The new frame may be of any kind. */
  .cfi_remember_state
  .cfi_undefined %rip
  /* Only now: a signal would have written to the old stack until here. */
  movq %rdx, (%rdi)
  cmpq %r8, WEFT_FRAME_PC(%rsi)
  jne 1f
  .cfi_restore_state
  .cfi_remember_state
  RETURN_TO_CALLER
1:
  .cfi_undefined %rip
  jmpq *WEFT_FRAME_PC(%rsi)
  .cfi_restore_state
  .if \keeps_fp
  LOAD_X87 %rsi
  .endif
  /* The row for the suspended frame. DW_CFA_def_cfa_sf, rsp, in units of -8. */
  .cfi_escape 0x12, 7, (WEFT_FRAME_SPAN - CFA) / 8
  ud2
  .cfi_def_cfa %rsp, CFA
2:
  endbr64
  RETURN_TO_CALLER
END \name
.endm

SWITCH weft_arch_switch, 1
SWITCH weft_arch_switch_sharing_fp, 0

/* rdi: new_sp, rsi: data. Reached by a jump. */
  .p2align 4
ENTRY weft_arch_leave
  .cfi_startproc
  .cfi_undefined %rip
  endbr64
  leaq -WEFT_FRAME_SPAN(%rsp), %rsp
  SWITCH_FP %rdi, 0
INNER_ENTRY weft_arch_leave_sharing_fp
  endbr64
  movq %rsi, %rax
  xorl %edx, %edx
  movq %rdi, %rsp
  jmpq *WEFT_FRAME_PC(%rdi)
  LOAD_X87 %rdi
END weft_arch_leave

/* Turns a switch's arrival at a primed frame into the arguments of its entry. */
.macro PREPARE_ENTRY
  endbr64
  movq WEFT_FRAME_RBP(%rsp), %rbp
  movq %rax, %rdi
  movq %rdx, %rsi
  movq WEFT_FRAME_EXTRA(%rsp), %rdx
.endm

/* The entry never returns, so a real call would leave the return predictor one
 * step out for every later return of whoever resumed it. */
.macro CALL_ENTRY
  leaq 1f(%rip), %rax
  pushq %rax
  jmpq *WEFT_FRAME_RBX + 8(%rsp)
1:
  ud2
.endm

/* Unwinders of both kinds stop here: no return address, and rbp is zero. */
  .p2align 4
LOCAL_ENTRY weft_arch_start_trap
  .cfi_startproc
  .cfi_undefined %rip
  ud2
INNER_ENTRY weft_arch_start
  PREPARE_ENTRY
  CALL_ENTRY
INNER_ENTRY weft_arch_stack_bottom
  ud2
END weft_arch_start

/* Here rbp is the link, and the caller is whichever frame that holds now. */
  .p2align 4
BEGIN_STACK_CROSSINGS
  .cfi_startproc
  .cfi_undefined %rip
  ud2
INNER_ENTRY weft_arch_start_linked
  PREPARE_ENTRY
  CFI_FOLLOW_LINK 6, 3, 16
  CALL_ENTRY
  .cfi_endproc

/* rdi: argument, rsi: function, rdx: aligned top */
  .p2align 4
ENTRY weft_arch_call_on_stack
  .cfi_startproc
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
  .cfi_endproc
END_STACK_CROSSINGS

#include "arch/x86_64/features.inc"
