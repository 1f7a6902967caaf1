// Backtraces, as lists of return addresses.

#ifndef WEFT_CONFORMANCE_ABI_TRACE_H_
#define WEFT_CONFORMANCE_ABI_TRACE_H_

#include <unwind.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/arch/arch.h"

namespace weft::abi {

class Trace {
 public:
  // False once the trace is too long to be anything but a runaway.
  bool Add(std::uintptr_t pc) {
    // Bit 0 marks Thumb code, and a return address may be signed.
    if (pc != 0) pcs_[size_++] = Plain(pc);
    return size_ < kCapacity;
  }

  std::span<const std::uintptr_t> pcs() const { return {pcs_, size_}; }

  // The position of a return address, innermost first, or the size.
  std::size_t Find(const void* address) const {
    const std::uintptr_t pc = Plain(reinterpret_cast<std::uintptr_t>(address));
    std::size_t index = 0;
    while (index < size_ && pcs_[index] != pc) ++index;
    return index;
  }

  bool Has(const void* address) const { return Find(address) < size_; }

  // How many frames lie beyond a return address.
  std::size_t Beyond(const void* address) const {
    return size_ - 1 - Find(address);
  }

 private:
  static constexpr std::size_t kCapacity = 48;

  static std::uintptr_t Plain(std::uintptr_t pc) {
    return pc & static_cast<std::uintptr_t>(0x0000'ffff'ffff'fffe);
  }

  std::uintptr_t pcs_[kCapacity];
  std::size_t size_ = 0;
};

inline Trace TraceByUnwindTables() {
  Trace trace;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        return static_cast<Trace*>(argument)->Add(_Unwind_GetIP(context))
                   ? _URC_NO_REASON
                   : _URC_END_OF_STACK;
      },
      &trace);
  return trace;
}

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_TRACE_H_
