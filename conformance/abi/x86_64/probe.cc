#include "conformance/abi/probe.h"

#include <cstdint>

#include "weft/arch/arch.h"

extern "C" void abi_trash(int has_avx512);

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {{"rbx, rbp, r12 to r15", 6, 8, true}};

constexpr std::uint32_t kFpStates[] = {
    0x037f'1f80,
    0x037f'1fa0,  // The inexact flag.
    0x037f'5f80,  // SSE rounds upward.
    0x037f'9f80,  // Flush to zero.
    0x037f'1fc0,  // Denormals are zero.
    0x037f'1d80,  // Division by zero traps.
    0x0b7f'1f80,  // The x87 rounds upward.
    0x027f'1f80,  // The x87 has double precision.
};

}  // namespace

constinit const Abi kAbi = {.preserved = kPreserved,
                            .fp_states = kFpStates,
                            .fp_control_mask = 0xffff'ffc0,
                            .fp_flushing = 0x037f'9fc0};

bool ChooseSetting(unsigned setting) {
  weft_arch_load_fp_blindly = setting == 1;
  return setting <= 1;
}

void TrashScratchRegisters() { abi_trash(__builtin_cpu_supports("avx512f")); }

}  // namespace weft::abi
