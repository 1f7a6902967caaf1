/* The probes of conformance/abi/probe.h for the RISC-V ABIs. */

#include "arch/assembly.h"

.macro FUNCTION name
  .p2align 2
  ENTRY \name
  .cfi_startproc
  .cfi_undefined ra
.endm

#if __riscv_xlen == 64
#define WORD d
#define WORD_BYTES 8
#else
#define WORD w
#define WORD_BYTES 4
#endif

/* `operation` is l or s, and `width` is w or d. */
.macro MOVE operation, width, register, address
  \operation\width \register, \address
.endm

/* Loads or stores each preserved register, in slots from t0 upward. */
.macro EACH operation
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  MOVE \operation, WORD, s\n, 16*\n(t0)
#if defined(__riscv_float_abi_double)
  MOVE f\operation, d, fs\n, 192+16*\n(t0)
#elif defined(__riscv_float_abi_single)
  MOVE f\operation, w, fs\n, 192+16*\n(t0)
#endif
  .endr
.endm

  .text

FUNCTION abi_call
  addi sp, sp, -400
  MOVE s, WORD, ra, 384(sp)
  MOVE s, WORD, a2, 392(sp)
  mv t0, sp
  EACH s
  mv t0, a1
  EACH l
  MOVE l, WORD, t1, 0(a0)
  MOVE l, WORD, a2, 3*WORD_BYTES(a0)
  MOVE l, WORD, a1, 2*WORD_BYTES(a0)
  MOVE l, WORD, a0, WORD_BYTES(a0)
  jalr t1
  MOVE l, WORD, t0, 392(sp)
  EACH s
  mv t0, sp
  EACH l
  MOVE l, WORD, ra, 384(sp)
  addi sp, sp, 400
  ret
END abi_call

FUNCTION abi_read_fp
#ifdef __riscv_flen
  frcsr a0
#else
  li a0, 0
#endif
  ret
END abi_read_fp

FUNCTION abi_write_fp
#ifdef __riscv_flen
  fscsr a0
#endif
  ret
END abi_write_fp

/* a0: whether the CPU has vectors */
FUNCTION abi_trash
  beqz a0, 1f
  .option push
  .option arch, +v
  vsetvli t0, zero, e8, m8, ta, ma
  .irp n, 0, 8, 16, 24
  vmv.v.i v\n, -1
  .endr
  vsetivli zero, 1, e8, m1, ta, ma
  .option pop
1:
  .irp register, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7
  li \register, -1
  .endr
#ifdef __riscv_flen
  .irp register, ft0, ft1, ft2, ft3, ft4, ft5, ft6, ft7, ft8, ft9, ft10, ft11, fa0, fa1, fa2, fa3, fa4, fa5, fa6, fa7
  fmv.w.x \register, t0
  .endr
#ifdef __riscv_float_abi_soft
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  fmv.w.x fs\n, t0
  .endr
#endif
#endif
  ret
END abi_trash
