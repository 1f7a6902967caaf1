/* The saved frame on x86-64 System V, for the assembler and for C++.
 *
 *          inline switch      out-of-line switch      primed
 *   +160   caller's rsp
 *   +64    |                  rbp, return address
 *   +32    | red zone         r12, r13, r14, r15      argument
 *   +24    MXCSR, and the x87 control word at +28
 *   +16    rbx                rbx                     entry
 *   +8     resume address     resume address          trampoline
 *   +0     rbp                address of +64          link, or zero
 *
 * The first two words form a frame record, so that a chain of frame pointers
 * can lead into a suspended context.
 *
 * A switch jumps to the resume address with rsp at the frame, the data in rax,
 * the frame it came from in rdx, and floating-point control already loaded.
 *
 * Before every resume address lies a trap, whose unwind row describes the
 * suspended context, given rbp and rbx from the frame and rsp at the frame plus
 * WEFT_FRAME_SPAN. An unwinder starts WEFT_TRAP_BYTES before the resume
 * address. Some look up the row before that, so the trap is twice as long. */

#ifndef WEFT_ARCH_X86_64_FRAME_H_
#define WEFT_ARCH_X86_64_FRAME_H_

#define WEFT_FRAME_RBP 0
#define WEFT_FRAME_PC 8
#define WEFT_FRAME_RBX 16
#define WEFT_FRAME_MXCSR 24
#define WEFT_FRAME_X87 28
#define WEFT_FRAME_EXTRA 32
#define WEFT_FRAME_SPAN 160
#define WEFT_TRAP_BYTES 1

/* The names that link_cfi.h uses on every CPU. */
#define WEFT_FRAME_RECORD WEFT_FRAME_RBP
#define WEFT_FRAME_FP WEFT_FRAME_RBP
#define WEFT_FRAME_BASE WEFT_FRAME_RBX

/* The system keeps nothing per thread that describes the running stack. */
#define WEFT_FOR_EACH_THREAD_FIELD(visit)

#endif /* WEFT_ARCH_X86_64_FRAME_H_ */
