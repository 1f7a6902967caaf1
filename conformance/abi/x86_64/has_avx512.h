#ifndef WEFT_CONFORMANCE_ABI_X86_64_HAS_AVX512_H_
#define WEFT_CONFORMANCE_ABI_X86_64_HAS_AVX512_H_

#include <cpuid.h>

namespace weft::abi {

// Whether AVX-512F and AVX-512BW can be used. Not by __builtin_cpu_supports,
// which Zig's runtime library lacks.
inline const bool kHasAvx512 = [] {
  unsigned eax;
  unsigned ebx;
  unsigned ecx;
  unsigned edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE) ||
      !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
    return false;
  }
  constexpr unsigned kStateThatTheSystemMustSave = 0xe6;
  asm("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  return (ebx & bit_AVX512F) && (ebx & bit_AVX512BW) &&
         (~eax & kStateThatTheSystemMustSave) == 0;
}();

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_X86_64_HAS_AVX512_H_
