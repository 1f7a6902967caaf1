// For every target whose registers a function can save.

#include "weft/arch/arch.h"

namespace weft::arch {

WEFT_OPAQUE void CallWithRegistersOnStack(void (*function)(void*),
                                          void* argument) {
  WEFT_SPILL_REGISTERS();
  function(argument);
  WEFT_SIDE_EFFECT();  // A tail call would take them off again.
}

}  // namespace weft::arch
