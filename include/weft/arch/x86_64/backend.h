// The x86-64 System V back end. The contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_X86_64_BACKEND_H_
#define WEFT_ARCH_X86_64_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/trampolines.h"  // IWYU pragma: export
#include "weft/arch/types.h"
#include "weft/arch/x86_64/common.h"  // IWYU pragma: export
#include "weft/arch/x86_64/frame.h"
#include "weft/arch/x86_64/thread_local.h"  // IWYU pragma: export

#define WEFT_HAS_SWITCH_SHARING_FP

namespace weft::arch {

namespace internal {

struct NoThreadFields {};
using Frame = FrameWith<NoThreadFields>;
using PrimedFrame = Primed<Frame>;

// Field by field: GCC would copy an aggregate with loads that stall.
inline Frame* PrimeAllButFp(const StackExtent& stack, Entry entry,
                            void* argument, Link* link) noexcept {
  auto* primed = TopOf<PrimedFrame>(stack);
  primed->frame.rbp = link;
  primed->frame.pc = PrepareStart(link);
  primed->frame.rbx = entry;
  primed->argument = argument;
  return &primed->frame;
}

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = 0;
inline constexpr std::size_t kPrimedBytes = sizeof(internal::PrimedFrame) + 15;

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  auto* frame = internal::PrimeAllButFp(stack, entry, argument, link);
  frame->fp = fp;
  return frame;
}

// In place, because reading MXCSR back just after storing it stalls.
inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   CallersFpControl, Link* link) noexcept {
  auto* frame = internal::PrimeAllButFp(stack, entry, argument, link);
  internal::StoreFpControl(frame->fp);
  return frame;
}

inline FpControl& FpControlOf(void* frame) noexcept {
  return static_cast<internal::Frame*>(frame)->fp;
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto* saved = static_cast<const internal::Frame*>(frame);
  return {.pc = reinterpret_cast<std::uintptr_t>(saved->pc) - WEFT_TRAP_BYTES,
          .sp = reinterpret_cast<std::uintptr_t>(frame) + WEFT_FRAME_SPAN,
          .fp = reinterpret_cast<std::uintptr_t>(saved->rbp)};
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_64_BACKEND_H_
