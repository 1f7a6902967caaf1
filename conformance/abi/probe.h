// What the tests need to know about an ABI. Each ABI's folder defines this in
// probe.S and probe.cc, from the ABI's document and not from arch/.

#ifndef WEFT_CONFORMANCE_ABI_PROBE_H_
#define WEFT_CONFORMANCE_ABI_PROBE_H_

#include <cstdint>
#include <span>

namespace weft::abi {

// A run of registers that a callee must preserve.
struct RegisterGroup {
  const char* names;
  unsigned count;
  unsigned bytes;  // How much of each is preserved.
  bool general;    // Whether they may hold pointers.
};

// One slot for each preserved register, in the order of Abi::preserved.
struct RegisterFile {
  alignas(16) unsigned char slots[32][16];
};

struct Abi {
  std::span<const RegisterGroup> preserved;
  // Values for abi_write_fp. The first is what a process starts with, and each
  // other differs from it in one field, of control or of status.
  std::span<const std::uint32_t> fp_states;
  std::uint32_t fp_control_mask;
  // The control bits that arch::kFlushingFpControl stands for.
  std::uint32_t fp_flushing;
  // Where a frame record starts, in words from its frame pointer.
  int frame_record = 0;
  // Whether unwind tables are right at every instruction, and not only at
  // calls.
  bool unwinds_anywhere = true;
};

extern const Abi kAbi;

// Puts the back end in one of the modes that it chooses between at run time.
// False if there is no such mode; there is always a mode 0.
bool ChooseSetting(unsigned setting);

// Overwrites the registers that a callee may, those of extensions included.
void TrashScratchRegisters();

struct Call {
  void (*function)();
  void* arguments[3];
};

extern "C" {
// Makes `call` with the preserved registers loaded from `in`, and stores them
// to `out` when it returns.
void abi_call(const Call* call, const RegisterFile* in, RegisterFile* out);
std::uint32_t abi_read_fp();
void abi_write_fp(std::uint32_t state);
}

inline bool FpControlIs(std::uint32_t state) {
  return ((abi_read_fp() ^ state) & kAbi.fp_control_mask) == 0;
}

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_PROBE_H_
