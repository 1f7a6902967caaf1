/* The unwind row that leads from a linked stack into its Link's frame. Its
 * includer must include the CPU's frame.h first. */

#ifndef WEFT_ARCH_LINK_CFI_H_
#define WEFT_ARCH_LINK_CFI_H_

/* clang-format off */

/* DWARF operations, each with its length in bytes. They neither branch nor
 * duplicate, which Valgrind would warn about. */
#define DW_REGISTER(number, offset) 0x70 + number, (offset) & 0x7f /* 2 */
#define DW_LINK_FRAME(fp) DW_REGISTER(fp, WEFT_FRAME_RECORD), 0x06 /* 3 */
#define DW_LOAD(offset) 0x09, (offset) & 0xff, 0x22, 0x06 /* 4 */
#define DW_ADD(number) 0x23, 0x80 | ((number) & 0x7f), (number) >> 7 /* 3 */
#define DW_SUBTRACT(small) 0x30 + small, 0x1c /* 2 */
/* frame + (frame == 0) * (fp + offset) */
#define DW_FRAME_OR(fp, offset) DW_LINK_FRAME(fp), DW_LINK_FRAME(fp), 0x30, 0x29, DW_REGISTER(fp, offset), 0x1e, 0x22 /* 12 */
/* A word of the frame. With no frame it reads the Link's null instead. */
#define DW_SAVED(fp, offset) DW_FRAME_OR(fp, WEFT_FRAME_RECORD - (offset)), DW_LOAD(offset) /* 16 */
#define DW_CFA_IS(length) 0x0f, length
#define DW_VALUE_OF(number, length) 0x16, number, length

/* The unwind row of a linked stack's trampoline, whose frame pointer leads to
 * the Link. Its caller is the frame that the Link holds at that moment, stopped
 * in the trap before its resume address. With no frame, it is the trap before
 * the Link's own address. The arguments are the DWARF numbers of the frame
 * pointer, the base pointer and the return address. */
.macro CFI_FOLLOW_LINK fp, base, pc
  .cfi_escape DW_CFA_IS(6), DW_LINK_FRAME(\fp), DW_ADD(WEFT_FRAME_SPAN)
  .cfi_escape DW_VALUE_OF(\fp, 16), DW_SAVED(\fp, WEFT_FRAME_FP)
  .cfi_escape DW_VALUE_OF(\base, 16), DW_SAVED(\fp, WEFT_FRAME_BASE)
  .cfi_escape DW_VALUE_OF(\pc, 18), DW_FRAME_OR(\fp, 0), DW_LOAD(WEFT_FRAME_PC), DW_SUBTRACT(WEFT_TRAP_BYTES)
.endm

/* clang-format on */

#endif /* WEFT_ARCH_LINK_CFI_H_ */
