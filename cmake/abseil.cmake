# Describes the library abseil_cpp, as libraries.cmake describes Weft's own.
# Weft uses it for symbol names, and only if asked to.

add_library(weft_dependencies INTERFACE)

if(WEFT_ABSEIL_SOURCE_DIR)
  # What absl::Symbolize needs, in the version that MODULE.bazel names.
  set(weft_abseil_cpp_srcs
    base/internal/cycleclock.cc
    base/internal/low_level_alloc.cc
    base/internal/raw_logging.cc
    base/internal/spinlock.cc
    base/internal/spinlock_wait.cc
    base/internal/sysinfo.cc
    base/internal/unscaledcycleclock.cc
    debugging/internal/address_is_readable.cc
    debugging/internal/decode_rust_punycode.cc
    debugging/internal/demangle.cc
    debugging/internal/demangle_rust.cc
    debugging/internal/elf_mem_image.cc
    debugging/internal/utf8_for_code_point.cc
    debugging/internal/vdso_support.cc
    debugging/symbolize.cc)
  list(TRANSFORM weft_abseil_cpp_srcs PREPEND "${WEFT_ABSEIL_SOURCE_DIR}/absl/")
  set(weft_abseil_cpp_copts -w)
  if(WIN32)
    set(weft_abseil_cpp_linkopts -ldbghelp)
  endif()
  target_include_directories(weft_dependencies SYSTEM INTERFACE "${WEFT_ABSEIL_SOURCE_DIR}")
  # Under other names, this copy cannot clash with one of the user's.
  target_compile_definitions(weft_dependencies INTERFACE
    absl=weft_absl
    AbslInternalGetFileMappingHint=WeftGetFileMappingHint
    AbslInternalSpinLockDelay=WeftSpinLockDelay
    AbslInternalSpinLockWake=WeftSpinLockWake)
elseif(WEFT_USE_ABSEIL)
  if(NOT TARGET absl::symbolize)
    find_package(absl CONFIG REQUIRED)
  endif()
  target_link_libraries(weft_dependencies INTERFACE absl::symbolize)
  set(weft_abseil_cpp_linkopts absl::symbolize)
endif()
