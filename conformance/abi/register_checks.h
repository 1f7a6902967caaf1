// Checks on what abi_call finds in the preserved registers.

#ifndef WEFT_CONFORMANCE_ABI_REGISTER_CHECKS_H_
#define WEFT_CONFORMANCE_ABI_REGISTER_CHECKS_H_

#include <cstddef>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"

namespace weft::abi {

inline bool SameBytes(const volatile void* a, const volatile void* b,
                      std::size_t size) {
  const auto* left = static_cast<const volatile unsigned char*>(a);
  const auto* right = static_cast<const volatile unsigned char*>(b);
  while (size > 0 && left[size - 1] == right[size - 1]) --size;
  return size == 0;
}

// Calls `check(group, slot)` for each preserved register.
template <typename Check>
void ForEachRegister(Check check) {
  unsigned slot = 0;
  for (const RegisterGroup& group : kAbi.preserved) {
    const Note names("registers", group.names);
    for (unsigned index = 0; index < group.count; ++index) {
      const Note position("index among them", index);
      check(group, slot++);
    }
  }
}

inline void CheckPreserved(const RegisterFile& in, const RegisterFile& out) {
  ForEachRegister([&](const RegisterGroup& group, unsigned slot) {
    ABI_CHECK(SameBytes(in.slots[slot], out.slots[slot], group.bytes));
  });
}

// Passes control with a pattern in the registers, and expects it back.
inline void PassAndCheckRegisters(Form form, void** self, void** other,
                                  unsigned seed) {
  const RegisterFile in = Pattern(seed);
  RegisterFile out = {};
  PassWithRegisters(form, self, other, in, out);
  CheckPreserved(in, out);
}

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_REGISTER_CHECKS_H_
