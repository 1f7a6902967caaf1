/* The out-of-line half of the AArch64 back end. The frame and the state in
 * which a switch arrives are described in frame.h. */

#include "arch/assembly.h"
#include "weft/arch/aarch64/frame.h"
#include "arch/link_cfi.h"

/* Offsets from sp, which stays below the floating-point spills. */
#define FRAME WEFT_FRAME_BELOW
#define X20 (FRAME + WEFT_FRAME_EXTRA)
#define RECORD (X20 + 72)
#define CFA (RECORD + 16)

/* Hints, which older CPUs ignore. */
#define BTI_C hint 34
#define BTI_J hint 36
#define BTI_JC hint 38

#define FEATURE_BTI 1
#define FEATURE_GCS 4
#ifdef __ARM_FEATURE_PAC_DEFAULT
#define FEATURE_PAC 2
#else
#define FEATURE_PAC 0
#endif

/* Signs (25, paciasp) or authenticates (29, autiasp) x30. Resume addresses are
 * not signed, so a primed frame needs no key. */
.macro PAC operation
#if FEATURE_PAC
  hint \operation
  .cfi_negate_ra_state
#endif
.endm

.macro TRAP
  brk 1
  brk 1
.endm

.macro SAVE first, second, offset
  stp \first, \second, [sp, \offset]
  .cfi_offset \first, \offset - CFA
  .cfi_offset \second, \offset + 8 - CFA
.endm

/* Loads FPCR from the control word in x10, unless w9 equals it. */
.macro LOAD_FPCR
  cmp w9, w10
  b.eq 1f
  mov w11, w10
  msr fpcr, x11
1:
.endm

/* Moves to the guarded control stack of the frame at `target`, and leaves the
 * old one's cap in x11. */
.macro SWAP_GCS target
  ldr x11, [\target, WEFT_FRAME_GCS]
  sys #3, c7, c7, #2, x11 /* gcsss1 */
  sysl x11, #3, c7, c7, #3 /* gcsss2 */
.endm

  .text

/* x0: old_sp, x1: new_sp, x2: data */
  .p2align 6
ENTRY weft_arch_switch
INNER_ENTRY weft_arch_switch_for_status
  .cfi_startproc
  BTI_C
  PAC 25
  sub sp, sp, CFA
  .cfi_def_cfa_offset CFA
  SAVE d8, d9, 0
  SAVE d10, d11, 16
  SAVE d12, d13, 32
  SAVE d14, d15, 48
  str x20, [sp, X20]
  .cfi_offset x20, X20 - CFA
  SAVE x21, x22, (X20 + 8)
  SAVE x23, x24, (X20 + 24)
  SAVE x25, x26, (X20 + 40)
  SAVE x27, x28, (X20 + 56)
  SAVE x29, x30, RECORD
  add x29, sp, RECORD
  adr x16, LOCAL(resume)
  mrs x9, fpcr
  stp x29, x16, [sp, FRAME + WEFT_FRAME_FP]
  stp x19, x9, [sp, FRAME + WEFT_FRAME_BASE]
  .cfi_offset x19, FRAME + WEFT_FRAME_BASE - CFA
  ldp x29, x16, [x1, WEFT_FRAME_FP]
  ldp x19, x10, [x1, WEFT_FRAME_BASE]
  cmp x9, x10
  b.ne LOCAL(load)
LOCAL(swap):
  add x9, sp, FRAME
  sub sp, x1, FRAME
  /* The new frame may be of any kind. */
  .cfi_remember_state
  .cfi_undefined x30
  /* Only now: a signal would have written to the old stack until here. */
  stlr x9, [x0]
  mov x0, x2
  mov x1, x9
  br x16
  .cfi_restore_state
LOCAL(load):
  LOAD_FPCR
  tbz x10, WEFT_CONTROL_GCS_BIT, LOCAL(swap)
  bfxil x10, x9, 0, 32
  SWAP_GCS x1
  stp x10, x11, [sp, FRAME + WEFT_FRAME_CONTROL]
  b LOCAL(swap)
  /* The row for the suspended frame. */
  .cfi_def_cfa_offset CFA - FRAME - WEFT_FRAME_SPAN
  TRAP
  .cfi_def_cfa_offset CFA
LOCAL(resume):
  BTI_J
  ldp d8, d9, [sp]
  ldp d10, d11, [sp, 16]
  ldp d12, d13, [sp, 32]
  ldp d14, d15, [sp, 48]
  ldr x20, [sp, X20]
  ldp x21, x22, [sp, X20 + 8]
  ldp x23, x24, [sp, X20 + 24]
  ldp x25, x26, [sp, X20 + 40]
  ldp x27, x28, [sp, X20 + 56]
  ldp x29, x30, [sp, RECORD]
  add sp, sp, CFA
  .cfi_def_cfa_offset 0
  .irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30, d8, d9, d10, d11, d12, d13, d14, d15
  .cfi_restore \register
  .endr
  PAC 29
  /* Only ret may reach an address with no landing pad, and it pops the guarded
   * control stack. */
  ret
END weft_arch_switch

/* x0: new_sp, x1: data. Reached by a jump. */
  .p2align 4
ENTRY weft_arch_leave
  .cfi_startproc
  .cfi_undefined x30
  BTI_C
  mrs x9, fpcr
  ldr x10, [x0, WEFT_FRAME_CONTROL]
  LOAD_FPCR
INNER_ENTRY weft_arch_leave_sharing_fp
  BTI_C
  ldp x29, x16, [x0, WEFT_FRAME_FP]
  ldp x19, x10, [x0, WEFT_FRAME_BASE]
  tbz x10, WEFT_CONTROL_GCS_BIT, 1f
  SWAP_GCS x0
1:
  sub sp, x0, FRAME
  mov x0, x1
  mov x1, xzr
  br x16
END weft_arch_leave

/* Calls a primed frame's entry, with sp back at the frame. */
.macro CALL_ENTRY
  ldr x2, [sp, FRAME + WEFT_FRAME_EXTRA]
  add sp, sp, FRAME
  blr x19
  brk 1
.endm

/* Unwinders of both kinds stop here: no return address, and x29 is zero. */
  .p2align 4
LOCAL_ENTRY weft_arch_start_trap
  .cfi_startproc
  .cfi_undefined x30
  TRAP
INNER_ENTRY weft_arch_start
  BTI_JC
  CALL_ENTRY
INNER_ENTRY weft_arch_stack_bottom
  brk 1
END weft_arch_start

/* Here x29 is the link. */
  .p2align 4
BEGIN_STACK_CROSSINGS
  .cfi_startproc
  .cfi_undefined x30
  TRAP
INNER_ENTRY weft_arch_start_linked
  BTI_JC
  CFI_FOLLOW_LINK 29, 19, 30
  CALL_ENTRY
  .cfi_endproc

/* x0: argument, x1: function, x2: aligned top */
  .p2align 4
ENTRY weft_arch_call_on_stack
  .cfi_startproc
  BTI_C
  PAC 25
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  PAC 29
  ret
  .cfi_endproc
END_STACK_CROSSINGS

/* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
FEATURE_NOTE 0xc0000000, (FEATURE_BTI | FEATURE_PAC | FEATURE_GCS)
