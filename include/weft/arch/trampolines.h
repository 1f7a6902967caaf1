// The part of the contract that is the same wherever a stack needs only a stack
// pointer. Such a back end defines the C functions in its switch.S.

#ifndef WEFT_ARCH_TRAMPOLINES_H_
#define WEFT_ARCH_TRAMPOLINES_H_

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"

extern "C" {
// The resume addresses of primed frames.
WEFT_API void weft_arch_start();
WEFT_API void weft_arch_start_linked();
// The last address in the backtrace of a stack whose Link has no frame.
WEFT_API void weft_arch_stack_bottom();
WEFT_API void weft_arch_call_on_stack(void* argument, void (*function)(void*),
                                      void* top) noexcept;
}

namespace weft::arch {

// Laid out as a frame record, so that frame pointers lead through it.
struct Link {
  void* frame;
  void (*pc)();
};

namespace internal {

// Empties `link`, if there is one, and gives the trampoline to go with it.
inline auto PrepareStart(Link* link) noexcept -> void (*)() {
  if (!link) return weft_arch_start;
  *link = {nullptr, weft_arch_stack_bottom};
  return weft_arch_start_linked;
}

}  // namespace internal

#ifndef _WIN32  // Windows must also be told of the new stack.
inline void CallOnStack(const StackExtent& stack, void (*function)(void*),
                        void* argument) noexcept {
  weft_arch_call_on_stack(argument, function, internal::AlignedTop(stack));
}
#endif

}  // namespace weft::arch

#endif  // WEFT_ARCH_TRAMPOLINES_H_
