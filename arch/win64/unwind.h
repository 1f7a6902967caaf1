// Walks the running stack with the system's unwinder.

#ifndef WEFT_ARCH_WIN64_UNWIND_H_
#define WEFT_ARCH_WIN64_UNWIND_H_

#include <cstdint>

namespace weft::arch {

struct UnwoundFrame {
  std::uintptr_t pc;
  std::uintptr_t sp;
  std::uintptr_t function;  // Zero for a leaf, which has no unwind data.
  bool is_exact;            // Whether an exception interrupted it at `pc`.
};

// Shows `visit` each frame from the caller's on, for as long as it gives true.
void Unwind(bool (*visit)(const UnwoundFrame& frame, void* argument),
            void* argument) noexcept;

}  // namespace weft::arch

#endif  // WEFT_ARCH_WIN64_UNWIND_H_
