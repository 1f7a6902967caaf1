/* The probes of conformance/abi/probe.h for x86-64 System V. */

#include "arch/assembly.h"

.macro FUNCTION name
  ENTRY \name
  .cfi_startproc
  .cfi_undefined %rip
  endbr64
.endm

#define PRESERVED rbx, rbp, r12, r13, r14, r15

  .text

FUNCTION abi_call
  .irp register, PRESERVED, rdx
  pushq %\register
  .endr
  .irp register, PRESERVED
  movq (%rsi), %\register
  addq $16, %rsi
  .endr
  movq %rdi, %rax
  movq 8(%rax), %rdi
  movq 16(%rax), %rsi
  movq 24(%rax), %rdx
  callq *(%rax)
  popq %rax
  .irp register, PRESERVED
  movq %\register, (%rax)
  addq $16, %rax
  .endr
  .irp register, r15, r14, r13, r12, rbp, rbx
  popq %\register
  .endr
  ret
END abi_call

/* A state is MXCSR, with the x87 control word in the upper half. */
FUNCTION abi_read_fp
  stmxcsr -4(%rsp)
  fnstcw -2(%rsp)
  movl -4(%rsp), %eax
  ret
END abi_read_fp

FUNCTION abi_write_fp
  movl %edi, -4(%rsp)
  fldcw -2(%rsp)
  movw $0, -2(%rsp)
  ldmxcsr -4(%rsp)
  ret
END abi_write_fp

/* edi: whether the CPU has AVX-512 */
FUNCTION abi_trash
  testl %edi, %edi
  jz 1f
  .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  vpternlogd $0xff, %zmm\n, %zmm\n, %zmm\n
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  kxnorw %k\n, %k\n, %k\n
  .endr
1:
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  pcmpeqb %xmm\n, %xmm\n
  .endr
  /* These are also the x87 stack. */
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  pcmpeqb %mm\n, %mm\n
  .endr
  emms
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  movq $-1, %\register
  .endr
  ret
END abi_trash

FUNCTION abi_toggle_trap_flag
  pushfq
  xorl $0x100, (%rsp)
  popfq
  ret
END abi_toggle_trap_flag
