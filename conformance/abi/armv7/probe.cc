#include "conformance/abi/probe.h"

#include <cstdint>

extern "C" void abi_trash();

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {{"r4 to r11", 8, 4, true},
                                        {"d8 to d15", 8, 8, false}};

constexpr std::uint32_t kFpStates[] = {
    0,
    1 << 4,   // The inexact flag.
    1 << 22,  // Round upward.
    1 << 24,  // Flush to zero.
    1 << 25,  // Default NaN.
};

}  // namespace

constinit const Abi kAbi = {.preserved = kPreserved,
                            .fp_states = kFpStates,
                            .fp_control_mask = 0x07c0'0000,
                            .fp_flushing = 1 << 24,
                            .unwinds_anywhere = false};

bool ChooseSetting(unsigned setting) { return setting == 0; }

void TrashScratchRegisters() { abi_trash(); }

}  // namespace weft::abi
