# Describes the target in Bazel's terms, for the conditions in libraries.cmake:
# weft_cpu and weft_os are names from @platforms, and weft_NAME is true where
# the constraint //platforms:NAME holds.

# CMAKE_SYSTEM_PROCESSOR knows nothing of flags such as -m32, so ask the
# compiler, as include/weft/arch/backend.h does. The answer is in the error.
file(WRITE "${PROJECT_BINARY_DIR}/cpu_probe.cc" [[
#if defined(__x86_64__)
#error weft_cpu=x86_64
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
]])
try_compile(WEFT_CPU_PROBE "${PROJECT_BINARY_DIR}" "${PROJECT_BINARY_DIR}/cpu_probe.cc"
  OUTPUT_VARIABLE weft_probe_output)
if(NOT weft_probe_output MATCHES "weft_cpu=([a-z0-9_]+)")
  message(FATAL_ERROR "Weft could not ask the compiler for its CPU:\n${weft_probe_output}")
endif()
set(weft_cpu ${CMAKE_MATCH_1})

string(TOLOWER "${CMAKE_SYSTEM_NAME}" weft_os)
string(REPLACE darwin macos weft_os "${weft_os}")

if(WEFT_FORCE_UCONTEXT)
  set(weft_forced_ucontext ON)
else()
  set(weft_best_backend ON)
endif()

if(NOT WEFT_USE_ABSEIL AND NOT WEFT_ABSEIL_SOURCE_DIR)
  set(weft_no_abseil ON)
endif()
