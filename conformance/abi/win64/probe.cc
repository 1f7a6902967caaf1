#include "conformance/abi/probe.h"

#include "conformance/abi/x86_64/fp_states.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

constexpr RegisterGroup kPreserved[] = {
    {"rbx, rbp, rdi, rsi, r12 to r15", 8, 8, true},
    // Compilers keep pointers in these too.
    {"xmm6 to xmm15", 10, 16, true},
};

}  // namespace

constinit const Abi kAbi = {kPreserved, kFpStates, kFpControlMask, kFpFlushing};

bool ChooseSetting(unsigned setting) {
  weft_arch_load_fp_blindly = setting == 1;
  return setting <= 1;
}

void TrashScratchRegisters() {
  asm volatile(
      ".irp n, 0, 1, 2, 3, 4, 5\n"
      "pcmpeqb %%xmm\\n, %%xmm\\n\n"
      ".endr\n"
      ".irp register, rax, rcx, rdx, r8, r9, r10, r11\n"
      "movq $-1, %%\\register\n"
      ".endr"
      :
      :
      : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2",
        "xmm3", "xmm4", "xmm5");
}

}  // namespace weft::abi
