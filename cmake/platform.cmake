# Describes the target in Bazel's terms, for the conditions in libraries.cmake:
# weft_cpu and weft_os are names from @platforms, and weft_NAME is true where
# the constraint //platforms:NAME holds.

# CMAKE_SYSTEM_PROCESSOR knows nothing of flags such as -m32, so ask the compiler.
try_compile(WEFT_CPU_PROBE "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}/arch/cpu_probe.cc"
  OUTPUT_VARIABLE weft_probe_output)
if(weft_probe_output MATCHES "Weft does not support [^\"\n]*")
  message(FATAL_ERROR "${CMAKE_MATCH_0}")
endif()
if(NOT weft_probe_output MATCHES "weft_cpu=([a-z0-9_]+)")
  message(FATAL_ERROR "Weft could not ask the compiler for its CPU:\n${weft_probe_output}")
endif()
set(weft_cpu ${CMAKE_MATCH_1})

string(TOLOWER "${CMAKE_SYSTEM_NAME}" weft_os)
string(REPLACE darwin macos weft_os "${weft_os}")

# MSVC is true for cl and clang-cl, but not for Clang under its usual name.
if(MSVC OR CMAKE_CXX_SIMULATE_ID STREQUAL "MSVC")
  set(weft_msvc_abi ON)
  if(NOT weft_cpu STREQUAL "x86_64")
    message(FATAL_ERROR "With the MSVC ABI, Weft supports only x64. For 32-bit x86, use MinGW-w64.")
  endif()
endif()

if(WEFT_FORCE_UCONTEXT)
  set(weft_forced_ucontext ON)
elseif(WEFT_WASMFX AND weft_cpu STREQUAL "wasm32")
  set(weft_wasmfx ON)
else()
  set(weft_best_backend ON)
endif()

if(NOT WEFT_USE_ABSEIL AND NOT WEFT_ABSEIL_SOURCE_DIR)
  set(weft_no_abseil ON)
endif()

# The compiler is asked, so that a library for another CPU does not count.
if(WEFT_USE_LIBURING AND weft_os STREQUAL "linux")
  include(CheckCXXSymbolExists)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES -luring)
  set(CMAKE_REQUIRED_QUIET ON)
  # liburing 2.2 brought this function, and the flags that Weft needs.
  check_cxx_symbol_exists(io_uring_register_buf_ring liburing.h WEFT_FOUND_LIBURING)
  cmake_pop_check_state()
  set(weft_liburing ${WEFT_FOUND_LIBURING})
endif()
