/* The saved frame on Win64, for the assembler and for C++.
 *
 *          inline switch      out-of-line switches    primed
 *   +208   caller's rsp
 *   +104   | red zone of a    (Win64 callers: rdi, rsi, xmm6 to xmm15)
 *   +72    | System V caller  r12, r13, r14, r15      argument
 *   +64    GuaranteedStackBytes  \
 *   +56    DeallocationStack      |
 *   +48    StackLimit             | from the thread's environment block (TEB)
 *   +40    StackBase              |
 *   +32    ExceptionList         /
 *   +24    MXCSR, and the x87 control word at +28
 *   +16    rbx                rbx                     entry
 *   +8     resume address     resume address          trampoline
 *   +0     rbp                rbp                     zero
 *
 * A switch jumps to the resume address with rsp at the frame, the data in rax,
 * the frame it came from in rdx, and floating-point control already loaded. The
 * code there puts the frame's five fields into the TEB.
 *
 * The system checks each frame against those fields when it dispatches an
 * exception, and moves StackLimit as a thread's own stack grows. So every
 * switch reads them back. */

#ifndef WEFT_ARCH_WIN64_FRAME_H_
#define WEFT_ARCH_WIN64_FRAME_H_

#define WEFT_FRAME_RBP 0
#define WEFT_FRAME_PC 8
#define WEFT_FRAME_RBX 16
#define WEFT_FRAME_MXCSR 24
#define WEFT_FRAME_X87 28
#define WEFT_FRAME_TEB 32
#define WEFT_FRAME_EXTRA 72
#define WEFT_FRAME_SPAN 208

/* The offset of each field from gs, and in the frame. The last has 32 bits,
 * and padding after them. */
#define WEFT_FOR_EACH_THREAD_FIELD(visit)                           \
  visit(0x00, 32) visit(0x08, 40) visit(0x10, 48) visit(0x1478, 56) \
      visit(0x1748, 64)

#endif /* WEFT_ARCH_WIN64_FRAME_H_ */
