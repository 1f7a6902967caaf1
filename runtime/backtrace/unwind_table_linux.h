// Reads the unwind tables that compilers emit for exceptions (.eh_frame).
//
// The system's unwinder starts only where it is called, and trusts the stack.
// So it cannot work on a copy of another thread's, with registers missing.

#ifndef WEFT_RUNTIME_BACKTRACE_UNWIND_TABLE_LINUX_H_
#define WEFT_RUNTIME_BACKTRACE_UNWIND_TABLE_LINUX_H_

#include <cstdint>
#include <optional>

namespace weft::internal {

// How to get from one instruction to the caller of its function.
struct UnwindRule {
  // What the frame's address, which DWARF calls the CFA, is counted from.
  // Anything else means a signal's frame, the first on a linked stack, or one
  // that realigns the stack.
  enum class Base { kStackPointer, kFramePointer, kOther };
  // Where a register of the caller is.
  struct Place {
    enum class Kind { kUnchanged, kInFrame, kLost } kind = Kind::kUnchanged;
    std::intptr_t offset = 0;  // From the frame's address.
  };

  std::uintptr_t function = 0;  // Its first instruction.
  Base base = Base::kOther;
  std::intptr_t offset = 0;
  Place sp, fp, return_address;
};

// Empty if no table covers `pc`, which may be any number.
std::optional<UnwindRule> FindUnwindRule(std::uintptr_t pc) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BACKTRACE_UNWIND_TABLE_LINUX_H_
