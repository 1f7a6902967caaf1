// A thread's C++ exception state, whose layout depends on the target's ABI.

#ifndef WEFT_ARCH_EXCEPTION_GLOBALS_H_
#define WEFT_ARCH_EXCEPTION_GLOBALS_H_

#include <cstdint>

#include "weft/arch/attributes.h"

#if defined(__ARM_EABI__) && !defined(__ARM_DWARF_EH__)
#define WEFT_ARM_EHABI 1
#else
#define WEFT_ARM_EHABI 0
#endif

namespace weft::arch {

// __cxa_eh_globals of the Itanium C++ ABI, in libstdc++ and in libc++abi.
struct ExceptionGlobals {
  void* caught = nullptr;
  unsigned uncaught = 0;
#if WEFT_ARM_EHABI
  // The exceptions whose cleanups are running. A foreign one is only here.
  void* propagating = nullptr;
#endif

  // With no branch, since every switch asks.
  WEFT_ALWAYS_INLINE bool empty() const noexcept {
    std::uintptr_t any = reinterpret_cast<std::uintptr_t>(caught) | uncaught;
#if WEFT_ARM_EHABI
    any |= reinterpret_cast<std::uintptr_t>(propagating);
#endif
    return any == 0;
  }
};

}  // namespace weft::arch

#undef WEFT_ARM_EHABI

#endif  // WEFT_ARCH_EXCEPTION_GLOBALS_H_
