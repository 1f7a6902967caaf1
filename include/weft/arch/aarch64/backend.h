// The AArch64 back end. The contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_AARCH64_BACKEND_H_
#define WEFT_ARCH_AARCH64_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/aarch64/frame.h"
#include "weft/arch/aarch64/inline_switch.h"
#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"  // IWYU pragma: export
#include "weft/arch/trampolines.h"     // IWYU pragma: export
#include "weft/arch/types.h"

namespace weft::arch {

struct FpControl {
  std::uint32_t fpcr;  // The upper half of the register is reserved.
};

inline constexpr FpControl kDefaultFpControl = {0};
inline constexpr FpControl kFlushingFpControl = {1 << 24};

namespace internal {

struct Frame {
  void* x29;
  void (*pc)();
  Entry x19;
  FpControl fp;
  std::uint32_t gcs_flag;  // Its top bit is WEFT_CONTROL_GCS_BIT.
  void* gcs;
  void* argument;
};

static_assert(offsetof(Frame, x29) == WEFT_FRAME_FP &&
              offsetof(Frame, pc) == WEFT_FRAME_PC &&
              offsetof(Frame, x19) == WEFT_FRAME_BASE &&
              offsetof(Frame, fp) == WEFT_FRAME_CONTROL &&
              offsetof(Frame, gcs) == WEFT_FRAME_GCS &&
              offsetof(Frame, argument) == WEFT_FRAME_EXTRA);

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = WEFT_FRAME_BELOW;
inline constexpr std::size_t kPrimedBytes =
    kBytesBelowFrame + sizeof(internal::Frame) + 15;

// A jump, because a call that never returns would leave the return predictor
// one entry out of step. Any landing pad accepts a jump through x16.
template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  register auto x16 asm("x16") = internal::kLeave<kFp>;
  register void* x0 asm("x0") = new_sp;
  register void* x1 asm("x1") = data;
  asm volatile("br %0" : : "r"(x16), "r"(x0), "r"(x1) : "memory");
  __builtin_unreachable();
}

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  auto* frame = internal::TopOf<internal::Frame>(stack);
  *frame = {link,    internal::PrepareStart(link), entry, fp, 0, nullptr,
            argument};
  return frame;
}

inline FpControl CurrentFpControl() noexcept {
  std::uint64_t fpcr;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return {static_cast<std::uint32_t>(fpcr)};
}

inline void SetFpControl(const FpControl& fp) noexcept {
  if (CurrentFpControl().fpcr != fp.fpcr) {
    asm volatile("msr fpcr, %x0" : : "rZ"(std::uint64_t{fp.fpcr}));
  }
}

inline FpControl& FpControlOf(void* frame) noexcept {
  return static_cast<internal::Frame*>(frame)->fp;
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto* saved = static_cast<const internal::Frame*>(frame);
  return {.pc = reinterpret_cast<std::uintptr_t>(saved->pc) - WEFT_TRAP_BYTES,
          .sp = reinterpret_cast<std::uintptr_t>(frame) + WEFT_FRAME_SPAN,
          .fp = reinterpret_cast<std::uintptr_t>(saved->x29)};
}

}  // namespace weft::arch

#if WEFT_STATIC_TLS
#define WEFT_FIND_THREAD_LOCAL(address, symbol)       \
  void* thread_pointer;                               \
  asm volatile("adrp %0, :gottprel:" #symbol          \
               "\n"                                   \
               "ldr %0, [%0, :gottprel_lo12:" #symbol \
               "]\n"                                  \
               "mrs %1, tpidr_el0\n"                  \
               "add %0, %0, %1"                       \
               : "=r"(address), "=r"(thread_pointer))
#endif

#endif  // WEFT_ARCH_AARCH64_BACKEND_H_
