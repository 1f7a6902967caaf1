/* Floating-point control on x86, of 32 bits and of 64. */

#ifndef WEFT_ARCH_X86_FP_CONTROL_H_
#define WEFT_ARCH_X86_FP_CONTROL_H_

#include "weft/arch/x86/mxcsr.h" /* IWYU pragma: export */

#ifndef __ASSEMBLER__

#include <cstdint>

#include "weft/arch/attributes.h"

namespace weft::arch {

struct FpControl {
  std::uint32_t mxcsr;
  std::uint16_t x87;
};

inline constexpr FpControl kDefaultFpControl = {0x1f80, 0x037f};
inline constexpr FpControl kFlushingFpControl = {0x9fc0, 0x037f};

namespace internal {

#if WEFT_GNU_EXTENSIONS
WEFT_ALWAYS_INLINE void StoreFpControl(FpControl& fp) noexcept {
  asm volatile("fnstcw %1\nstmxcsr %0" : "=m"(fp.mxcsr), "=m"(fp.x87));
}
WEFT_ALWAYS_INLINE void LoadFpControl(const FpControl& fp) noexcept {
  // The thread's sticky flags would trap once their exceptions are unmasked.
  constexpr std::uint16_t kMasks = 0x3f;
  if ((fp.x87 & kMasks) != kMasks) asm volatile("fnclex");
  asm volatile("ldmxcsr %0\nfldcw %1" : : "m"(fp.mxcsr), "m"(fp.x87));
}
#else
extern "C" WEFT_API void weft_arch_store_fp(FpControl* fp) noexcept;
extern "C" WEFT_API void weft_arch_load_fp(const FpControl* fp) noexcept;
inline void StoreFpControl(FpControl& fp) noexcept { weft_arch_store_fp(&fp); }
inline void LoadFpControl(const FpControl& fp) noexcept {
  weft_arch_load_fp(&fp);
}
#endif

}  // namespace internal

inline FpControl CurrentFpControl() noexcept {
  FpControl fp;
  internal::StoreFpControl(fp);
  return fp;
}

WEFT_ALWAYS_INLINE void SetFpControl(const FpControl& fp) noexcept {
  if (!weft_arch_load_fp_blindly) {
    const FpControl now = CurrentFpControl();
    if (((now.mxcsr ^ fp.mxcsr) & WEFT_MXCSR_CONTROL) == 0 &&
        now.x87 == fp.x87) {
      return;
    }
  }
  internal::LoadFpControl(fp);
}

}  // namespace weft::arch

#endif /* __ASSEMBLER__ */
#endif /* WEFT_ARCH_X86_FP_CONTROL_H_ */
