/* The probes of conformance/abi/probe.h for 32-bit x86. System V and Windows
 * preserve the same registers, and pass arguments alike. */

#include "arch/assembly.h"

.macro FUNCTION name
  ENTRY \name
  .cfi_startproc
  .cfi_undefined %eip
.endm

#define PRESERVED ebx, ebp, esi, edi

  .text

FUNCTION abi_call
  .irp register, PRESERVED
  pushl %\register
  .endr
  movl 24(%esp), %eax
  .irp register, PRESERVED
  movl (%eax), %\register
  addl $16, %eax
  .endr
  /* With these, the stack is aligned to 16 bytes again. */
  movl 20(%esp), %eax
  pushl 12(%eax)
  pushl 8(%eax)
  pushl 4(%eax)
  calll *(%eax)
  addl $12, %esp
  movl 28(%esp), %eax
  .irp register, PRESERVED
  movl %\register, (%eax)
  addl $16, %eax
  .endr
  .irp register, edi, esi, ebp, ebx
  popl %\register
  .endr
  ret
END abi_call

/* A state is MXCSR, with the x87 control word in the upper half. */
FUNCTION abi_read_fp
  pushl %eax
  stmxcsr (%esp)
  fnstcw 2(%esp)
  popl %eax
  ret
END abi_read_fp

FUNCTION abi_write_fp
  pushl 4(%esp)
  fldcw 2(%esp)
  movw $0, 2(%esp)
  ldmxcsr (%esp)
  popl %eax
  ret
END abi_write_fp

/* On the stack: whether the CPU has AVX-512 */
FUNCTION abi_trash
  cmpl $0, 4(%esp)
  je 1f
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  kxnorw %k\n, %k\n, %k\n
  .endr
1:
  /* The MMX registers are also the x87 stack. */
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  pcmpeqb %xmm\n, %xmm\n
  pcmpeqb %mm\n, %mm\n
  .endr
  emms
  .irp register, eax, ecx, edx
  movl $-1, %\register
  .endr
  ret
END abi_trash

FUNCTION abi_toggle_trap_flag
  pushfl
  xorl $0x100, (%esp)
  popfl
  ret
END abi_toggle_trap_flag
