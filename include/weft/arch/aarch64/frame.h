/* The saved frame on AArch64, for the assembler and for C++.
 *
 *          inline switch      out-of-line switch      primed
 *   +128                      caller's sp
 *   +112                      x29, x30
 *   +48    caller's sp        x21 to x28
 *   +40                       x20                     argument
 *   +32    the guarded control stack's cap, if there is one
 *   +24    FPCR, and in bit 63 whether there is a guarded control stack
 *   +16    x19                x19                     entry
 *   +8     resume address     resume address          trampoline
 *   +0     x29                address of +112         link, or zero
 *   -64                       d8 to d15
 *
 * The words at +0 and +8 form a frame record, so that a chain of frame pointers
 * can lead into a suspended context. Bit 63 makes the comparison of FPCR fail,
 * so a process without guarded control stacks pays nothing to find that out.
 *
 * A switch jumps to the resume address with sp at -64, which keeps signals off
 * the spills, the data in x0 and the frame it came from in x1. It has loaded
 * x29, x19 and FPCR.
 *
 * Before every resume address lies a trap, whose unwind row describes the
 * suspended context, given x29 and x19 from the frame and sp at the frame plus
 * WEFT_FRAME_SPAN. An unwinder starts WEFT_TRAP_BYTES before the resume
 * address. Some look up the row before that, so the trap is twice as long. */

#ifndef WEFT_ARCH_AARCH64_FRAME_H_
#define WEFT_ARCH_AARCH64_FRAME_H_

#define WEFT_FRAME_BELOW 64
#define WEFT_FRAME_RECORD 0
#define WEFT_FRAME_FP 0
#define WEFT_FRAME_PC 8
#define WEFT_FRAME_BASE 16
#define WEFT_FRAME_CONTROL 24
#define WEFT_FRAME_GCS 32
#define WEFT_FRAME_EXTRA 40
#define WEFT_FRAME_SPAN 48
#define WEFT_TRAP_BYTES 4

#define WEFT_CONTROL_GCS_BIT 63

#endif /* WEFT_ARCH_AARCH64_FRAME_H_ */
