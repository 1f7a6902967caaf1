/* The probes of conformance/abi/probe.h for s390x. */

#include "arch/assembly.h"

.macro FUNCTION name
  ENTRY \name
  .cfi_startproc
  .cfi_undefined %r14
.endm

#define GENERAL 6, 7, 8, 9, 10, 11, 12, 13
#define FLOATING 8, 9, 10, 11, 12, 13, 14, 15

/* Above the 160 bytes that belong to the callee: f8 to f15, then `out`. */
#define SAVED(n) (160 + 8 * (n - 8))
#define OUT 224
#define SIZE 232

  .text

FUNCTION abi_call
  stmg %r6, %r15, 48(%r15)
  aghi %r15, -SIZE
  stg %r4, OUT(%r15)
  .irp n, GENERAL
  lg %r\n, 16 * (\n - 6)(%r3)
  .endr
  .irp n, FLOATING
  std %f\n, SAVED(\n)(%r15)
  ld %f\n, 16 * \n(%r3)
  .endr
  lmg %r1, %r4, 0(%r2)
  basr %r14, %r1
  lg %r1, OUT(%r15)
  .irp n, GENERAL
  stg %r\n, 16 * (\n - 6)(%r1)
  .endr
  .irp n, FLOATING
  std %f\n, 16 * \n(%r1)
  ld %f\n, SAVED(\n)(%r15)
  .endr
  lmg %r6, %r15, SIZE + 48(%r15)
  br %r14
END abi_call

/* A state is the floating-point-control register. */
FUNCTION abi_read_fp
  efpc %r2
  llgfr %r2, %r2
  br %r14
END abi_read_fp

FUNCTION abi_write_fp
  sfpc %r2
  br %r14
END abi_write_fp

FUNCTION abi_trash
  .irp n, 0, 1, 2, 3, 4, 5
  lghi %r\n, -1
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  ldgr %f\n, %r0
  .endr
  br %r14
END abi_trash
