#ifndef WEFT_RUNTIME_BASE_SYSTEM_STACK_H_
#define WEFT_RUNTIME_BASE_SYSTEM_STACK_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::internal {

inline bool Holds(std::span<const std::byte> stack,
                  const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(stack.data()) <
         stack.size();
}

// The stack that the system gave the calling thread; empty if it will not say.
std::span<std::byte> SystemStack() noexcept;

// The part of it that is sure to be stack. With no limit set, the main thread's
// bounds take in other mappings too.
inline std::span<std::byte> TrustedSystemStack() noexcept {
  constexpr std::size_t kMostBytes = std::size_t{1}
                                     << (sizeof(void*) < 8 ? 28 : 32);
  const std::span<std::byte> stack = SystemStack();
  return stack.last(std::min(stack.size(), kMostBytes));
}

// The thread's alternate stack for signals if the caller is on it, else empty.
std::span<std::byte> AlternateStackInUse() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_SYSTEM_STACK_H_
