#include "conformance/abi/probe.h"

#include "conformance/abi/x86_64/fp_states.h"
#include "conformance/abi/x86_64/has_avx512.h"
#include "weft/arch/arch.h"

extern "C" void abi_trash(int has_avx512);

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {{"ebx, ebp, esi, edi", 4, 4, true}};

}  // namespace

constinit const Abi kAbi = {.preserved = kPreserved,
                            .fp_states = kFpStates,
                            .fp_control_mask = kFpControlMask,
                            .fp_flushing = kFpFlushing};

bool ChooseSetting(unsigned setting) {
  weft_arch_load_fp_blindly = setting == 1;
  return setting <= 1;
}

void TrashScratchRegisters() { abi_trash(kHasAvx512); }

}  // namespace weft::abi
