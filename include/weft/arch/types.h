// The types in the contract that every back end meets; see weft/arch/arch.h.

#ifndef WEFT_ARCH_TYPES_H_
#define WEFT_ARCH_TYPES_H_

// cl gives the standard in use only as _MSVC_LANG.
#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "Weft's C++ headers need C++20: compile with -std=c++20 or later."
#endif

#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/transfer.h"  // IWYU pragma: export

// Whether Weft's thread-locals lie at a fixed distance from the thread pointer
// (ELF's initial-exec model). That holds in a program. A library that demands
// it must fit all of its thread-locals into a small reserve when it is loaded
// by dlopen, which libweft.so's do under glibc, and a user's plugin's may not.
#if defined(__ELF__) &&                       \
    (!defined(__PIC__) || defined(__PIE__) || \
     (defined(WEFT_BUILDING_SHARED_LIBRARY) && defined(__GLIBC__)))
#define WEFT_STATIC_TLS 1
#else
#define WEFT_STATIC_TLS 0
#endif

namespace weft::arch {

// Whether a switch keeps floating-point control with the context, or leaves
// the thread's alone. A frame is resumed in the mode that saved it.
enum class Fp : bool { kKept, kShared };

// For Prime: the floating-point control of its caller.
struct CallersFpControl {};

using Transfer = ::weft_transfer;

#ifdef _WIN32
// Windows commits the pages of a stack as they are used; see growth.h.
struct Growth {
  // The lowest committed address, if it is known and nothing runs on the stack.
  std::byte* committed = nullptr;
};
using GrowthPointer = Growth*;
#else
struct Growth {};
struct GrowthPointer {
  GrowthPointer() = default;
  explicit GrowthPointer(Growth*) {}
};
#endif

// Memory to run on. [guard, limit) is inaccessible, and may be empty.
struct StackExtent {
  std::byte* guard;
  std::byte* limit;
  std::byte* top;  // Any alignment.
  // If this is the free part of a stack, the frame that is suspended above it.
  const void* parent = nullptr;
  // Set for a stack that grows.
  WEFT_NO_UNIQUE_ADDRESS GrowthPointer growth = {};
};

// The first function on a stack. It ends with Leave, and never returns; but see
// weft/arch/continuations.h.
using Entry = void (*)(void* data, void* from, void* argument);

// Where an unwinder starts on a suspended context.
struct ResumePoint {
  std::uintptr_t pc;
  std::uintptr_t sp;
  std::uintptr_t fp;
};

}  // namespace weft::arch

#endif  // WEFT_ARCH_TYPES_H_
