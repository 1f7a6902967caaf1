/* The probes of conformance/abi/probe.h for AAPCS32 with hard float. */

#include "arch/assembly.h"

.macro FUNCTION name
  .p2align 2
  ENTRY \name
  .cfi_startproc
.endm

/* Loads or stores each preserved register, in slots from r1 upward. */
.macro EACH operation
  .irp n, 4, 5, 6, 7, 8, 9, 10, 11
  \operation r\n, [r1], #16
  .endr
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  v\operation d\n, [r1, #16 * (\n - 8)]
  .endr
.endm

  .syntax unified
  .arm
  .cfi_sections .debug_frame
  .text

FUNCTION abi_call
  push {r4-r12, lr}
  vpush {d8-d15}
  push {r1, r2}
  EACH ldr
  ldr r12, [r0], #4
  ldm r0, {r0-r2}
  blx r12
  pop {r0, r1}
  EACH str
  vpop {d8-d15}
  pop {r4-r12, pc}
END abi_call

FUNCTION abi_read_fp
  vmrs r0, fpscr
  bx lr
END abi_read_fp

FUNCTION abi_write_fp
  vmsr fpscr, r0
  bx lr
END abi_write_fp

FUNCTION abi_trash
  .irp n, 0, 1, 2, 3, 12
  mvn r\n, #0
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  vmov d\n, r0, r0
  .endr
  bx lr
END abi_trash
