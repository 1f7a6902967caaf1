// The WebAssembly back end, on Emscripten's Asyncify fibers. The contract is in
// weft/arch/arch.h.

#ifndef WEFT_ARCH_WASM_BACKEND_H_
#define WEFT_ARCH_WASM_BACKEND_H_

#include <cstddef>

#ifdef __WASM_EXCEPTIONS__
#error \
    "Asyncify cannot suspend code built with -fwasm-exceptions: use -fexceptions, or build Weft with WEFT_WASMFX."
#endif

#include "weft/arch/wasm/fp_control.h"  // IWYU pragma: export

namespace weft::arch {

inline constexpr std::size_t kBytesBelowFrame = 0;
// With room for the unwound locals of Weft's own calls.
inline constexpr std::size_t kPrimedBytes = 2048;

}  // namespace weft::arch

#include "weft/arch/portable.h"  // IWYU pragma: export

#endif  // WEFT_ARCH_WASM_BACKEND_H_
