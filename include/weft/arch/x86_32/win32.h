// What 32-bit Windows needs to know about a stack.
//
// Its structured exception handling (SEH) has no tables. Each handler has a
// record on the stack, and the TEB's ExceptionList points to the newest. So
// each stack has a chain of its own, which a switch exchanges.

#ifndef WEFT_ARCH_X86_32_WIN32_H_
#define WEFT_ARCH_X86_32_WIN32_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/types.h"
#include "weft/arch/windows/teb.h"  // IWYU pragma: export

// With its arguments in registers, a function of any signature can tail-call
// weft_arch_switch.
#define WEFT_SWITCH_ABI __attribute__((regparm(3)))

namespace weft::arch {
namespace internal {

struct HandlerRecord {
  std::uintptr_t next;
  void (*handler)();
};

// The end of a new stack's chain. Before Windows calls any handler, its
// overwrite protection (SEHOP) may check that the records ascend within the
// stack, that none touches its top, and that the last names the system's own
// final handler.
struct StackBottom {
  HandlerRecord unhandled;
  HandlerRecord last;
  std::uintptr_t gap;
};

// Fills in both for a context that starts at the top of `stack`.
WEFT_API void DescribeStack(const StackExtent& stack, StackFields& fields,
                            StackBottom& bottom) noexcept;

// The part below `top` of the stack on which `frame` is suspended.
WEFT_API StackExtent ExtentBelow(const void* frame, std::byte* top) noexcept;

// Makes a context for the call, since the stack needs all that Prime gives it.
WEFT_API void CallAsContext(const StackExtent& stack, void (*function)(void*),
                            void* argument) noexcept;

WEFT_ALWAYS_INLINE void* ReadTeb(std::uintptr_t offset) noexcept {
  void* word;
  asm volatile("{movl %%fs:(%1), %0|mov %0, fs:[%1]}"
               : "=r"(word)
               : "r"(offset));
  return word;
}

}  // namespace internal

inline void CallOnStack(const StackExtent& stack, void (*function)(void*),
                        void* argument) noexcept {
  internal::CallAsContext(stack, function, argument);
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_X86_32_WIN32_H_
