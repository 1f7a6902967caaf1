# Uses an installed Weft. One language at a time, since a C project has no C++
# linker to lean on.
cmake_minimum_required(VERSION 3.22)
project(consumer ${LANGUAGE})

find_package(weft 0.1...<0.2 QUIET)
if(weft_FOUND)
  message(FATAL_ERROR "weft ${weft_VERSION} lies past the end of the range")
endif()
find_package(weft 0.1 REQUIRED)

if(LIBRARIES MATCHES PkgConfig)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(static REQUIRED IMPORTED_TARGET weft-static)
  pkg_check_modules(dynamic REQUIRED IMPORTED_TARGET weft)
endif()

foreach(library ${LIBRARIES})
  string(REGEX REPLACE ".*::" use_ program ${library})
  add_executable(${program} ${SOURCE})
  target_link_libraries(${program} PRIVATE ${library} ${FURTHER_LIBRARY})
endforeach()
