// For every target whose registers a function can save.

#include "weft/arch/arch.h"

namespace weft::arch {

WEFT_OPAQUE void CallWithRegistersOnStack(void (*function)(void*),
                                          void* argument) {
  __builtin_unwind_init();
  function(argument);
  asm volatile("");  // A tail call would take them off again.
}

}  // namespace weft::arch
