// musl, 32-bit Windows and some programs have no unwind tables, so an unwinder
// stops at their first frame and never reaches `exit`. Its return address is
// still on the stack above that frame, and can be searched for.

#ifndef WEFT_RUNTIME_BASE_EXIT_SEARCH_H_
#define WEFT_RUNTIME_BASE_EXIT_SEARCH_H_

#include <cstddef>
#include <cstdint>

#include "runtime/base/exit_address.h"
#include "weft/arch/attributes.h"

namespace weft::internal::os {

// How many bytes from `start` up can be read, or `most` if there are more. Zero
// where all code has unwind tables.
std::size_t BytesToSearchForExit(std::uintptr_t start,
                                 std::size_t most) noexcept;

// `start` is the stack pointer of the last frame that an unwinder reported.
// `exit` never returns, so a find is not left over from an earlier call.
WEFT_UNSANITIZED inline bool HasReturnIntoExit(std::uintptr_t start) noexcept {
  // Enough for that frame, and for those between it and `exit`.
  constexpr std::size_t kMostBytes = 64 << 10;
  // `exit` makes the call that runs the destructors within this many bytes.
  constexpr std::uintptr_t kStartOfExit = 64;
  const std::uintptr_t exit = ExitAddress();
  const std::size_t bytes = BytesToSearchForExit(start, kMostBytes);
  const auto* words = reinterpret_cast<const volatile std::uintptr_t*>(start);
  for (std::size_t i = 0; i < bytes / sizeof *words; ++i) {
    const std::uintptr_t word = words[i];
    if (word > exit && word - exit <= kStartOfExit) return true;
  }
  return false;
}

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_BASE_EXIT_SEARCH_H_
