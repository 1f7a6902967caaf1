// Hardware stacks of return addresses. Where the process has them, each context
// needs its own, which every switch to its frame then moves to.

#ifndef WEFT_ARCH_SHADOW_STACK_SHADOW_STACK_H_
#define WEFT_ARCH_SHADOW_STACK_SHADOW_STACK_H_

#include <cstddef>

namespace weft::arch {

struct ShadowStack {
  void* base = nullptr;
  std::size_t size = 0;
};

// Whether this thread has one. A C library settles that before any constructor
// runs, and new threads inherit it.
bool ShadowStacksAreOn() noexcept;

// Gives a primed frame a shadow stack deep enough for a stack of `stack_bytes`.
// Its base is null if the system refuses.
ShadowStack AddShadowStack(void* frame, std::size_t stack_bytes) noexcept;

// Its context must have left, or never be resumed. Accepts an empty one.
void FreeShadowStack(const ShadowStack& stack) noexcept;

}  // namespace weft::arch

#endif  // WEFT_ARCH_SHADOW_STACK_SHADOW_STACK_H_
