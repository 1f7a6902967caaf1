/* For the assembly of System V and of Win64, after their frame.h. */

/* Goes to `load` if the frame at `target` needs its floating-point control
 * loaded, given the current state in the frame at rsp. Destroys ecx. */
.macro BRANCH_IF_FP_DIFFERS target, load
  movl WEFT_FRAME_MXCSR(%rsp), %ecx
  xorl WEFT_FRAME_MXCSR(\target), %ecx
  testl $WEFT_MXCSR_CONTROL, %ecx
  jnz \load
  movzwl WEFT_FRAME_X87(%rsp), %ecx
  cmpw WEFT_FRAME_X87(\target), %cx
  jne \load
.endm
