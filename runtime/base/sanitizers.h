// The sanitizers' entry points. Each is null unless its runtime is in the
// process, so one build of Weft serves programs with and without.

#ifndef WEFT_RUNTIME_BASE_SANITIZERS_H_
#define WEFT_RUNTIME_BASE_SANITIZERS_H_

#include <cstddef>

#include "weft/arch/attributes.h"

namespace weft::internal {

namespace asan {
WEFT_OPTIONAL_FUNCTION(void, StartSwitch, "__sanitizer_start_switch_fiber",
                       void** save_fake_stack, const void* bottom,
                       std::size_t size);
WEFT_OPTIONAL_FUNCTION(void, FinishSwitch, "__sanitizer_finish_switch_fiber",
                       void* fake_stack, const void** old_bottom,
                       std::size_t* old_size);
WEFT_OPTIONAL_FUNCTION(void*, CurrentFakeStack,
                       "__asan_get_current_fake_stack");
WEFT_OPTIONAL_FUNCTION(void*, FindFakeFrame, "__asan_addr_is_in_fake_stack",
                       void* fake_stack, void* address, void** begin,
                       void** end);
WEFT_OPTIONAL_FUNCTION(int, IsPoisoned, "__asan_address_is_poisoned",
                       const void* address);
WEFT_OPTIONAL_FUNCTION(void, Unpoison, "__asan_unpoison_memory_region",
                       const void* begin, std::size_t size);
}  // namespace asan

namespace lsan {
WEFT_OPTIONAL_FUNCTION(void, AddRoots, "__lsan_register_root_region",
                       const void* begin, std::size_t size);
WEFT_OPTIONAL_FUNCTION(void, RemoveRoots, "__lsan_unregister_root_region",
                       const void* begin, std::size_t size);
}  // namespace lsan

namespace msan {
WEFT_OPTIONAL_FUNCTION(void, StartSwitch, "__msan_start_switch_fiber",
                       const void* bottom, std::size_t size);
WEFT_OPTIONAL_FUNCTION(void, FinishSwitch, "__msan_finish_switch_fiber",
                       const void** old_bottom, std::size_t* old_size);
WEFT_OPTIONAL_FUNCTION(void, Unpoison, "__msan_unpoison", const void* begin,
                       std::size_t size);
}  // namespace msan

namespace tsan {
WEFT_OPTIONAL_FUNCTION(void*, CurrentFiber, "__tsan_get_current_fiber");
WEFT_OPTIONAL_FUNCTION(void*, CreateFiber, "__tsan_create_fiber",
                       unsigned flags);
WEFT_OPTIONAL_FUNCTION(void, DestroyFiber, "__tsan_destroy_fiber", void* fiber);
WEFT_OPTIONAL_FUNCTION(void, SwitchToFiber, "__tsan_switch_to_fiber",
                       void* fiber, unsigned flags);
WEFT_OPTIONAL_FUNCTION(void, Acquire, "__tsan_acquire", const void* address);
WEFT_OPTIONAL_FUNCTION(void, Release, "__tsan_release", const void* address);
}  // namespace tsan

// ThreadSanitizer sees no atomics in a Weft that was built without it. Call the
// first before a store that passes the user's data to another thread, and the
// second after the load that receives it.
WEFT_ALWAYS_INLINE void AnnotateRelease(const void* address) noexcept {
  if (tsan::Release) [[unlikely]] {
    tsan::Release(address);
  }
}
WEFT_ALWAYS_INLINE void AnnotateAcquire(const void* address) noexcept {
  if (tsan::Acquire) [[unlikely]] {
    tsan::Acquire(address);
  }
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_SANITIZERS_H_
