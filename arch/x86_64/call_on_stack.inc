/* The body of weft_arch_call_on_stack on System V.
 * rdi: argument, rsi: function, rdx: aligned top */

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
