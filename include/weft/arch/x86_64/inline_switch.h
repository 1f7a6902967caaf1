// The inline switch on x86-64, for C++.

#ifndef WEFT_ARCH_X86_64_INLINE_SWITCH_H_
#define WEFT_ARCH_X86_64_INLINE_SWITCH_H_

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"
#include "weft/arch/x86/fp_control.h"
#include "weft/arch/x86_64/switch_statement.h"

#define WEFT_READ_STACK_POINTER "{movq %%rsp, %0|mov %0, rsp}"

namespace weft::arch::internal {

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  void* from;
  WEFT_INLINE_SWITCH(kFp == Fp::kKept ? 1 : 0, kPublish ? 1 : 0);
  return {data, from};
}

}  // namespace weft::arch::internal

namespace weft::arch {

// Inline, because a call that never returns would leave the return predictor
// one entry out of step for the context that is resumed.
template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  // Not kLeave: the address of a function in a DLL is no constant.
  const auto leave =
      kFp == Fp::kKept ? weft_arch_leave : weft_arch_leave_sharing_fp;
  asm volatile("jmp {*|}%0" : : "a"(leave), "D"(new_sp), "S"(data) : "memory");
  __builtin_unreachable();
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_64_INLINE_SWITCH_H_
