#include "conformance/abi/probe.h"

#include <cstdint>

extern "C" void abi_trash();

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {{"r6 to r13", 8, 8, true},
                                        // Compilers keep pointers in these too.
                                        {"f8 to f15", 8, 8, true}};

constexpr std::uint32_t kFpStates[] = {
    0,
    0x0008'0000,  // The inexact flag.
    0x0000'0002,  // Binary arithmetic rounds upward.
    0x0000'0020,  // Decimal arithmetic does.
    0x4000'0000,  // Division by zero traps.
};

}  // namespace

// This CPU cannot flush denormals.
constinit const Abi kAbi = {.preserved = kPreserved,
                            .fp_states = kFpStates,
                            .fp_control_mask = 0xf800'0077,
                            .fp_flushing = kFpStates[0]};

bool ChooseSetting(unsigned setting) { return setting == 0; }

void TrashScratchRegisters() { abi_trash(); }

}  // namespace weft::abi
