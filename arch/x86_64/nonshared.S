/* What is linked into each program that uses the shared library. */

#include "arch/assembly.h"
#include "arch/x86_64/features.inc"

/* A copy of its own, since a call into the library and back out would cost half
 * as much again. Weak, because a link may name the library twice. */
  .text
  .p2align 4
  .weak weft_arch_call_on_stack
  .hidden weft_arch_call_on_stack
  .type weft_arch_call_on_stack, %function
weft_arch_call_on_stack:
#include "arch/x86_64/call_on_stack.inc"
END weft_arch_call_on_stack
