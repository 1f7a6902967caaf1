# The tests that need only the public headers, for a system where Bazel's
# configurations do not run, such as Windows itself. docs/windows.md says how.
cmake_minimum_required(VERSION 3.22)
project(weft_tests C CXX)

set(GOOGLETEST "" CACHE PATH "GoogleTest's source. Without it, only a user's programs are built")
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
# Windows looks for a DLL beside the program.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_CXX_STANDARD 20)
enable_testing()

find_package(weft QUIET NO_DEFAULT_PATH PATHS ${CMAKE_PREFIX_PATH})
if(NOT weft_FOUND)
  add_subdirectory("${root}" weft)
endif()

# A test named after `source`, which links the remaining arguments too.
function(add_weft_test source)
  string(MAKE_C_IDENTIFIER ${source} name)
  add_executable(${name} "${root}/${source}")
  target_include_directories(${name} PRIVATE "${root}")
  target_link_libraries(${name} PRIVATE weft::weft ${ARGN})
  add_test(NAME ${source} COMMAND ${name})
endfunction()

function(add_user_program source expected)
  add_weft_test(tools/checks/consumer/${source})
  set_tests_properties(tools/checks/consumer/${source} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

add_user_program(use.c "guest 42, fiber 3")
add_user_program(use.cc "guest 42, generator 10")
add_user_program(tasks.cc "sum 5050")
# libc++ hides std::stop_token before version 20.
target_compile_definitions(tools_checks_consumer_tasks_cc PRIVATE _LIBCPP_ENABLE_EXPERIMENTAL)

if(GOOGLETEST)
  add_library(gtest STATIC "${GOOGLETEST}/googletest/src/gtest-all.cc" "${GOOGLETEST}/googletest/src/gtest_main.cc")
  target_include_directories(gtest SYSTEM PUBLIC "${GOOGLETEST}/googletest/include" PRIVATE "${GOOGLETEST}/googletest")
  target_compile_definitions(gtest PUBLIC NOMINMAX)
  set(tests runtime/fiber/exception_test.cc runtime/fiber/fiber_local_test.cc runtime/fiber/generator_test.cc)
  if(WIN32)
    list(APPEND tests
      conformance/targets/windows_commit_test.cc
      conformance/targets/windows_exception_test.cc
      conformance/targets/windows_test.cc)
  endif()
  foreach(test IN LISTS tests)
    add_weft_test(${test} gtest)
  endforeach()
endif()
