// The WebAssembly back end on the stack-switching proposal, also called WasmFX.
// The contract is in weft/arch/arch.h, with one exception: the engine keeps a
// context's locals out of reach, so they do not lie between frame and top.

#ifndef WEFT_ARCH_WASMFX_BACKEND_H_
#define WEFT_ARCH_WASMFX_BACKEND_H_

#include <cstddef>

#if defined(__cpp_exceptions) && !defined(__WASM_EXCEPTIONS__)
#error \
    "Stack switching cannot suspend the JavaScript calls of -fexceptions: use -fwasm-exceptions or -fno-exceptions."
#endif

#include "weft/arch/wasm/fp_control.h"  // IWYU pragma: export

namespace weft::arch {

inline constexpr std::size_t kBytesBelowFrame = 0;
inline constexpr std::size_t kPrimedBytes = 256;

}  // namespace weft::arch

#include "weft/arch/portable.h"  // IWYU pragma: export

#endif  // WEFT_ARCH_WASMFX_BACKEND_H_
