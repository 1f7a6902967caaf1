/* The inline switch for C, on the targets that have one. It then defines
 * WEFT_INLINE_SWITCH, and WEFT_C_SWITCHES_INLINE is 1. */

#ifndef WEFT_ARCH_C_SWITCH_H_
#define WEFT_ARCH_C_SWITCH_H_

/* Its clobber list names registers that a compiler may have been told to avoid.
 */
#if defined(__x86_64__) && defined(__LP64__) && defined(__ELF__) &&   \
    defined(__SSE2__) && defined(__MMX__) && !defined(_SOFT_FLOAT) && \
    !defined(WEFT_FORCE_UCONTEXT) &&                                  \
    (!defined(__cplusplus) || __cplusplus >= 201103L)
#include "weft/arch/x86_64/switch_statement.h" /* IWYU pragma: export */
#define WEFT_C_SWITCHES_INLINE 1
#else
#define WEFT_C_SWITCHES_INLINE 0
#endif

#endif /* WEFT_ARCH_C_SWITCH_H_ */
