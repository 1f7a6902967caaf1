// What it takes to unwind another thread's stack on Linux.

#ifndef WEFT_ARCH_UNWIND_REGISTERS_H_
#define WEFT_ARCH_UNWIND_REGISTERS_H_

#include <signal.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "arch/signal_context.h"

namespace weft::arch {

// The registers that lead from a function to its caller. Zero means unknown.
struct UnwindRegisters {
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t fp = 0;
  std::uintptr_t link =
      0;  // The return address, where a call leaves it in one.
};

// The numbers that unwind tables have for the stack and frame pointers.
struct DwarfNumbers {
  std::uintptr_t sp, fp;
};
#if defined(__x86_64__)
inline constexpr DwarfNumbers kDwarf = {7, 6};
#elif defined(__i386__)
inline constexpr DwarfNumbers kDwarf = {4, 5};
#elif defined(__aarch64__)
inline constexpr DwarfNumbers kDwarf = {31, 29};
#elif defined(__riscv)
inline constexpr DwarfNumbers kDwarf = {2, 8};
#elif defined(__powerpc64__)
inline constexpr DwarfNumbers kDwarf = {1, 31};
#elif defined(__s390x__)
inline constexpr DwarfNumbers kDwarf = {15, 11};
#else
inline constexpr DwarfNumbers kDwarf = {UINTPTR_MAX, UINTPTR_MAX};
#endif

inline UnwindRegisters InterruptedRegisters(
    const ucontext_t& context) noexcept {
  [[maybe_unused]] const auto& saved = context.uc_mcontext;
  UnwindRegisters registers = {.sp = InterruptedStackPointer(context)};
#if defined(__x86_64__)
  registers.pc = saved.gregs[REG_RIP];
  registers.fp = saved.gregs[REG_RBP];
#elif defined(__i386__)
  registers.pc = saved.gregs[REG_EIP];
  registers.fp = saved.gregs[REG_EBP];
#elif defined(__aarch64__)
  registers.pc = saved.pc;
  registers.fp = saved.regs[29];
  registers.link = saved.regs[30];
#elif defined(__arm__)
  registers.pc = saved.arm_pc;
#elif defined(__riscv)
  registers.pc = saved.__gregs[0];
  registers.fp = saved.__gregs[8];
  registers.link = saved.__gregs[1];
#elif defined(__powerpc64__)
  registers.pc = saved.gp_regs[32];
  registers.fp = saved.gp_regs[31];
  registers.link = saved.gp_regs[36];
#elif defined(__s390x__)
  registers.pc = saved.psw.addr;
  registers.fp = saved.gregs[11];
  registers.link = saved.gregs[14];
#endif
  return registers;
}

// A saved return address, without the signature that it may carry.
constexpr std::uintptr_t PlainReturnAddress(std::uintptr_t saved) noexcept {
#ifdef __aarch64__
  return saved & ((std::uintptr_t{1} << 48) - 1);
#else
  return saved;
#endif
}

inline constexpr std::size_t kDirectCallBytes = 5;

// The function that `code` calls, if it ends in a direct call that returns to
// `next`. Otherwise zero, and always on CPUs whose tables find a caller without
// the frame pointer, where nobody needs to know.
inline std::uintptr_t DirectCallTarget(
    [[maybe_unused]] std::span<const std::byte, kDirectCallBytes> code,
    [[maybe_unused]] std::uintptr_t next) noexcept {
#if defined(__x86_64__) || defined(__i386__)
  std::int32_t distance = 0;
  std::memcpy(&distance, &code[1], sizeof distance);
  if (code[0] == std::byte{0xe8}) return next + distance;
#endif
  return 0;
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_UNWIND_REGISTERS_H_
