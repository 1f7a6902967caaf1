// A thread's C++ exception state, whose layout depends on the target's ABI.

#ifndef WEFT_ARCH_EXCEPTION_GLOBALS_H_
#define WEFT_ARCH_EXCEPTION_GLOBALS_H_

#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/backend.h"

#if defined(__ARM_EABI__) && !defined(__ARM_DWARF_EH__)
#define WEFT_ARM_EHABI 1
#else
#define WEFT_ARM_EHABI 0
#endif

namespace weft::arch {

// __cxa_eh_globals of the Itanium C++ ABI, in libstdc++ and in libc++abi. With
// the MSVC ABI, three neighbours in the C++ runtime's data for the thread.
struct ExceptionGlobals {
  void* caught = nullptr;
#ifdef _MSC_VER
  void* caught_registers = nullptr;
#endif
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

// Whose ExceptionGlobals were looked up. Microsoft's runtime has a set for each
// of the system's own fibers, between which the host may switch at any time.
struct ExceptionOwner {
#ifdef _MSC_VER
  static WEFT_ALWAYS_INLINE ExceptionOwner Current() noexcept {
    constexpr std::uintptr_t kFlsData = 0x17c8;
    return {internal::ReadTeb(kFlsData)};
  }
  WEFT_ALWAYS_INLINE bool IsCurrent() const noexcept {
    return fiber_local_storage == Current().fiber_local_storage;
  }
  void* fiber_local_storage = nullptr;
#else
  WEFT_ALWAYS_INLINE bool IsCurrent() const noexcept { return true; }
#endif
};

}  // namespace weft::arch

#undef WEFT_ARM_EHABI

#endif  // WEFT_ARCH_EXCEPTION_GLOBALS_H_
