/* The saved frame on 32-bit x86, for the assembler and for C++.
 *
 *          inline switch      out-of-line switch      primed
 *   +SPAN  caller's esp       ebx, edi, ebp, return   argument
 *   +36    GuaranteedStackBytes  \
 *   +32    DeallocationStack      |
 *   +28    StackLimit             | on Windows only, from the thread's
 *   +24    StackBase              | environment block (TEB)
 *   +20    ExceptionList         /
 *   +12    MXCSR, and the x87 control word at +16
 *   +8     esi                esi                     entry
 *   +4     resume address     resume address          trampoline
 *   +0     ebp                address of saved ebp    link, or zero
 *
 * The first two words form a frame record, so that a chain of frame pointers
 * can lead into a suspended context.
 *
 * A switch jumps to the resume address with esp and ecx at the frame, the data
 * in eax and the frame it came from in edx. It has loaded floating-point
 * control and the TEB's fields.
 *
 * Before every resume address lies a trap, whose unwind row describes the
 * suspended context, given ebp and esi from the frame and esp at the frame plus
 * WEFT_FRAME_SPAN. */

#ifndef WEFT_ARCH_X86_32_FRAME_H_
#define WEFT_ARCH_X86_32_FRAME_H_

#define WEFT_FRAME_EBP 0
#define WEFT_FRAME_PC 4
#define WEFT_FRAME_ESI 8
#define WEFT_FRAME_MXCSR 12
#define WEFT_FRAME_X87 16
#define WEFT_TRAP_BYTES 1

/* The names that link_cfi.h uses on every CPU. */
#define WEFT_FRAME_RECORD WEFT_FRAME_EBP
#define WEFT_FRAME_FP WEFT_FRAME_EBP
#define WEFT_FRAME_BASE WEFT_FRAME_ESI

#ifdef _WIN32
#define WEFT_FRAME_SPAN 40
/* The offset of each field from fs, and in the frame. */
#define WEFT_FOR_EACH_THREAD_FIELD(visit)                          \
  visit(0x00, 20) visit(0x04, 24) visit(0x08, 28) visit(0xe0c, 32) \
      visit(0xf78, 36)
#else
#define WEFT_FRAME_SPAN 20
#define WEFT_FOR_EACH_THREAD_FIELD(visit)
#endif

#endif /* WEFT_ARCH_X86_32_FRAME_H_ */
