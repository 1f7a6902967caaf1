#include "conformance/abi/probe.h"

#include <cstdint>

extern "C" void abi_trash(bool has_vectors);

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {
    {"s0 to s11", 12, sizeof(void*), true},
#if defined(__riscv_float_abi_double)
    {"fs0 to fs11", 12, 8, false},
#elif defined(__riscv_float_abi_single)
    {"fs0 to fs11", 12, 4, false},
#endif
};

constexpr std::uint32_t kFpStates[] = {
    0,
#ifdef __riscv_flen
    1,       // The inexact flag.
    3 << 5,  // Round upward.
    4 << 5,  // Round ties away from zero.
#endif
};

}  // namespace

constinit const Abi kAbi = {.preserved = kPreserved,
                            .fp_states = kFpStates,
                            .fp_control_mask = 7 << 5,
                            .fp_flushing = 0,
                            .frame_record = -2};

bool ChooseSetting(unsigned setting) { return setting == 0; }

#ifdef CPU_HAS_VECTORS
void TrashScratchRegisters() { abi_trash(true); }
#else
void TrashScratchRegisters() { abi_trash(false); }
#endif

}  // namespace weft::abi
