# Makes targets of the lists in libraries.cmake. Each library there becomes an
# object library, and each public target an archive of those that it needs.

include(${CMAKE_CURRENT_LIST_DIR}/stack_clash.cmake)

# Sets `result` to `library` and all that it depends on.
function(weft_closure result library)
  set(found "")
  set(pending ${library})
  while(pending)
    list(POP_FRONT pending next)
    if(weft_${next}_error)
      message(FATAL_ERROR "${weft_${next}_error}")
    endif()
    if(NOT next IN_LIST found)
      list(APPEND found ${next})
      list(APPEND pending ${weft_${next}_deps})
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

if(weft_msvc_abi)
  include(${CMAKE_CURRENT_LIST_DIR}/msvc.cmake)
endif()

# Sets `result` to the values of `attribute` in `library` and all that it depends on.
function(weft_collect result library attribute)
  weft_closure(libraries ${library})
  set(values "")
  foreach(each IN LISTS libraries)
    list(APPEND values ${weft_${each}_${attribute}})
  endforeach()
  list(REMOVE_DUPLICATES values)
  set(${result} ${values} PARENT_SCOPE)
endfunction()

# Compiles the sources of `library` into `target`.
function(weft_compile target library)
  set(sources ${weft_${library}_srcs})
  if(weft_msvc_abi AND sources MATCHES "[^;]+\\.S")
    weft_assemble(${target} ${CMAKE_MATCH_0})
    list(FILTER sources EXCLUDE REGEX "\\.S$")
  endif()
  target_sources(${target} PRIVATE ${sources})
  # A source's own options come last, so they overrule the parent's.
  set_source_files_properties(${sources} PROPERTIES
    COMPILE_OPTIONS "${weft_${library}_copts}"
    COMPILE_DEFINITIONS "${weft_${library}_local_defines}")
  # The assembly must see the same target flags as the C++, such as -march and
  # -fcf-protection. A parent seldom sets them for the language ASM.
  list(FILTER sources INCLUDE REGEX "\\.S$")
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX SKIP_PRECOMPILE_HEADERS ON)
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -xassembler-with-cpp -w)
endfunction()

# Declares a library that is compiled from Weft's sources.
function(weft_add_compiled target type)
  add_library(${target} ${type})
  set_target_properties(${target} PROPERTIES
    CXX_CLANG_TIDY ""
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD OFF)
  target_include_directories(${target} BEFORE PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE ${weft_common_copts})
  target_link_libraries(${target} PRIVATE weft_headers $<BUILD_INTERFACE:weft_dependencies>)
  # The parent's warnings are about its own code.
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -w)
  endif()
endfunction()

# Sets `options` and `libraries` to what a program needs besides the code of `library`.
function(weft_link_flags options libraries library)
  weft_collect(flags ${library} linkopts)
  set(names ${flags})
  set(library_pattern "^(-l|-pthread$|[^-])")
  list(FILTER flags EXCLUDE REGEX "${library_pattern}")
  list(FILTER names INCLUDE REGEX "${library_pattern}")
  if(weft_msvc_abi)
    list(TRANSFORM flags REPLACE "^-Wl," "LINKER:")
  endif()
  set(${options} ${flags} PARENT_SCOPE)
  set(${libraries} ${names} PARENT_SCOPE)
endfunction()

# Makes `target` an archive of `library` and all that it depends on.
function(weft_add_archive target library)
  add_library(${target} STATIC)
  weft_closure(libraries ${library})
  foreach(each IN LISTS libraries)
    if(weft_${each}_srcs)
      if(NOT TARGET weft_${each}_objects)
        weft_add_compiled(weft_${each}_objects OBJECT)
        weft_compile(weft_${each}_objects ${each})
      endif()
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:weft_${each}_objects>
        $<TARGET_PROPERTY:weft_${each}_objects,WEFT_ASSEMBLED>)
    endif()
  endforeach()
  weft_link_flags(options system_libraries ${library})
  target_link_options(${target} INTERFACE ${options})
  target_link_libraries(${target} INTERFACE weft_headers ${system_libraries})
  foreach(runtime IN LISTS weft_cxx_runtime)
    target_link_libraries(${target} INTERFACE $<$<NOT:$<LINK_LANGUAGE:CXX>>:${runtime}>)
  endforeach()
endfunction()

