// The back end for any POSIX system whose C library has swapcontext, and whose
// stacks grow down. The contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_UCONTEXT_BACKEND_H_
#define WEFT_ARCH_UCONTEXT_BACKEND_H_

#include <ucontext.h>

#include <cfenv>
#include <cstddef>

#include "weft/arch/attributes.h"

// musl declares swapcontext and does not define it. Whoever forces this back
// end is taken to have another library that does.
#if defined(__linux__) && !defined(__GLIBC__) && !defined(__UCLIBC__) && \
    !defined(WEFT_FORCE_UCONTEXT)
#error "Weft has no switch for this CPU, and the C library has no swapcontext."
#endif

namespace weft::arch {

struct FpControl {
  bool is_default;  // FE_DFL_ENV is a pointer that only the C library may read.
  std::fenv_t environment;
};

inline constexpr FpControl kDefaultFpControl = {true, {}};
// Standard C has no way to flush denormals.
inline constexpr FpControl kFlushingFpControl = kDefaultFpControl;

inline FpControl CurrentFpControl() noexcept {
  FpControl fp = {false, {}};
  std::fegetenv(&fp.environment);
  return fp;
}

inline void SetFpControl(const FpControl& fp) noexcept {
  std::fesetenv(fp.is_default ? FE_DFL_ENV : &fp.environment);
}

namespace internal {
WEFT_API FpControl& SavedFpControl(void* frame) noexcept;
}  // namespace internal

inline FpControl& FpControlOf(void* frame) noexcept {
  return internal::SavedFpControl(frame);
}

// The area that an ABI has a caller reserve for its callee, and what
// makecontext puts on a new stack.
inline constexpr std::size_t kBytesBelowFrame = 384;

// The first frame, a later one, and room for the C library's calls, in which
// the dynamic linker may save every register to bind a symbol.
inline constexpr std::size_t kPrimedBytes = 2 * sizeof(ucontext_t) + 5120;

}  // namespace weft::arch

#include "weft/arch/portable.h"  // IWYU pragma: export

#endif  // WEFT_ARCH_UCONTEXT_BACKEND_H_
