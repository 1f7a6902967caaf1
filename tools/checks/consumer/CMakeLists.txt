# One language at a time, since a C project has no C++ linker to lean on.
cmake_minimum_required(VERSION 3.22)
project(consumer ${LANGUAGE})

find_package(weft 0.1...<0.2 QUIET)
if(weft_FOUND)
  message(FATAL_ERROR "weft ${weft_VERSION} lies past the end of the range")
endif()
find_package(weft 0.1 REQUIRED)

foreach(library ${LIBRARIES})
  add_executable(use_${library} ${SOURCE})
  target_link_libraries(use_${library} PRIVATE weft::${library})
endforeach()
