// What a POSIX signal handler can read of the code that it interrupted.

#ifndef WEFT_ARCH_SIGNAL_CONTEXT_H_
#define WEFT_ARCH_SIGNAL_CONTEXT_H_

#include <signal.h>

#include <cstdint>

namespace weft::arch {

// Zero where the layout of the context is not known.
inline std::uintptr_t InterruptedStackPointer(
    [[maybe_unused]] const ucontext_t& context) noexcept {
#if !defined(__linux__)
  return 0;
#elif defined(__x86_64__)
  return context.uc_mcontext.gregs[REG_RSP];
#elif defined(__i386__)
  return context.uc_mcontext.gregs[REG_ESP];
#elif defined(__aarch64__)
  return context.uc_mcontext.sp;
#elif defined(__arm__)
  return context.uc_mcontext.arm_sp;
#elif defined(__riscv)
  return context.uc_mcontext.__gregs[2];
#elif defined(__powerpc64__)
  return context.uc_mcontext.gp_regs[1];
#elif defined(__s390x__)
  return context.uc_mcontext.gregs[15];
#else
  return 0;
#endif
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_SIGNAL_CONTEXT_H_
