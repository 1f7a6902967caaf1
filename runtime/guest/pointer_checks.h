// The checks of a guest's pointers, which need no record.

#ifndef WEFT_RUNTIME_GUEST_POINTER_CHECKS_H_
#define WEFT_RUNTIME_GUEST_POINTER_CHECKS_H_

#include <cstddef>
#include <cstdint>

#include "weft/sce_fiber.h"

namespace weft::guest::internal {

WEFT_ALWAYS_INLINE bool IsAligned(const void* pointer, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0;
}

// The first checks of every call that names a fiber.
WEFT_ALWAYS_INLINE std::int32_t CheckPointers(const SceFiber* fiber,
                                              const void* context = nullptr) {
  if (!fiber) [[unlikely]] {
    return SCE_FIBER_ERROR_NULL;
  }
  if (!IsAligned(fiber, SCE_FIBER_ALIGNMENT) ||
      !IsAligned(context, SCE_FIBER_CONTEXT_ALIGNMENT)) [[unlikely]] {
    return SCE_FIBER_ERROR_ALIGNMENT;
  }
  return SCE_OK;
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_POINTER_CHECKS_H_
