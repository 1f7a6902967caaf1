#include "conformance/abi/probe.h"

#include <sys/auxv.h>

#include <cstdint>

extern "C" void abi_trash(bool has_sve);

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {{"x19 to x29", 11, 8, true},
                                        {"d8 to d15", 8, 8, false}};

constexpr std::uint32_t kFpStates[] = {
    0,
    1 << 22,  // Round upward.
    1 << 24,  // Flush to zero.
    1 << 25,  // Default NaN.
};

}  // namespace

constinit const Abi kAbi = {.preserved = kPreserved,
                            .fp_states = kFpStates,
                            .fp_control_mask = 0xffff'ffff,
                            .fp_flushing = 1 << 24};

bool ChooseSetting(unsigned setting) { return setting == 0; }

void TrashScratchRegisters() {
  abi_trash((getauxval(AT_HWCAP) & HWCAP_SVE) != 0);
}

}  // namespace weft::abi
