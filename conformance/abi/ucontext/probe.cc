#include "conformance/abi/probe.h"

#include "conformance/abi/x86_64/fp_states.h"

extern "C" void abi_trash(int has_avx512);

namespace weft::abi {

constexpr RegisterGroup kPreserved[] = {{"rbx, rbp, r12 to r15", 6, 8, true}};

// This back end cannot flush denormals.
constinit const Abi kAbi = {kPreserved, kFpStates, kFpControlMask,
                            /*fp_flushing=*/kFpStates[0]};

bool ChooseSetting(unsigned setting) { return setting == 0; }

void TrashScratchRegisters() { abi_trash(0); }

}  // namespace weft::abi
