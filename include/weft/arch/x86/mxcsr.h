/* What a switch needs to know about MXCSR. Valid as assembly, C and C++. */

#ifndef WEFT_ARCH_X86_MXCSR_H_
#define WEFT_ARCH_X86_MXCSR_H_

/* The other bits are status flags, which the ABI has the caller save. */
#define WEFT_MXCSR_CONTROL 0xffc0

#ifndef __ASSEMBLER__

#include "weft/arch/attributes.h"

/* Whether to load floating-point control without comparing it first. On Intel
 * cores, loading an MXCSR whose status flags differ stalls for tens of
 * nanoseconds. On AMD cores loading is nearly free, and waiting for the stored
 * value in order to compare it is not. Either way gives the same control state.
 */
#ifdef __cplusplus
extern "C" WEFT_API bool weft_arch_load_fp_blindly;
#else
extern WEFT_API _Bool weft_arch_load_fp_blindly;
#endif

#endif /* __ASSEMBLER__ */

#endif /* WEFT_ARCH_X86_MXCSR_H_ */
