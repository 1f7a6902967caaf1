/* The out-of-line half of the RISC-V back end. The frame and the state in which
 * a switch arrives are described in frame.h. */

#include "arch/assembly.h"
#include "weft/arch/riscv/frame.h"
#include "arch/link_cfi.h"

/* Offsets from sp, which stays below the floating-point spills. */
#define FRAME WEFT_FRAME_BELOW
#define CFA (FRAME + 16 * WEFT_WORD)

/* Runs `action register, offset, store, load` for each preserved register. */
.macro FOR_EACH_SAVED action
  \action ra, (CFA - WEFT_WORD), WEFT_STORE, WEFT_LOAD
  \action s0, (CFA - 2 * WEFT_WORD), WEFT_STORE, WEFT_LOAD
  \action s1, (FRAME + WEFT_FRAME_BASE), WEFT_STORE, WEFT_LOAD
  .irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  \action s\n, (FRAME + WEFT_FRAME_EXTRA + (\n - 2) * WEFT_WORD), WEFT_STORE, WEFT_LOAD
  .endr
#if WEFT_FLOAT
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  \action fs\n, (\n * WEFT_FLOAT), WEFT_STORE_FLOAT, WEFT_LOAD_FLOAT
  .endr
#endif
.endm

.macro SAVE register, offset, store, load
  \store \register, \offset(sp)
  .cfi_offset \register, \offset - CFA
.endm

.macro RELOAD register, offset, store, load
  \load \register, \offset(sp)
.endm

.macro FORGET register, offset, store, load
  .cfi_restore \register
.endm

/* Loads frm from the frame at `target`, and leaves the old mode in t0. */
.macro LOAD_FRM target
#if WEFT_HAS_FRM
  frrm t0
  WEFT_LOAD t1, WEFT_FRAME_FRM(\target)
  beq t0, t1, 1f
  fsrm t1
1:
#endif
.endm

.macro TRAP
  unimp
  unimp
.endm

/* The trap before a resume address, with the row for the suspended frame. */
.macro SUSPENDED
  .cfi_def_cfa_offset CFA - FRAME - WEFT_FRAME_SPAN
  TRAP
  .cfi_def_cfa_offset CFA
.endm

  .text

/* a0: old_sp, a1: new_sp, a2: data */
  .p2align 2
ENTRY weft_arch_switch_for_status
  .cfi_startproc
#if __riscv_xlen == 64
  lla t2, .Lresume_with_status
  j .Lsave
#endif
INNER_ENTRY weft_arch_switch
  lla t2, .Lresume
.Lsave:
  addi sp, sp, -CFA
  .cfi_def_cfa_offset CFA
  FOR_EACH_SAVED SAVE
  addi s0, sp, CFA
  addi a3, sp, FRAME
  WEFT_STORE s0, WEFT_FRAME_RECORD(a3)
  WEFT_STORE t2, WEFT_FRAME_PC(a3)
  WEFT_STORE s0, WEFT_FRAME_FP(a3)
  LOAD_FRM a1
#if WEFT_HAS_FRM
  WEFT_STORE t0, WEFT_FRAME_FRM(a3)
#endif
  WEFT_LOAD t2, WEFT_FRAME_PC(a1)
  addi sp, a1, -FRAME
  /* The new frame may be of any kind. */
  .cfi_remember_state
  .cfi_undefined ra
  /* Only now: a signal would have written to the old stack until here. */
  fence rw, w
  WEFT_STORE a3, 0(a0)
  mv a0, a2
  mv a1, a3
  jr t2
  .cfi_restore_state
#if __riscv_xlen == 64
  SUSPENDED
.Lresume_with_status:
  /* Callers rely on a 32-bit result being sign-extended. */
  sext.w a0, a0
  j .Lresume
#endif
  SUSPENDED
.Lresume:
  FOR_EACH_SAVED RELOAD
  addi sp, sp, CFA
  .cfi_def_cfa_offset 0
  FOR_EACH_SAVED FORGET
  /* The return predictor holds the other side's address, so ret would miss. */
  mv t2, ra
  jr t2
END weft_arch_switch_for_status

/* a0: new_sp, a1: data. Reached by a jump. */
  .p2align 2
ENTRY weft_arch_leave
  .cfi_startproc
  .cfi_undefined ra
  LOAD_FRM a0
INNER_ENTRY weft_arch_leave_sharing_fp
  WEFT_LOAD t2, WEFT_FRAME_PC(a0)
  addi sp, a0, -FRAME
  mv a0, a1
  li a1, 0
  jr t2
END weft_arch_leave

/* Takes a primed frame's entry and argument, and brings sp back to it. */
.macro PREPARE_ENTRY
  addi sp, sp, FRAME
  WEFT_LOAD s0, WEFT_FRAME_FP(sp)
  WEFT_LOAD s1, WEFT_FRAME_BASE(sp)
  WEFT_LOAD a2, WEFT_FRAME_EXTRA(sp)
.endm

/* Unwinders of both kinds stop here: no return address, and s0 is zero. */
  .p2align 2
  .cfi_startproc
  .cfi_undefined ra
  TRAP
INNER_ENTRY weft_arch_start
  PREPARE_ENTRY
  jalr s1
  unimp
INNER_ENTRY weft_arch_stack_bottom
  unimp
END weft_arch_start

/* Here s0 is the end of the link. */
  .p2align 2
BEGIN_STACK_CROSSINGS
  .cfi_startproc
  .cfi_undefined ra
  TRAP
INNER_ENTRY weft_arch_start_linked
  PREPARE_ENTRY
  CFI_FOLLOW_LINK 8, 9, 1
  jalr s1
  unimp
  .cfi_endproc

/* a0: argument, a1: function, a2: aligned top */
  .p2align 2
ENTRY weft_arch_call_on_stack
  .cfi_startproc
  addi sp, sp, -16
  .cfi_def_cfa_offset 16
  WEFT_STORE ra, 16 - WEFT_WORD(sp)
  WEFT_STORE s0, 16 - 2 * WEFT_WORD(sp)
  .cfi_offset ra, -WEFT_WORD
  .cfi_offset s0, -2 * WEFT_WORD
  addi s0, sp, 16
  .cfi_def_cfa s0, 0
  /* The function's frame address is this sp, so keep it inside the stack. */
  addi sp, a2, -16
  jalr a1
  addi sp, s0, -16
  .cfi_def_cfa sp, 16
  WEFT_LOAD ra, 16 - WEFT_WORD(sp)
  WEFT_LOAD s0, 16 - 2 * WEFT_WORD(sp)
  addi sp, sp, 16
  .cfi_def_cfa_offset 0
  .cfi_restore ra
  .cfi_restore s0
  ret
  .cfi_endproc
END_STACK_CROSSINGS
