# Builds and installs the library; docs/installing.md describes the targets and
# options. The tests and tools are built with Bazel.

cmake_minimum_required(VERSION 3.22...3.31)
# With a VERSION, this would also set the version of a parent that has none.
project(weft LANGUAGES CXX)

file(READ MODULE.bazel weft_module)
string(REGEX MATCH "version = \"(([0-9]+\\.[0-9]+)[^\"]*)\"" weft_module "${weft_module}")
set(weft_version ${CMAKE_MATCH_1})
# Inline code ties a program to the minor version that it was built with.
set(weft_abi_version ${CMAKE_MATCH_2})

set(weft_parent_has_abseil OFF)
if(TARGET absl::symbolize)
  set(weft_parent_has_abseil ON)
endif()
option(WEFT_INSTALL "Install Weft with cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_SHARED "Provide weft::shared beside the static library" ON)
option(WEFT_FORCE_UCONTEXT "Use the portable back end even where there is a faster one" OFF)
option(WEFT_WASMFX "On WebAssembly, use the engine's stack switching and not Asyncify" OFF)
option(WEFT_NO_GNU_EXTENSIONS "With clang-cl, build as cl does" OFF)
option(WEFT_USE_ABSEIL "Link Abseil, for symbol names in reports" ${weft_parent_has_abseil})
option(WEFT_USE_LIBURING "On Linux, link liburing if the compiler finds it" ON)
set(WEFT_ABSEIL_SOURCE_DIR "" CACHE PATH "Abseil's source, to compile a private copy into Weft")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
# A parent builds only what it links.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT WEFT_INSTALL)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

include(cmake/platform.cmake)
include(cmake/abseil.cmake)
include(cmake/libraries.cmake)
include(cmake/targets.cmake)
if(WEFT_INSTALL)
  include(cmake/install.cmake)
endif()
