# Adapts the lists in libraries.cmake, whose flags are GCC's, to the MSVC ABI.

# <windows.h> would make macros of min and max.
set(weft_common_copts -DNOMINMAX -D_CRT_SECURE_NO_WARNINGS ${weft_common_copts})
if(MSVC)
  weft_closure(weft_libraries weft)
  foreach(library IN LISTS weft_libraries ITEMS common)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
      list(FILTER weft_${library}_copts INCLUDE REGEX "^-D")
    else()
      list(TRANSFORM weft_${library}_copts REPLACE "^(-[fm])" "/clang:\\1")
      # A debug build turns inlining off by an option of its own.
      list(TRANSFORM weft_${library}_copts REPLACE "^-O2$" "-O2b2")
    endif()
  endforeach()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  set(WEFT_NO_GNU_EXTENSIONS ON)
  # /GT keeps the address of a thread_local from being reused after a switch.
  list(APPEND weft_common_copts /GT /Zc:preprocessor /permissive-)
  # Visual Studio's own copy lies beside its VC/Tools/MSVC.
  string(REGEX REPLACE "/MSVC/.*" "/Llvm/x64/bin" weft_llvm "${CMAKE_CXX_COMPILER}")
  find_program(WEFT_ASSEMBLER clang-cl HINTS "${weft_llvm}" DOC "The clang-cl that assembles Weft's switch")
  if(NOT WEFT_ASSEMBLER)
    message(FATAL_ERROR "With cl, Weft needs clang-cl for its one assembly file. "
      "Install Visual Studio's C++ Clang tools, or set WEFT_ASSEMBLER.")
  endif()
else()
  set(WEFT_ASSEMBLER "${CMAKE_CXX_COMPILER}")
endif()

# Programs must agree with the library on the convention of guest calls.
if(WEFT_NO_GNU_EXTENSIONS)
  list(APPEND weft_weft_defines WEFT_NO_GNU_EXTENSIONS)
endif()

# Adds the object of the assembly file `source` to `target`. CMake would hand
# the file to these compilers as C++.
function(weft_assemble target source)
  set(object "${PROJECT_BINARY_DIR}/${target}.obj")
  set(defines "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  file(GLOB_RECURSE included include/weft/arch/*.h arch/*.inc)
  add_custom_command(OUTPUT "${object}"
    COMMAND "${WEFT_ASSEMBLER}" --target=x86_64-pc-windows-msvc -I. -Iinclude
      "$<$<BOOL:${defines}>:-D$<JOIN:${defines},;-D>>" -c ${source} -o "${object}"
    DEPENDS ${source} ${included}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${object}")
  # An object library passes on only what it has compiled itself.
  set_property(TARGET ${target} PROPERTY WEFT_ASSEMBLED "${object}")
endfunction()
