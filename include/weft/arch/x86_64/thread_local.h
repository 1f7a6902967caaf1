// Finds a thread-local on x86-64 ELF; see weft/arch/thread_local.h.

#ifndef WEFT_ARCH_X86_64_THREAD_LOCAL_H_
#define WEFT_ARCH_X86_64_THREAD_LOCAL_H_

#include <cstdint>

#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"
#include "weft/arch/x86_64/inline_switch.h"

// clang-format off
#if WEFT_STATIC_TLS

#define WEFT_FIND_THREAD_LOCAL(address, symbol)                                \
  asm volatile("{movq %%fs:0, %0|mov %0, qword ptr fs:[0]}\n"                  \
               "{addq " #symbol "@gottpoff(%%rip), %0"                         \
               "|add %0, qword ptr [rip + " #symbol "@gottpoff]}"              \
               : "=r"(address) : : "cc")

#elif defined(__ELF__)

// This code may end up in a program or in a plugin, so it uses a TLS descriptor.
// In a program the linker replaces the descriptor's address by the variable's
// offset, which is negative, and the call is skipped.
//
// The call steps over the red zone and aligns the stack, since the compiler does
// not know of it. glibc before 2.40 destroys vector registers in a thread's first
// call, so they are clobbered, or left to an ordinary call where GCC does not
// let them all be named.
#define WEFT_FIND_THREAD_LOCAL(address, symbol)                                \
  std::intptr_t offset;                                                        \
  asm volatile("{leaq " #symbol "@tlsdesc(%%rip), %0"                          \
               "|lea %0, [rip + " #symbol "@tlsdesc]}" : "=a"(offset));        \
  if (__builtin_expect(offset < 0, 1)) {                                       \
    address = ::weft::arch::internal::AddThreadPointer(offset);                \
  } else if (::weft_arch_may_use_unlisted_vectors()) {                         \
    address = symbol##_address();                                              \
  } else {                                                                     \
    ::weft::arch::internal::RequireUnwindRows();                               \
    asm volatile(WEFT_CFI_HIDE(16)                                             \
                 "{movq %%rsp, %%r11|mov r11, rsp}\n"                          \
                 "{addq %1, %%rsp|add rsp, %1}\n"                              \
                 "{andq %2, %%rsp|and rsp, %2}\n"                              \
                 "{callq *" #symbol "@tlscall(%%rax)"                          \
                 "|call qword ptr [rax + " #symbol "@tlscall]}\n"              \
                 "{movq %%r11, %%rsp|mov rsp, r11}\n"                          \
                 WEFT_CFI_SHOW                                                 \
                 : "+a"(offset) : "i"(-128), "i"(-16)                          \
                 : "r11", "cc", WEFT_VECTOR_CLOBBERS);                         \
    address = ::weft::arch::internal::AddThreadPointer(offset);                \
  }

namespace weft::arch::internal {

WEFT_ALWAYS_INLINE void* AddThreadPointer(std::intptr_t offset) noexcept {
  asm volatile("{addq %%fs:0, %0|add %0, qword ptr fs:[0]}" : "+r"(offset) : : "cc");
  return reinterpret_cast<void*>(offset);
}

}  // namespace weft::arch::internal

#endif
// clang-format on

#endif  // WEFT_ARCH_X86_64_THREAD_LOCAL_H_
