/* For the assembly of System V and of Win64, after their frame.h. */

#include "weft/arch/x86/fp_control.h"

/* Saves floating-point control in the frame at rsp, and loads that of the frame
 * at `target`; inline_switch.h says when a load is skipped. Needs the macro
 * BRANCH_IF_BLIND, and LOAD_X87 somewhere near. Destroys rcx. With `saving` zero,
 * the frame is only scratch. */
.macro SWITCH_FP target, saving=1
  fnstcw WEFT_FRAME_X87(%rsp)
  movzwl WEFT_FRAME_X87(%rsp), %ecx
  cmpw WEFT_FRAME_X87(\target), %cx
  jne 84f
81:
  .if \saving
  stmxcsr WEFT_FRAME_MXCSR(%rsp)
  BRANCH_IF_BLIND 82f
  .else
  BRANCH_IF_BLIND 82f
  stmxcsr WEFT_FRAME_MXCSR(%rsp)
  .endif
  movl WEFT_FRAME_MXCSR(%rsp), %ecx
  xorl WEFT_FRAME_MXCSR(\target), %ecx
  testl $WEFT_MXCSR_CONTROL, %ecx
  jz 83f
82:
  ldmxcsr WEFT_FRAME_MXCSR(\target)
83:
.endm

/* The rare half of the SWITCH_FP before it, to be placed out of the way. */
.macro LOAD_X87 target
84:
  /* The thread's sticky flags would trap once the target unmasks them. */
  fnclex
  fldcw WEFT_FRAME_X87(\target)
  jmp 81b
.endm
