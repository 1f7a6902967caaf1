// The Win64 back end. The contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_WIN64_BACKEND_H_
#define WEFT_ARCH_WIN64_BACKEND_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/types.h"
#include "weft/arch/win64/frame.h"
#include "weft/arch/windows/teb.h"    // IWYU pragma: export
#include "weft/arch/x86_64/common.h"  // IWYU pragma: export

#if !WEFT_GNU_EXTENSIONS
extern "C" unsigned long long __readgsqword(unsigned long offset);
#pragma intrinsic(__readgsqword)
#endif

namespace weft::arch {

// The system's unwinder refuses a frame outside the running stack, so no
// backtrace follows a link.
struct Link {
  void* frame;
};

namespace internal {

using Frame = FrameWith<StackFields>;
using PrimedFrame = Primed<Frame>;
static_assert(offsetof(Frame, stack) == WEFT_FRAME_TEB);

extern "C" {
WEFT_API void weft_arch_start();
WEFT_API void weft_arch_switches_begin();
WEFT_API void weft_arch_switches_end();
// Gives the StackLimit with which `function` returned.
WEFT_API std::byte* weft_arch_call_on_stack(void* argument,
                                            void (*function)(void*),
                                            const StackFields* stack) noexcept;
}

WEFT_API void* PrimeBelowParent(const StackExtent& stack, Entry entry,
                                void* argument, FpControl fp) noexcept;

// The part below `top` of the stack on which `frame` is suspended.
inline StackExtent ExtentBelow(const void* frame, std::byte* top) noexcept {
  const StackFields& stack = static_cast<const Frame*>(frame)->stack;
  return {stack.deallocation, stack.limit, top, frame};
}

#if WEFT_GNU_EXTENSIONS
WEFT_ALWAYS_INLINE void* ReadTeb(std::uintptr_t offset) noexcept {
  void* word;
  asm volatile("{movq %%gs:(%1), %0|mov %0, qword ptr gs:[%1]}"
               : "=r"(word)
               : "r"(offset));
  return word;
}
#else
WEFT_ALWAYS_INLINE void* ReadTeb(std::uintptr_t offset) noexcept {
  return reinterpret_cast<void*>(
      __readgsqword(static_cast<unsigned long>(offset)));
}
#endif

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = 0;
#ifdef _MSC_VER
// Each frame has home space and may have a cookie, so a guest's calls need more
// than its least context.
inline constexpr std::size_t kPrimedBytes = 1016;
#else
inline constexpr std::size_t kPrimedBytes = sizeof(internal::PrimedFrame) + 15;
#endif

// Always inline, like CallOnStack, to save a frame on a small guest context.
WEFT_ALWAYS_INLINE void* Prime(const StackExtent& stack, Entry entry,
                               void* argument, FpControl fp,
                               Link* link) noexcept {
  if (link) link->frame = nullptr;
  if (stack.parent) [[unlikely]] {
    return internal::PrimeBelowParent(stack, entry, argument, fp);
  }
  auto* primed = internal::TopOf<internal::PrimedFrame>(stack);
  primed->frame = {nullptr, internal::weft_arch_start, entry, fp,
                   internal::FieldsOf(stack)};
  primed->argument = argument;
  return primed;
}

WEFT_ALWAYS_INLINE void CallOnStack(const StackExtent& stack,
                                    void (*function)(void*),
                                    void* argument) noexcept {
  const internal::StackFields fields = internal::FieldsOf(stack);
  std::byte* limit =
      internal::weft_arch_call_on_stack(argument, function, &fields);
  if (stack.growth) stack.growth->committed = limit;
}

inline FpControl& FpControlOf(void* frame) noexcept {
  return static_cast<internal::Frame*>(frame)->fp;
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto* saved = static_cast<const internal::Frame*>(frame);
  const auto pc = reinterpret_cast<std::uintptr_t>(saved->pc);
  const bool is_inline =
      pc < reinterpret_cast<std::uintptr_t>(
               internal::weft_arch_switches_begin) ||
      pc >= reinterpret_cast<std::uintptr_t>(internal::weft_arch_switches_end);
  return {.pc = pc - 1,
          .sp = reinterpret_cast<std::uintptr_t>(frame) +
                (is_inline ? WEFT_FRAME_SPAN : 0),
          .fp = reinterpret_cast<std::uintptr_t>(saved->rbp)};
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_WIN64_BACKEND_H_