# Makes `target` available as weft::`name`, here and once installed.
macro(weft_publish target name)
  add_library(weft::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  list(APPEND weft_public_targets ${target})
endmacro()

# What a program that is linked as C must add.
set(weft_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER weft_cxx_runtime INCLUDE REGEX "^((std)?c\\+\\+.*|m)$")
list(REMOVE_DUPLICATES weft_cxx_runtime)
list(TRANSFORM weft_cxx_runtime PREPEND -l)

weft_collect(weft_installed_headers weft hdrs)
weft_collect(weft_public_defines weft defines)
add_library(weft_headers INTERFACE)
target_include_directories(weft_headers INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_definitions(weft_headers INTERFACE ${weft_public_defines})
# A project in C alone has no C++ compiler whose features CMake could look up.
target_compile_features(weft_headers INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
weft_protect_against_stack_clash(weft_headers weft_stack_clash_flag)
# By default Emscripten catches nothing, so destroying a suspended fiber would end
# the program. Each back end works with one kind of exceptions.
if(EMSCRIPTEN AND NOT CMAKE_CXX_FLAGS MATCHES "-fno-exceptions")
  set(weft_exceptions_flag -fexceptions)
  if(weft_wasmfx)
    set(weft_exceptions_flag -fwasm-exceptions)
  endif()
  target_compile_options(weft_headers INTERFACE ${weft_exceptions_flag})
  target_link_options(weft_headers INTERFACE ${weft_exceptions_flag})
endif()
weft_publish(weft_headers headers)

if(weft_os MATCHES "^(linux|windows)$" AND (WEFT_BUILD_SHARED OR BUILD_SHARED_LIBS))
  weft_add_compiled(weft_shared SHARED)
  weft_closure(weft_libraries weft)
  foreach(library IN LISTS weft_libraries)
    if(weft_${library}_srcs)
      weft_compile(weft_shared ${library})
    endif()
  endforeach()
  if(WIN32)
    # The import library must not have the static one's name.
    set_target_properties(weft_shared PROPERTIES
      PREFIX "" RUNTIME_OUTPUT_NAME weft-${weft_abi_version} ARCHIVE_OUTPUT_NAME weft-shared)
    target_compile_definitions(weft_shared INTERFACE WEFT_SHARED)
  else()
    set_target_properties(weft_shared PROPERTIES OUTPUT_NAME weft SOVERSION ${weft_abi_version})
    target_link_options(weft_shared PRIVATE ${weft_shared_linkopts})
  endif()
  target_compile_definitions(weft_shared PRIVATE ${weft_shared_local_defines})
  weft_link_flags(weft_link_options weft_system_libraries weft)
  target_link_options(weft_shared PUBLIC ${weft_link_options})
  target_link_libraries(weft_shared PRIVATE ${weft_system_libraries} INTERFACE weft_headers)
  weft_publish(weft_shared shared)

  weft_closure(weft_libraries tools_package_nonshared)
  foreach(library IN LISTS weft_libraries)
    if(weft_${library}_srcs)
      weft_add_compiled(weft_nonshared OBJECT)
      weft_compile(weft_nonshared ${library})
      add_dependencies(weft_shared weft_nonshared)
      target_link_libraries(weft_shared INTERFACE $<BUILD_INTERFACE:$<TARGET_OBJECTS:weft_nonshared>>)
    endif()
  endforeach()
endif()

# A process must hold one copy of Weft, so a project of many shared libraries
# gets the shared one under every name.
if(BUILD_SHARED_LIBS AND TARGET weft_shared)
  set(weft_only_shared ON)
  add_library(weft INTERFACE)
  target_link_libraries(weft INTERFACE weft_shared)
else()
  weft_add_archive(weft weft)
endif()
weft_publish(weft weft)

if(weft_os STREQUAL "linux")
  weft_add_archive(weft_lock_check lock_check)
  weft_publish(weft_lock_check lock_check)
endif()

foreach(part IN LISTS weft_parts)
  if(NOT weft_${part}_header IN_LIST weft_installed_headers)
    continue()
  endif()
  add_library(weft_${part} INTERFACE)
  weft_publish(weft_${part} ${part})
  set(archive weft_${weft_${part}_deps}_archive)
  if(weft_only_shared)
    set(archive weft)
  elseif(NOT TARGET ${archive})
    weft_add_archive(${archive} ${weft_${part}_deps})
    set_target_properties(${archive} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  # One archive is installed, from which the linker takes only the layers in use.
  target_link_libraries(weft_${part} INTERFACE $<BUILD_INTERFACE:${archive}> $<INSTALL_INTERFACE:weft::weft>)
endforeach()
