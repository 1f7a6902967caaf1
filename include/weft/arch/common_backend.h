// The part of the contract that is the same in every back end with assembly.
// Each defines internal::InlineSwitch, and the C functions in its switch.S.

#ifndef WEFT_ARCH_COMMON_BACKEND_H_
#define WEFT_ARCH_COMMON_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/types.h"

extern "C" {
[[noreturn]] WEFT_API void weft_arch_leave(void* new_sp, void* data) noexcept;
[[noreturn]] WEFT_API void weft_arch_leave_sharing_fp(void* new_sp,
                                                      void* data) noexcept;
}

namespace weft::arch {

namespace internal {

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept;

template <Fp kFp>
inline constexpr auto kLeave =
    kFp == Fp::kKept ? weft_arch_leave : weft_arch_leave_sharing_fp;

// Under -fno-asynchronous-unwind-tables, Clang gives no unwind rows to a
// function that cannot throw, and then refuses WEFT_CFI_HIDE. It does give them
// to one that once had a handler, as this has until it is optimized away.
WEFT_ALWAYS_INLINE void RequireUnwindRows(
    [[maybe_unused]] bool never = false) noexcept {
#if defined(__clang__) && defined(__GCC_HAVE_DWARF2_CFI_ASM)
  if (never) asm volatile("" : : : "unwind");
#endif
}

inline std::byte* AlignedTop(const StackExtent& stack) noexcept {
  return stack.top - reinterpret_cast<std::uintptr_t>(stack.top) % 16;
}

template <typename T>
T* TopOf(const StackExtent& stack) noexcept {
  static_assert(sizeof(T) % 16 == 0);
  return static_cast<T*>(static_cast<void*>(AlignedTop(stack))) - 1;
}

}  // namespace internal

template <Fp kFp>
WEFT_ALWAYS_INLINE Transfer Switch(void* new_sp, void* data) noexcept {
  internal::RequireUnwindRows();
  return internal::InlineSwitch<kFp, false>(nullptr, new_sp, data);
}

template <Fp kFp = Fp::kKept>
WEFT_ALWAYS_INLINE Transfer SwitchAndPublish(void** old_sp, void* new_sp,
                                             void* data) noexcept {
  internal::RequireUnwindRows();
  return internal::InlineSwitch<kFp, true>(old_sp, new_sp, data);
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_COMMON_BACKEND_H_
