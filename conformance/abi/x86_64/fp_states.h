// A state is MXCSR, with the x87 control word in the upper half.

#ifndef WEFT_CONFORMANCE_ABI_X86_64_FP_STATES_H_
#define WEFT_CONFORMANCE_ABI_X86_64_FP_STATES_H_

#include <cstdint>

namespace weft::abi {

inline constexpr std::uint32_t kFpStates[] = {
    0x037f'1f80,
    0x037f'1fa0,  // The inexact flag.
    0x037f'5f80,  // SSE rounds upward.
    0x037f'9f80,  // Flush to zero.
    0x037f'1fc0,  // Denormals are zero.
    0x037f'1d80,  // Division by zero traps.
    0x0b7f'1f80,  // The x87 rounds upward.
    0x027f'1f80,  // The x87 has double precision.
};

inline constexpr std::uint32_t kFpControlMask = 0xffff'ffc0;
inline constexpr std::uint32_t kFpFlushing = 0x037f'9fc0;

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_X86_64_FP_STATES_H_
