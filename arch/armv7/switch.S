/* The ARMv7 hard-float back end. The frame and the state in which a switch
 * arrives are described in frame.h. */

#include "arch/assembly.h"
#include "weft/arch/armv7/frame.h"

  .syntax unified
  .arm
  /* Exceptions and backtrace() use ARM's tables; the rows are for debuggers. */
  .cfi_sections .debug_frame

.macro BEGIN
  .fnstart
  .cfi_startproc
.endm

.macro FINISH name
  .fnend
  END \name
.endm

/* Leaves FPSCR in r5 and its control bits in r4. */
.macro READ_FP
  vmrs r5, fpscr
  movw r4, #(WEFT_FPSCR_CONTROL & 0xffff)
  movt r4, #(WEFT_FPSCR_CONTROL >> 16)
  and r4, r4, r5
.endm

/* After READ_FP, loads the control bits of the frame at r2 if they differ. */
.macro LOAD_FP
  ldr r6, [r2, #WEFT_FRAME_FPSCR]
  eors r6, r6, r4
  eorne r5, r5, r6
  vmsrne fpscr, r5
.endm

.macro SAVE
  push {r0, r1, r4-r12, lr}
  vpush {d8-d15}
.endm

  .text
  .p2align 4

/* An unwinder that interrupts a switch stops there. */
ENTRY weft_arch_switch
  BEGIN
  .cantunwind
  .cfi_undefined lr
INNER_ENTRY weft_arch_switch_keeping_fp
/* r0: result, r1: old_sp, r2: new_sp, r3: data */
.Lswitch:
  SAVE
  READ_FP
  str r4, [sp, #(WEFT_FRAME_BELOW + WEFT_FRAME_FPSCR)]
  LOAD_FP
.Lswap:
  add r4, sp, #WEFT_FRAME_BELOW
  sub sp, r2, #WEFT_FRAME_BELOW
  cmp r1, #0
  beq .Lresume
  /* Only now: a signal would have written to the old stack until here. */
  dmb ish
  str r4, [r1]
.Lresume:
  mov r0, r3
  mov r1, r4
  vpop {d8-d15}
  pop {r2-r12, lr}
  cmp r2, #0
  stmne r2, {r0, r1}
  bx lr

INNER_ENTRY weft_arch_switch_sharing_fp
  SAVE
  b .Lswap

/* r0: old_sp, r1: new_sp, r2: data */
INNER_ENTRY weft_arch_switch_for_status
  mov r3, r2
  mov r2, r1
  mov r1, r0
  mov r0, #0
  b .Lswitch

/* r0: new_sp, r1: data */
INNER_ENTRY weft_arch_leave
  mov r2, r0
  READ_FP
  LOAD_FP
INNER_ENTRY weft_arch_leave_sharing_fp
  sub sp, r0, #WEFT_FRAME_BELOW
  mov r3, r1
  mov r4, #0
  b .Lresume
  FINISH weft_arch_switch

/* The first trap keeps the address before the entry in the same table row. */
.macro TRAMPOLINE name
  .cfi_undefined lr
  udf #0
INNER_ENTRY \name
  mov r2, r5
  blx r4
  udf #0
.endm

/* The unwinder stops here. */
  BEGIN
  .cantunwind
  TRAMPOLINE weft_arch_start
INNER_ENTRY weft_arch_stack_bottom
  udf #0
  FINISH weft_arch_start

/* Here r6 is the link. */
  BEGIN
  .personality weft_arch_follow_link
  TRAMPOLINE weft_arch_start_linked
  FINISH weft_arch_start_linked

/* r0: argument, r1: function, r2: aligned top */
BEGIN_STACK_CROSSINGS
ENTRY weft_arch_call_on_stack
  BEGIN
  push {r11, lr}
  .save {r11, lr}
  .cfi_def_cfa_offset 8
  .cfi_offset r11, -8
  .cfi_offset lr, -4
  mov r11, sp
  .setfp r11, sp
  .cfi_def_cfa_register r11
  mov sp, r2
  blx r1
  mov sp, r11
  pop {r11, pc}
  .fnend
  .cfi_endproc
END_STACK_CROSSINGS
