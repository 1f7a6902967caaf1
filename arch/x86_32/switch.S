/* The out-of-line half of the back end for 32-bit x86. The frame and the state
 * in which a switch arrives are described in frame.h.
 *
 * The file claims no control-flow protection: neither system enforces any for
 * 32-bit code. */

#include "arch/assembly.h"
#include "weft/arch/x86/fp_control.h"
#include "weft/arch/x86_32/frame.h"
#include "arch/link_cfi.h"

#define EBX (WEFT_FRAME_SPAN + 0)
#define EDI (WEFT_FRAME_SPAN + 4)
#define EBP (WEFT_FRAME_SPAN + 8)
#define RETURN_ADDRESS (EBP + 4)
#define CFA (RETURN_ADDRESS + 4)

#define EXCHANGE_FIELD(field, slot)               \
  movl %fs:field, %edx; movl slot(%ecx), %ebp;    \
  movl %edx, slot(%esp); movl %ebp, %fs:field;

/* From a frame of the out-of-line switch, at esp. */
.macro RETURN_TO_CALLER
  movl EBP(%esp), %ebp
  movl WEFT_FRAME_ESI(%esp), %esi
  movl EBX(%esp), %ebx
  movl EDI(%esp), %edi
  movl RETURN_ADDRESS(%esp), %ecx
  leal CFA(%esp), %esp
  .cfi_def_cfa_offset 0
  .cfi_register %eip, %ecx
  .irp register, ebp, esi, ebx, edi
  .cfi_restore %\register
  .endr
  /* The return predictor holds the other side's address, so ret would miss. */
  jmpl *%ecx
.endm

/* Puts the resume address in esi, and that of weft_arch_load_fp_blindly in ebx. */
.macro FIND_ADDRESSES
#ifdef _WIN32
  movl $LOCAL(resume), %esi
  movl $SYMBOL(weft_arch_load_fp_blindly), %ebx
#else
  calll 1f
1:
  .cfi_adjust_cfa_offset 4
  popl %ebx
  .cfi_adjust_cfa_offset -4
  leal LOCAL(resume) - 1b(%ebx), %esi
2:
  addl $_GLOBAL_OFFSET_TABLE_ + (2b - 1b), %ebx
  movl weft_arch_load_fp_blindly@GOT(%ebx), %ebx
#endif
.endm

  .text

/* On the stack: old_sp, new_sp, data */
  .p2align 6
ENTRY weft_arch_switch_for_status
  .cfi_startproc
  movl 4(%esp), %eax
  movl 8(%esp), %edx
  movl 12(%esp), %ecx
#ifdef _WIN32
/* eax: old_sp, edx: new_sp, ecx: data. A Transfer is returned in eax and edx. */
INNER_ENTRY weft_arch_switch
#endif
  leal -RETURN_ADDRESS(%esp), %esp
  .cfi_def_cfa_offset CFA
  movl %ebp, EBP(%esp)
  movl %esi, WEFT_FRAME_ESI(%esp)
  movl %ebx, EBX(%esp)
  movl %edi, EDI(%esp)
  .cfi_offset %ebp, EBP - CFA
  .cfi_offset %esi, WEFT_FRAME_ESI - CFA
  .cfi_offset %ebx, EBX - CFA
  .cfi_offset %edi, EDI - CFA
  movl %eax, %edi
  movl %ecx, %eax
  movl %edx, %ecx
  FIND_ADDRESSES
  leal EBP(%esp), %edx
  movl %edx, WEFT_FRAME_EBP(%esp)
  movl %esi, WEFT_FRAME_PC(%esp)
  WEFT_FOR_EACH_THREAD_FIELD(EXCHANGE_FIELD)
  fnstcw WEFT_FRAME_X87(%esp)
  movzwl WEFT_FRAME_X87(%esp), %edx
  cmpw WEFT_FRAME_X87(%ecx), %dx
  jne LOCAL(load_x87)
LOCAL(x87_loaded):
  stmxcsr WEFT_FRAME_MXCSR(%esp)
  cmpb $0, (%ebx)
  jne LOCAL(load_mxcsr)
  movl WEFT_FRAME_MXCSR(%esp), %edx
  xorl WEFT_FRAME_MXCSR(%ecx), %edx
  testl $WEFT_MXCSR_CONTROL, %edx
  jz LOCAL(mxcsr_loaded)
LOCAL(load_mxcsr):
  ldmxcsr WEFT_FRAME_MXCSR(%ecx)
LOCAL(mxcsr_loaded):
  movl %esp, %edx
  movl %ecx, %esp
  /* The new frame may be of any kind. */
  .cfi_remember_state
  .cfi_undefined %eip
  /* Only now: a signal would have written to the old stack until here. */
  movl %edx, (%edi)
  cmpl %esi, WEFT_FRAME_PC(%ecx)
  jne LOCAL(other_kind)
  .cfi_restore_state
  .cfi_remember_state
  RETURN_TO_CALLER
LOCAL(other_kind):
  .cfi_undefined %eip
  jmpl *WEFT_FRAME_PC(%ecx)
  .cfi_restore_state
LOCAL(load_x87):
  /* The thread's sticky flags would trap once the target unmasks them. */
  fnclex
  fldcw WEFT_FRAME_X87(%ecx)
  jmp LOCAL(x87_loaded)
  /* The row for the suspended frame. */
  .cfi_def_cfa_offset CFA - WEFT_FRAME_SPAN
  ud2
  .cfi_def_cfa_offset CFA
LOCAL(resume):
  RETURN_TO_CALLER
END weft_arch_switch_for_status

/* Calls the entry of the primed frame at ecx, on a stack aligned to 16 bytes.
 * The entry never returns, so a real call would leave the return predictor one
 * step out for every later return of whoever resumed it. */
.macro CALL_ENTRY
  subl $4, %esp
  pushl WEFT_FRAME_SPAN(%ecx)
  pushl %edx
  pushl %eax
  calll 1f
1:
  addl $2f - 1b, (%esp)
  jmpl *WEFT_FRAME_ESI(%ecx)
2:
  ud2
.endm

/* Unwinders of both kinds stop here: no return address, and ebp is zero. */
  .p2align 4
  .cfi_startproc
  .cfi_undefined %eip
  ud2
INNER_ENTRY weft_arch_start
  movl WEFT_FRAME_EBP(%ecx), %ebp
  CALL_ENTRY
INNER_ENTRY weft_arch_stack_bottom
  ud2
END weft_arch_start

/* Here ebp is the link, and the caller is whichever frame that holds now. */
  .p2align 4
BEGIN_STACK_CROSSINGS
  .cfi_startproc
  .cfi_undefined %eip
  ud2
INNER_ENTRY weft_arch_start_linked
  movl WEFT_FRAME_EBP(%ecx), %ebp
  CFI_FOLLOW_LINK 5, 6, 8
  CALL_ENTRY
  .cfi_endproc

#ifndef _WIN32
/* On the stack: argument, function, aligned top */
  .p2align 4
ENTRY weft_arch_call_on_stack
  .cfi_startproc
  pushl %ebp
  .cfi_def_cfa_offset 8
  .cfi_offset %ebp, -8
  movl %esp, %ebp
  .cfi_def_cfa_register %ebp
  movl 16(%ebp), %esp
  subl $12, %esp
  pushl 8(%ebp)
  calll *12(%ebp)
  leave
  .cfi_def_cfa %esp, 4
  .cfi_restore %ebp
  ret
  .cfi_endproc
#endif
END_STACK_CROSSINGS
