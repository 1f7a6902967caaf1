/* Functions that compiled code calls with conventions of their own. */

  .text

/* Touches each page of a new frame of rax bytes. Like Microsoft's, it trusts
 * the thread's StackLimit, and writes to the pages below it. */
  .globl __chkstk
__chkstk:
  leaq 8(%rsp), %r10
  subq %rax, %r10
  movq %gs:0x10, %r11
1:
  cmpq %r11, %r10
  jae 2f
  subq $4096, %r11
  movb $0, (%r11)
  jmp 1b
2:
  ret

/* For /GS. */
  .globl __security_check_cookie
__security_check_cookie:
  cmpq __security_cookie(%rip), %rcx
  jne 1f
  ret
1:
  ud2

/* For /guard:cf, which passes the target of an indirect call in rax. Wine
 * checks no target, so this only shows that the call is made properly. */
dispatch:
  jmpq *%rax

  .data
  .p2align 3
  .globl __guard_dispatch_icall_fptr
__guard_dispatch_icall_fptr:
  .quad dispatch
