/* The saved frame on RISC-V, for the assembler and for C++. Offsets are in
 * words, of 4 bytes on RV32 and 8 on RV64.
 *
 *          inline switch      out-of-line switch      primed
 *   +16                       caller's sp
 *   +14                       s0, ra
 *   +4     caller's sp        s3 to s11
 *   +3                        s2                      argument
 *   +2     frm, if the CPU has floating point
 *   +1     s1                 s1                      entry
 *   +0     s0                 address of +16          end of the link, or zero
 *   -1     resume address     resume address          trampoline
 *   -2     a copy of +0
 *   below                     fs0 to fs11, as wide as the ABI preserves them
 *
 * A RISC-V frame pointer points just past its record, so the words at -2 and -1
 * let a chain of frame pointers lead into a suspended context. s0 is also at +0
 * because it may hold a pointer that a collector must see.
 *
 * A switch jumps to the resume address with sp at WEFT_FRAME_BELOW under the
 * frame, which keeps signals off the spills, the data in a0, the frame it came
 * from in a1, and frm already loaded. It jumps through t2, which neither
 * disturbs the return predictor nor needs a landing pad.
 *
 * Before every resume address lies a trap, whose unwind row describes the
 * suspended context, given s0 and s1 from the frame and sp at the frame plus
 * WEFT_FRAME_SPAN. An unwinder starts WEFT_TRAP_BYTES before the resume
 * address. Some look up the row before that, so the trap is twice as long. */

#ifndef WEFT_ARCH_RISCV_FRAME_H_
#define WEFT_ARCH_RISCV_FRAME_H_

#ifdef __riscv_abi_rve
#error "Weft does not support the RISC-V ABIs with 16 registers."
#endif

#if __riscv_xlen == 64
#define WEFT_WORD 8
#define WEFT_LOAD ld
#define WEFT_STORE sd
#else
#define WEFT_WORD 4
#define WEFT_LOAD lw
#define WEFT_STORE sw
#endif

#if defined(__riscv_float_abi_double)
#define WEFT_FLOAT 8
#define WEFT_LOAD_FLOAT fld
#define WEFT_STORE_FLOAT fsd
#elif defined(__riscv_float_abi_single)
#define WEFT_FLOAT 4
#define WEFT_LOAD_FLOAT flw
#define WEFT_STORE_FLOAT fsw
#elif defined(__riscv_float_abi_soft)
#define WEFT_FLOAT 0
#else
#error "Weft does not support the RISC-V ABI with quad-precision registers."
#endif

/* The soft-float ABI may still run on floating-point hardware. */
#if defined(__riscv_flen) || defined(__riscv_zfinx)
#define WEFT_HAS_FRM 1
#else
#define WEFT_HAS_FRM 0
#endif

#define WEFT_FRAME_BELOW (16 + 12 * WEFT_FLOAT)
#define WEFT_FRAME_RECORD (-2 * WEFT_WORD)
#define WEFT_FRAME_PC (-WEFT_WORD)
#define WEFT_FRAME_FP 0
#define WEFT_FRAME_BASE WEFT_WORD
#define WEFT_FRAME_FRM (2 * WEFT_WORD)
#define WEFT_FRAME_EXTRA (3 * WEFT_WORD)
#define WEFT_FRAME_SPAN (4 * WEFT_WORD)
#define WEFT_TRAP_BYTES 2

#endif /* WEFT_ARCH_RISCV_FRAME_H_ */
