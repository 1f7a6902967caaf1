// The RISC-V back end, for RV32 and RV64 with soft, single or double float. The
// contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_RISCV_BACKEND_H_
#define WEFT_ARCH_RISCV_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"  // IWYU pragma: export
#include "weft/arch/riscv/frame.h"
#include "weft/arch/riscv/inline_switch.h"
#include "weft/arch/trampolines.h"  // IWYU pragma: export
#include "weft/arch/types.h"

namespace weft::arch {

struct FpControl {
  std::uintptr_t frm;
};

inline constexpr FpControl kDefaultFpControl = {0};
// RISC-V cannot flush denormals.
inline constexpr FpControl kFlushingFpControl = kDefaultFpControl;

namespace internal {

// What lies just below a Frame.
struct Record {
  void* s0;
  void (*pc)();
};

struct Frame {
  void* s0;
  Entry s1;
  FpControl fp;
  void* argument;
};

static_assert(offsetof(Frame, s0) == WEFT_FRAME_FP &&
              offsetof(Frame, s1) == WEFT_FRAME_BASE &&
              offsetof(Frame, fp) == WEFT_FRAME_FRM &&
              offsetof(Frame, argument) == WEFT_FRAME_EXTRA);

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = WEFT_FRAME_BELOW;
inline constexpr std::size_t kPrimedBytes =
    kBytesBelowFrame + sizeof(internal::Frame) + 15;

// A jump, because a call that never returns would leave the return predictor
// one entry out of step.
template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  register auto t2 asm("t2") = internal::kLeave<kFp>;
  register void* a0 asm("a0") = new_sp;
  register void* a1 asm("a1") = data;
  asm volatile("jr %0" : : "r"(t2), "r"(a0), "r"(a1) : "memory");
  __builtin_unreachable();
}

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  auto* frame = internal::TopOf<internal::Frame>(stack);
  *frame = {link ? link + 1 : nullptr, entry, fp, argument};
  reinterpret_cast<internal::Record*>(frame)[-1] = {
      frame->s0, internal::PrepareStart(link)};
  return frame;
}

inline FpControl CurrentFpControl() noexcept {
  FpControl fp = kDefaultFpControl;
#if WEFT_HAS_FRM
  asm volatile("frrm %0" : "=r"(fp.frm));
#endif
  return fp;
}

inline void SetFpControl([[maybe_unused]] const FpControl& fp) noexcept {
#if WEFT_HAS_FRM
  if (CurrentFpControl().frm != fp.frm) asm volatile("fsrm %0" : : "r"(fp.frm));
#endif
}

inline FpControl& FpControlOf(void* frame) noexcept {
  return static_cast<internal::Frame*>(frame)->fp;
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto& record = static_cast<const internal::Record*>(frame)[-1];
  return {.pc = reinterpret_cast<std::uintptr_t>(record.pc) - WEFT_TRAP_BYTES,
          .sp = reinterpret_cast<std::uintptr_t>(frame) + WEFT_FRAME_SPAN,
          .fp = reinterpret_cast<std::uintptr_t>(record.s0)};
}

}  // namespace weft::arch

#if WEFT_STATIC_TLS
#define WEFT_FIND_THREAD_LOCAL(address, symbol) \
  asm volatile("la.tls.ie %0, " #symbol "\nadd %0, %0, tp" : "=r"(address))
#endif

#endif  // WEFT_ARCH_RISCV_BACKEND_H_
