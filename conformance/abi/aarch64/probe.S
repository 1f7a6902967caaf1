/* The probes of conformance/abi/probe.h for AAPCS64. */

#include "arch/assembly.h"

.macro FUNCTION name
  .p2align 2
  ENTRY \name
  .cfi_startproc
  .cfi_undefined x30
  hint 34 /* bti c */
.endm

#define PRESERVED x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, \
                  d8, d9, d10, d11, d12, d13, d14, d15
#define FILE_BYTES (19 * 16)

/* Loads or stores each preserved register, in slots from x9 upward. */
.macro EACH operation
  .irp register, PRESERVED
  \operation \register, [x9], 16
  .endr
.endm

  .arch armv8-a+sve
  .text

FUNCTION abi_call
  sub sp, sp, FILE_BYTES
  mov x9, sp
  EACH str
  stp x2, x30, [sp, -16]!
  mov x9, x1
  EACH ldr
  ldp x1, x2, [x0, 16]
  ldp x9, x0, [x0]
  blr x9
  ldp x9, x30, [sp], 16
  EACH str
  mov x9, sp
  EACH ldr
  add sp, sp, FILE_BYTES
  ret
END abi_call

FUNCTION abi_read_fp
  mrs x0, fpcr
  ret
END abi_read_fp

FUNCTION abi_write_fp
  mov w0, w0
  msr fpcr, x0
  ret
END abi_write_fp

/* w0: whether the CPU has SVE. Loading d8 to d15, as abi_call does, clears the
 * rest of z8 to z15. */
FUNCTION abi_trash
  tbz w0, 0, 1f
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  pfalse p\n\().b
  .endr
1:
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  movi v\n\().16b, 0xff
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
  mov x\n, -1
  .endr
  ret
END abi_trash

/* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI */
FEATURE_NOTE 0xc0000000, 1
