// What stands for the inline switch where the compiler has no inline assembly.

#ifndef WEFT_ARCH_WIN64_CALLED_SWITCH_H_
#define WEFT_ARCH_WIN64_CALLED_SWITCH_H_

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"
#include "weft/arch/win64/frame.h"

namespace weft::arch {
namespace internal {

extern "C" {
WEFT_API Transfer weft_arch_switch_keeping_fp(void** old_sp, void* new_sp,
                                              void* data) noexcept;
WEFT_API Transfer weft_arch_switch_sharing_fp(void** old_sp, void* new_sp,
                                              void* data) noexcept;
[[noreturn]] WEFT_API void weft_arch_leave_by_call(void* new_sp, void* data,
                                                   bool keeps_fp) noexcept;
}

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  void* unused;
  return (kFp == Fp::kKept ? weft_arch_switch_keeping_fp
                           : weft_arch_switch_sharing_fp)(
      kPublish ? old_sp : &unused, new_sp, data);
}

}  // namespace internal

template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  internal::weft_arch_leave_by_call(new_sp, data, kFp == Fp::kKept);
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_WIN64_CALLED_SWITCH_H_
