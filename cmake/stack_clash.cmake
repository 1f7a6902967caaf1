# Used both by the build and by the installed package, whose user may have
# another compiler.

include(CheckCompilerFlag)

# Makes the users of `target` touch each page of a large stack frame, so that a
# frame cannot step over the guard into the next stack. Sets `result` to the flag
# that does so, or to nothing. Compilers for Windows always touch each page.
function(weft_protect_against_stack_clash target result)
  set(${result} "" PARENT_SCOPE)
  set(language C)
  if(CMAKE_CXX_COMPILER_LOADED)
    set(language CXX)
  endif()
  if(WIN32 OR NOT CMAKE_${language}_COMPILER_LOADED)
    return()
  endif()
  set(CMAKE_REQUIRED_QUIET ON)
  # Clang only warns where it ignores the flag, as for macOS.
  if(CMAKE_${language}_COMPILER_ID MATCHES Clang)
    string(APPEND CMAKE_REQUIRED_FLAGS " -Werror=unused-command-line-argument")
  endif()
  check_compiler_flag(${language} -fstack-clash-protection WEFT_HAS_STACK_CLASH_PROTECTION)
  if(WEFT_HAS_STACK_CLASH_PROTECTION)
    # BUILD_INTERFACE keeps the flag out of the installed targets.
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
      "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>>")
    set(${result} -fstack-clash-protection PARENT_SCOPE)
  endif()
endfunction()
