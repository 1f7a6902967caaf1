// Tells CMake which CPU the compiler builds for, by its name in Bazel's
// @platforms. The conditions are those of include/weft/arch/backend.h. The
// answer is an error, since a cross-compiled program cannot be run.

#include "../include/weft/arch/refusals.h"

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#error weft_cpu=x86_64
#elif defined(__i386__) && !defined(_MSC_VER)
#error weft_cpu=x86_32
#elif defined(__aarch64__)
#error weft_cpu=aarch64
#elif defined(__riscv) && __riscv_xlen == 64
#error weft_cpu=riscv64
#elif defined(__riscv)
#error weft_cpu=riscv32
#elif defined(__arm__) && defined(__ARM_PCS_VFP) && __ARM_ARCH >= 7
#error weft_cpu=armv7
#elif defined(__wasm__)
#error weft_cpu=wasm32
#else
#error weft_cpu=other
#endif
