// Chooses how a switch restores floating-point control on this CPU.

#include "weft/arch/attributes.h"

extern "C" WEFT_API bool weft_arch_load_fp_blindly;

// False, which is right on any CPU, for a switch made before this initializer.
bool weft_arch_load_fp_blindly = [] {
  __builtin_cpu_init();
  return __builtin_cpu_is("amd") != 0;
}();
