// Picks the back end from the compiler's target, so that one folder of headers
// serves every platform. The build must compile the same back end's sources.

#ifndef WEFT_ARCH_BACKEND_H_
#define WEFT_ARCH_BACKEND_H_

// IWYU pragma: begin_exports
#if defined(WEFT_FORCE_UCONTEXT)
#include "weft/arch/ucontext/backend.h"
#elif defined(_WIN32) && (defined(__x86_64__) || defined(_M_X64)) && \
    !defined(_M_ARM64EC)
#include "weft/arch/win64/backend.h"
#elif defined(__i386__) && !defined(_MSC_VER)
#if !__has_include("weft/arch/x86_32/backend.h")
#error "Weft is compiled for 32-bit x86: give Bazel a platform with cpu:x86_32."
#endif
#include "weft/arch/x86_32/backend.h"
#elif defined(_WIN32)
#error "Weft has no context switch for Windows on this CPU."
#elif defined(__x86_64__)
#include "weft/arch/x86_64/backend.h"
#elif defined(__aarch64__)
#include "weft/arch/aarch64/backend.h"
#elif defined(__riscv)
#include "weft/arch/riscv/backend.h"
#elif defined(__arm__) && defined(__ARM_PCS_VFP) && __ARM_ARCH >= 7
#include "weft/arch/armv7/backend.h"
#elif defined(__wasm__) && defined(WEFT_WASMFX)
#include "weft/arch/wasmfx/backend.h"
#elif defined(__wasm__)
#include "weft/arch/wasm/backend.h"
#else
#include "weft/arch/ucontext/backend.h"
#endif
// IWYU pragma: end_exports

#endif  // WEFT_ARCH_BACKEND_H_
