// The extra duties of the runtime where each context also holds a continuation:
// a stack that belongs to a WebAssembly engine, and must be given back to it.
// Only a back end with kHasContinuations defines these functions.

#ifndef WEFT_ARCH_CONTINUATIONS_H_
#define WEFT_ARCH_CONTINUATIONS_H_

#include "weft/arch/attributes.h"

namespace weft::arch {

#ifdef WEFT_WASMFX
inline constexpr bool kHasContinuations = true;
#else
inline constexpr bool kHasContinuations = false;
#endif

// Leave frees a continuation, so a context that may never leave needs an owner.
// Gives the owner's handle for the context whose primed frame this is.
WEFT_API void* Own(void* frame) noexcept;

// Call it once for a handle, when its context has left or will never be
// resumed. It does not touch the context's stack.
WEFT_API void Release(void* handle) noexcept;

// A quicker Leave for an entry, which must return straight afterwards.
WEFT_API void LeaveOnReturn(void* new_sp, void* data) noexcept;

}  // namespace weft::arch

#endif  // WEFT_ARCH_CONTINUATIONS_H_
