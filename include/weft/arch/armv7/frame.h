/* The saved frame on ARMv7 with hard float, for the assembler and for C++.
 *
 *          suspended                               primed
 *   +48    caller's sp
 *   +44    lr, the resume address                  trampoline
 *   +40    padding
 *   +8     r4 to r11                               entry, argument, link, zeros
 *   +4     FPSCR's control bits
 *   +0     where to store the Transfer, or zero    zero
 *   -64    d8 to d15
 *
 * Both forms of switch are calls here: ARM's unwind tables describe a whole
 * function at once, so they cannot describe a switch inside one.
 *
 * A switch returns to the resume address with the frame popped, the data in r0
 * and the frame it came from in r1. */

#ifndef WEFT_ARCH_ARMV7_FRAME_H_
#define WEFT_ARCH_ARMV7_FRAME_H_

#if !defined(__ARM_PCS_VFP)
#error "Weft's ARM back end needs the hard-float ABI."
#endif

#define WEFT_FRAME_BELOW 64
#define WEFT_FRAME_FPSCR 4
#define WEFT_FRAME_SPAN 48

/* The other bits are condition and status flags, which the caller saves. */
#define WEFT_FPSCR_CONTROL 0x07ff9f00

#endif /* WEFT_ARCH_ARMV7_FRAME_H_ */
