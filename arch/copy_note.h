// The ELF note by which the copies of Weft in a process find each other. A note
// stays visible when a library hides or strips its symbols.

#ifndef WEFT_ARCH_COPY_NOTE_H_
#define WEFT_ARCH_COPY_NOTE_H_

// The note's name is "Weft" and its type 1. Its description is the distance
// from there to `function`, as 32 bits, which needs no relocation at load time.
#ifdef __ELF__
#define WEFT_DEFINE_COPY_NOTE(function)         \
  asm(".pushsection .note.weft, \"a\", %note\n" \
      ".balign 4\n"                             \
      ".long 5, 4, 1\n"                         \
      ".asciz \"Weft\"\n"                       \
      ".balign 4\n"                             \
      ".long " #function                        \
      " - .\n"                                  \
      ".popsection")
#else
#define WEFT_DEFINE_COPY_NOTE(function) static_assert(true)
#endif

#endif  // WEFT_ARCH_COPY_NOTE_H_
