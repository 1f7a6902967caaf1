// The switches that only the library makes, beside weft/internal/switch.h.

#ifndef WEFT_RUNTIME_CONTEXT_LIBRARY_SWITCH_H_
#define WEFT_RUNTIME_CONTEXT_LIBRARY_SWITCH_H_

#include <bit>
#include <cstdint>

#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

WEFT_COLD std::int32_t WEFT_SCE_ABI SlowSwitchForStatus(void** old_sp,
                                                        void* new_sp,
                                                        void* data) noexcept;
WEFT_COLD weft_shared_fp_transfer SlowSharingSwitch(void** old_sp, void* new_sp,
                                                    void* data) noexcept;
WEFT_COLD std::int32_t SlowSharingSwitchForStatus(void** old_sp, void* new_sp,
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

WEFT_ALWAYS_INLINE weft_shared_fp_transfer
TailSwitchSharingFp(const ThreadState& thread, void** old_sp, void* new_sp,
                    void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    return SlowSharingSwitch(old_sp, new_sp, data);
  }
#ifdef WEFT_HAS_SWITCH_SHARING_FP
  return weft_arch_switch_sharing_fp(old_sp, new_sp, data);
#else
  return std::bit_cast<weft_shared_fp_transfer>(
      arch::SwitchAndPublish<arch::Fp::kShared>(old_sp, new_sp, data));
#endif
}

WEFT_ALWAYS_INLINE std::int32_t StatusIn(arch::Transfer transfer) noexcept {
  return static_cast<std::int32_t>(
      reinterpret_cast<std::intptr_t>(transfer.data));
}

template <arch::Fp kFp = arch::Fp::kKept>
WEFT_ALWAYS_INLINE std::int32_t TailSwitchForStatus(const ThreadState& thread,
                                                    void** old_sp, void* new_sp,
                                                    void* data) noexcept {
  if constexpr (kFp == arch::Fp::kKept) {
    if (NeedsSlowPath(thread)) [[unlikely]] {
      return SlowSwitchForStatus(old_sp, new_sp, data);
    }
    return weft_arch_switch_for_status(old_sp, new_sp, data);
  } else {
    if (NeedsSlowPath(thread)) [[unlikely]] {
      return SlowSharingSwitchForStatus(old_sp, new_sp, data);
    }
#ifdef WEFT_HAS_SWITCH_SHARING_FP
    return weft_arch_switch_sharing_fp_for_status(old_sp, new_sp, data);
#else
    return StatusIn(arch::SwitchAndPublish<kFp>(old_sp, new_sp, data));
#endif
  }
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_CONTEXT_LIBRARY_SWITCH_H_
