# Builds Weft as a part of itself.
cmake_minimum_required(VERSION 3.24)
project(parent ${LANGUAGE})

# Settings that suit the parent's code, and that Weft must work under.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_UNITY_BUILD ON)
add_compile_options(-Wall -Wextra -Werror ${FLAGS})
add_link_options(${FLAGS})

if(FETCH)
  include(FetchContent)
  FetchContent_Declare(weft ${FETCH})
  FetchContent_MakeAvailable(weft)
elseif(FOLDER)
  add_subdirectory(${FOLDER} weft)
endif()

if(SOURCE)
  add_executable(use ../${SOURCE})
  target_link_libraries(use PRIVATE ${LIBRARIES})
endif()
