// WebAssembly has neither registers that a callee preserves nor floating-point
// control. What remains to test is the stack in linear memory, and the locals.

#include "conformance/abi/probe.h"

#include <cstdint>

namespace weft::abi {

constexpr std::uint32_t kFpStates[] = {0};

constinit const Abi kAbi = {{},
                            kFpStates,
                            /*fp_control_mask=*/0,
                            /*fp_flushing=*/0};

bool ChooseSetting(unsigned setting) { return setting == 0; }

void TrashScratchRegisters() {}

// An indirect call traps unless it has the callee's exact type. So functions of
// three arguments must return a word, and those of one must return nothing.
void abi_call(const Call* call, const RegisterFile* /*in*/,
              RegisterFile* /*out*/) {
  const auto [first, second, third] = call->arguments;
  if (second) {
    reinterpret_cast<void* (*)(void*, void*, void*)>(call->function)(
        first, second, third);
  } else {
    reinterpret_cast<void (*)(void*)>(call->function)(first);
  }
}

std::uint32_t abi_read_fp() { return 0; }

void abi_write_fp(std::uint32_t /*state*/) {}

}  // namespace weft::abi
