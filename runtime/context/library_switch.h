// The switches that only the library makes, beside weft/internal/switch.h.

#ifndef WEFT_RUNTIME_CONTEXT_LIBRARY_SWITCH_H_
#define WEFT_RUNTIME_CONTEXT_LIBRARY_SWITCH_H_

#include <cstdint>

#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

std::int32_t WEFT_SCE_ABI SlowSwitchForStatus(void** old_sp, void* new_sp,
                                              void* data) noexcept;

// Null without a sanitizer or Valgrind. Otherwise a frame that calls `function`
// on `stack`, the free part below `frame`, and then resumes that with `data`.
// The tools take it for that context, so it may longjmp or end the thread.
void* PrimeCallBelow(arch::StackExtent stack, void* frame,
                     void (*function)(void*), void* argument,
                     void* data) noexcept;

// The out-of-line forms, to be tail-called by a function that is itself called:
// returning from one after an inline switch is mispredicted.
WEFT_ALWAYS_INLINE arch::Transfer TailSwitch(const ThreadState& thread,
                                             void** old_sp, void* new_sp,
                                             void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    return SlowSwitch(old_sp, new_sp, data, arch::Fp::kKept);
  }
  return weft_arch_switch(old_sp, new_sp, data);
}

WEFT_ALWAYS_INLINE std::int32_t TailSwitchForStatus(const ThreadState& thread,
                                                    void** old_sp, void* new_sp,
                                                    void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    return SlowSwitchForStatus(old_sp, new_sp, data);
  }
  return weft_arch_switch_for_status(old_sp, new_sp, data);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_CONTEXT_LIBRARY_SWITCH_H_
