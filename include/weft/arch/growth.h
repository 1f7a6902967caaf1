// Stacks whose pages are committed as they are used, which only Windows has.
//
// There the system moves a guard page down the running stack, and keeps the
// place in the thread's StackLimit. Only code that runs on the stack can move
// it, and StackLimit must be exact from the start. So a context that ends
// leaves it in the stack's Growth; failing that, the system is asked.

#ifndef WEFT_ARCH_GROWTH_H_
#define WEFT_ARCH_GROWTH_H_

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/backend.h"
#include "weft/arch/types.h"

namespace weft::arch {

// This much below the top of a stack is always accessible.
inline constexpr std::size_t kAlwaysAccessible = 6 << 10;

#ifdef _WIN32

// The lowest address of `stack` that can be touched from another stack.
WEFT_API std::byte* LowestAccessible(const StackExtent& stack) noexcept;

// Makes `stack`, on which nothing runs, accessible from `lowest` up. Stops the
// process at the commit limit.
WEFT_API void MakeAccessible(const StackExtent& stack,
                             const std::byte* lowest) noexcept;

// Gives back the pages of `stack`, on which nothing runs, below `lowest`.
void Shrink(const StackExtent& stack, const std::byte* lowest) noexcept;

// Whether the last context on `stack` is known to have ended.
inline bool HasStoppedGrowing(const StackExtent& stack) noexcept {
  return stack.growth && stack.growth->committed;
}

// For the context on `stack`, just before its Leave.
WEFT_ALWAYS_INLINE void StopGrowing(const StackExtent& stack,
                                    std::uintptr_t sp) noexcept {
  constexpr std::uintptr_t kRoomToLeave = 1024;
  auto* limit = static_cast<std::byte*>(internal::ReadTeb(2 * sizeof(void*)));
  if (stack.growth &&
      sp - reinterpret_cast<std::uintptr_t>(limit) > kRoomToLeave) {
    stack.growth->committed = limit;
  }
}

#else

inline std::byte* LowestAccessible(const StackExtent& stack) noexcept {
  return stack.limit;
}
inline void MakeAccessible(const StackExtent&, const std::byte*) noexcept {}
inline void Shrink(const StackExtent&, const std::byte*) noexcept {}
inline bool HasStoppedGrowing(const StackExtent&) noexcept { return true; }
WEFT_ALWAYS_INLINE void StopGrowing(const StackExtent&,
                                    std::uintptr_t) noexcept {}

#endif

}  // namespace weft::arch

#endif  // WEFT_ARCH_GROWTH_H_
