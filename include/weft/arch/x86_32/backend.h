// The back end for 32-bit x86, under System V and under Windows. The contract
// is in weft/arch/arch.h. The CPU needs SSE2, whatever the compiler's flags.

#ifndef WEFT_ARCH_X86_32_BACKEND_H_
#define WEFT_ARCH_X86_32_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/trampolines.h"  // IWYU pragma: export
#include "weft/arch/types.h"
#include "weft/arch/x86/fp_control.h"  // IWYU pragma: export
#include "weft/arch/x86_32/frame.h"
#include "weft/arch/x86_32/inline_switch.h"

#ifdef _WIN32
#include "weft/arch/x86_32/win32.h"  // IWYU pragma: export
#else
#include "weft/arch/x86_32/system_v.h"  // IWYU pragma: export
#endif

#define WEFT_READ_STACK_POINTER "{movl %%esp, %0|mov %0, esp}"

namespace weft::arch {

namespace internal {

struct Frame {
  void* ebp;
  void (*pc)();
  Entry esi;
  FpControl fp;
  [[no_unique_address]] StackFields stack;
};

static_assert(offsetof(Frame, ebp) == WEFT_FRAME_EBP &&
              offsetof(Frame, pc) == WEFT_FRAME_PC &&
              offsetof(Frame, esi) == WEFT_FRAME_ESI &&
              offsetof(Frame, fp.mxcsr) == WEFT_FRAME_MXCSR &&
              offsetof(Frame, fp.x87) == WEFT_FRAME_X87 &&
              sizeof(Frame) == WEFT_FRAME_SPAN);

struct alignas(16) PrimedFrame {
  Frame frame;
  void* argument;
  StackBottom bottom;
};

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = 0;
inline constexpr std::size_t kPrimedBytes = sizeof(internal::PrimedFrame) + 15;

template <Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(void* new_sp, void* data) noexcept {
  internal::RequireUnwindRows();
  internal::SwitchInPlace<kFp, internal::OldFrame::kAbandoned>(nullptr, new_sp,
                                                               data);
  __builtin_unreachable();
}

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  auto* primed = internal::TopOf<internal::PrimedFrame>(stack);
  primed->frame.ebp = link;
  primed->frame.pc = internal::PrepareStart(link);
  primed->frame.esi = entry;
  primed->frame.fp = fp;
  primed->argument = argument;
  internal::DescribeStack(stack, primed->frame.stack, primed->bottom);
  return primed;
}

inline FpControl& FpControlOf(void* frame) noexcept {
  return static_cast<internal::Frame*>(frame)->fp;
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto* saved = static_cast<const internal::Frame*>(frame);
  return {.pc = reinterpret_cast<std::uintptr_t>(saved->pc) - WEFT_TRAP_BYTES,
          .sp = reinterpret_cast<std::uintptr_t>(frame) + WEFT_FRAME_SPAN,
          .fp = reinterpret_cast<std::uintptr_t>(saved->ebp)};
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_32_BACKEND_H_
