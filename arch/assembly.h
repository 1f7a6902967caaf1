/* Assembler macros for the .S files, for ELF, Mach-O and 32-bit COFF. */

#ifndef WEFT_ARCH_ASSEMBLY_H_
#define WEFT_ARCH_ASSEMBLY_H_

/* clang-format off */

#ifdef __APPLE__
#define SYMBOL(name) _##name
#define LOCAL(name) L##name

.macro ENTRY name
  .globl _\name
_\name:
.endm

/* An entry inside another's code, from which the linker must not part it. */
.macro INNER_ENTRY name
  .alt_entry _\name
  ENTRY \name
.endm

.macro END name
  .cfi_endproc
.endm

/* For code whose unwind entry starts before its first ENTRY. Mach-O ties each
 * such entry to a symbol, and Zig's linker crashes without one. */
.macro LOCAL_ENTRY name
_\name:
.endm

.macro BEGIN_STACK_CROSSINGS
  LOCAL_ENTRY weft_arch_stack_crossings
.endm

.macro END_STACK_CROSSINGS
.endm

.macro FEATURE_NOTE property, features
.endm
#elif defined(_WIN32)
#define SYMBOL(name) _##name
#define LOCAL(name) L##name

.macro ENTRY name
  .globl _\name
  .def _\name; .scl 2; .type 32; .endef
_\name:
.endm

.macro INNER_ENTRY name
  ENTRY \name
.endm

.macro END name
  .cfi_endproc
.endm

.macro BEGIN_STACK_CROSSINGS
.endm

.macro END_STACK_CROSSINGS
.endm
#else
#define SYMBOL(name) name
#define LOCAL(name) .L##name

.macro ENTRY name
  .globl \name
  .type \name, %function
\name:
.endm

.macro INNER_ENTRY name
  ENTRY \name
.endm

.macro END name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro LOCAL_ENTRY name
.endm

/* These enclose the trampolines whose caller is on another stack. gdb takes a
 * caller at a lower address for corruption, except in a signal frame or in a
 * function of this name. Marking a signal frame would crash libunwind, which
 * then reads a ucontext_t there. The symbol is local, and the entries inside it
 * have no size, so that gdb prefers it. */
.macro BEGIN_STACK_CROSSINGS
  .type __morestack, %function
__morestack:
.endm

.macro END_STACK_CROSSINGS
  .size __morestack, . - __morestack
.endm

/* Lists the control-flow protections under which a 64-bit file runs. A link
 * keeps only those that all of its files list. */
.macro FEATURE_NOTE property, features
  .pushsection .note.gnu.property, "a"
  .p2align 3
  .long 4, 16, 5 /* name size, description size, NT_GNU_PROPERTY_TYPE_0 */
  .asciz "GNU"
  .long \property, 4, \features, 0
  .popsection
.endm

/* Without this section, a file asks for an executable stack. */
  .pushsection .note.GNU-stack, "", %progbits
  .popsection
#endif

/* clang-format on */

#endif /* WEFT_ARCH_ASSEMBLY_H_ */
