// The ARMv7 hard-float back end. The contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_ARMV7_BACKEND_H_
#define WEFT_ARCH_ARMV7_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/armv7/frame.h"
#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"  // IWYU pragma: export
#include "weft/arch/trampolines.h"     // IWYU pragma: export
#include "weft/arch/types.h"

extern "C" {
// As weft_arch_switch, but `old_sp` may be null.
WEFT_API weft::arch::Transfer weft_arch_switch_keeping_fp(void** old_sp,
                                                          void* new_sp,
                                                          void* data) noexcept;
WEFT_API weft::arch::Transfer weft_arch_switch_sharing_fp(void** old_sp,
                                                          void* new_sp,
                                                          void* data) noexcept;
}

namespace weft::arch {

struct FpControl {
  std::uint32_t fpscr;
};

inline constexpr FpControl kDefaultFpControl = {0};
inline constexpr FpControl kFlushingFpControl = {1 << 24};

namespace internal {

struct Frame {
  Transfer* result;
  FpControl fp;
  Entry r4;
  void* r5;
  Link* r6;
  std::uintptr_t r7_to_r12[6];
  void (*pc)();
};

static_assert(offsetof(Frame, fp) == WEFT_FRAME_FPSCR &&
              sizeof(Frame) == WEFT_FRAME_SPAN);

template <Fp kFp, bool kPublish>
WEFT_ALWAYS_INLINE Transfer InlineSwitch(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  return kFp == Fp::kKept ? weft_arch_switch_keeping_fp(old_sp, new_sp, data)
                          : weft_arch_switch_sharing_fp(old_sp, new_sp, data);
}

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = WEFT_FRAME_BELOW;
inline constexpr std::size_t kPrimedBytes =
    kBytesBelowFrame + sizeof(internal::Frame) + 15;

template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  internal::kLeave<kFp>(new_sp, data);
  __builtin_unreachable();
}

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  auto* frame = internal::TopOf<internal::Frame>(stack);
  *frame = {nullptr,
            fp,
            entry,
            argument,
            link,
            {},  //
            internal::PrepareStart(link)};
  return frame;
}

inline FpControl CurrentFpControl() noexcept {
  std::uint32_t fpscr;
  asm volatile("vmrs %0, fpscr" : "=r"(fpscr));
  return {fpscr & WEFT_FPSCR_CONTROL};
}

inline void SetFpControl(const FpControl& fp) noexcept {
  std::uint32_t fpscr;
  asm volatile("vmrs %0, fpscr" : "=r"(fpscr));
  if (const std::uint32_t changed = (fpscr ^ fp.fpscr) & WEFT_FPSCR_CONTROL) {
    asm volatile("vmsr fpscr, %0" : : "r"(fpscr ^ changed));
  }
}

inline FpControl& FpControlOf(void* frame) noexcept {
  return static_cast<internal::Frame*>(frame)->fp;
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto* saved = static_cast<const internal::Frame*>(frame);
  const auto pc = reinterpret_cast<std::uintptr_t>(saved->pc);
  // The frame pointer of Thumb code is r7, and that of ARM code r11.
  const bool thumb = pc % 2 != 0;
  return {.pc = pc - 2,
          .sp = reinterpret_cast<std::uintptr_t>(frame) + WEFT_FRAME_SPAN,
          .fp = saved->r7_to_r12[thumb ? 0 : 4]};
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_ARMV7_BACKEND_H_
