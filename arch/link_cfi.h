/* The unwind row that leads from a linked stack into its Link's frame. */

#ifndef WEFT_ARCH_LINK_CFI_H_
#define WEFT_ARCH_LINK_CFI_H_

#include "weft/arch/frame.h"

/* clang-format off */

/* DWARF operations, each with its length in bytes. */
#define DW_REGISTER(number, offset) 0x70 + number, (offset) & 0x7f /* 2 */
#define DW_LINK_FRAME(fp) DW_REGISTER(fp, WEFT_FRAME_RECORD), 0x06 /* 3 */
#define DW_LOAD(offset) 0x09, (offset) & 0xff, 0x22, 0x06 /* 4 */
#define DW_SKIP_IF_NULL(bytes) 0x12, 0x30, 0x29, 0x28, bytes, 0 /* 6 */
#define DW_SKIP_UNLESS_NULL(bytes) 0x12, 0x28, bytes, 0 /* 4 */
#define DW_DROP 0x13 /* 1 */
#define DW_ADD(byte) 0x08, byte, 0x22 /* 3 */
#define DW_SUBTRACT(byte) 0x08, byte, 0x1c /* 3 */
#define DW_CFA_IS(length) 0x0f, length
#define DW_VALUE_OF(number, length) 0x16, number, length

/* The unwind row of a linked stack's trampoline, whose frame pointer leads to
 * the Link. Its caller is the frame that the Link holds at that moment, stopped
 * on the trap before its resume address. With no frame, it is the trap before
 * the Link's own address. The arguments are the DWARF numbers of the frame
 * pointer, the base pointer and the return address. */
.macro CFI_FOLLOW_LINK fp, base, pc
  .cfi_escape DW_CFA_IS(6), DW_LINK_FRAME(\fp), DW_ADD(WEFT_FRAME_SPAN)
  .cfi_escape DW_VALUE_OF(\fp, 13), DW_LINK_FRAME(\fp), DW_SKIP_IF_NULL(4), DW_LOAD(WEFT_FRAME_FP)
  .cfi_escape DW_VALUE_OF(\base, 13), DW_LINK_FRAME(\fp), DW_SKIP_IF_NULL(4), DW_LOAD(WEFT_FRAME_BASE)
  .cfi_escape DW_VALUE_OF(\pc, 17), DW_LINK_FRAME(\fp), DW_SKIP_UNLESS_NULL(3), DW_DROP, DW_REGISTER(\fp, 0), DW_LOAD(WEFT_FRAME_PC), DW_SUBTRACT(WEFT_TRAP_BYTES)
.endm

/* clang-format on */

#endif /* WEFT_ARCH_LINK_CFI_H_ */
