/* The probes of conformance/abi/probe.h for Win64. */

#define GENERAL rbx, rbp, rdi, rsi, r12, r13, r14, r15
#define VECTORS 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

/* Both advance \file over a RegisterFile. */
.macro LOAD_ALL file
  .irp register, GENERAL
  movq (\file), %\register
  addq $16, \file
  .endr
  .irp n, VECTORS
  movaps (\file), %xmm\n
  addq $16, \file
  .endr
.endm

.macro STORE_ALL file
  .irp register, GENERAL
  movq %\register, (\file)
  addq $16, \file
  .endr
  .irp n, VECTORS
  movaps %xmm\n, (\file)
  addq $16, \file
  .endr
.endm

  .text

/* The frame holds the callee's home space, the caller's registers and `out`. */
#define OUT (32 + 18 * 16)
  .globl abi_call
abi_call:
  subq $OUT + 8, %rsp
  movq %r8, OUT(%rsp)
  leaq 32(%rsp), %rax
  STORE_ALL %rax
  LOAD_ALL %rdx
  movq %rcx, %rax
  movq 8(%rax), %rcx
  movq 16(%rax), %rdx
  movq 24(%rax), %r8
  xorl %r9d, %r9d
  callq *(%rax)
  movq OUT(%rsp), %rax
  STORE_ALL %rax
  leaq 32(%rsp), %rax
  LOAD_ALL %rax
  addq $OUT + 8, %rsp
  ret

/* These two work in their home space. */
  .globl abi_read_fp
abi_read_fp:
  stmxcsr 8(%rsp)
  fnstcw 10(%rsp)
  movl 8(%rsp), %eax
  ret

  .globl abi_write_fp
abi_write_fp:
  movl %ecx, 8(%rsp)
  fldcw 10(%rsp)
  movw $0, 10(%rsp)
  ldmxcsr 8(%rsp)
  ret
