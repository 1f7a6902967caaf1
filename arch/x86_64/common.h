// The part of the contract that System V and Win64 meet in the same way.

#ifndef WEFT_ARCH_X86_64_COMMON_H_
#define WEFT_ARCH_X86_64_COMMON_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/inline_switch.h"
#include "weft/arch/types.h"

extern "C" {
[[noreturn]] WEFT_API void weft_arch_leave(void* new_sp, void* data) noexcept;
[[noreturn]] WEFT_API void weft_arch_leave_sharing_fp(void* new_sp,
                                                      void* data) noexcept;
}

namespace weft::arch {

struct FpControl {
  std::uint32_t mxcsr;
  std::uint16_t x87;
};

inline constexpr FpControl kDefaultFpControl = {0x1f80, 0x037f};
inline constexpr FpControl kFlushingFpControl = {0x9fc0, 0x037f};

inline FpControl CurrentFpControl() noexcept {
  FpControl fp;
  asm volatile("fnstcw %1\nstmxcsr %0" : "=m"(fp.mxcsr), "=m"(fp.x87));
  return fp;
}

template <Fp kFp>
WEFT_ALWAYS_INLINE Transfer Switch(void* new_sp, void* data) noexcept {
  return internal::InlineSwitch<kFp, false>(nullptr, new_sp, data);
}

WEFT_ALWAYS_INLINE Transfer SwitchAndPublish(void** old_sp, void* new_sp,
                                             void* data) noexcept {
  return internal::InlineSwitch<Fp::kKept, true>(old_sp, new_sp, data);
}

// Inline, because a call that never returns would leave the return predictor
// one entry out of step for the context that is resumed.
template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  asm volatile(
      "jmpq *%0"
      :
      : "a"(kFp == Fp::kKept ? weft_arch_leave : weft_arch_leave_sharing_fp),
        "D"(new_sp), "S"(data)
      : "memory");
  __builtin_unreachable();
}

namespace internal {

inline std::byte* AlignedTop(const StackExtent& stack) noexcept {
  return stack.top - reinterpret_cast<std::uintptr_t>(stack.top) % 16;
}

}  // namespace internal
}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_64_COMMON_H_
