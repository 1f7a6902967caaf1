// Chooses how a switch restores floating-point control on this CPU.

#include "weft/arch/attributes.h"

// Not __builtin_cpu_is, which needs a library that clang-cl does not link.
#ifdef _MSC_VER
extern "C" void __cpuid(int registers[4], int leaf);
#pragma intrinsic(__cpuid)
#else
#include <cpuid.h>
#endif

extern "C" WEFT_API bool weft_arch_load_fp_blindly;

// False, which is right on any CPU, for a switch made before this initializer.
bool weft_arch_load_fp_blindly = [] {
  int vendor[4];
#ifdef _MSC_VER
  __cpuid(vendor, 0);
#else
  __cpuid(0, vendor[0], vendor[1], vendor[2], vendor[3]);
#endif
  constexpr int kStartOfAuthenticAmd = 0x6874'7541;  // "Auth", in ebx.
  return vendor[1] == kStartOfAuthenticAmd;
}();
