# Lays out an installation, in which nothing holds an absolute path.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(generated "${PROJECT_BINARY_DIR}/package")
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
set(notices_dir "${CMAKE_INSTALL_DATADIR}/weft/notices")

foreach(header IN LISTS weft_installed_headers)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY include)
  install(FILES ${header} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/${folder}")
endforeach()
target_include_directories(weft_headers INTERFACE "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

install(FILES tools/gdb/weft.py DESTINATION "${CMAKE_INSTALL_DATADIR}/weft/gdb")
install(DIRECTORY tools/gdb/weft_gdb DESTINATION "${CMAKE_INSTALL_DATADIR}/weft/gdb"
  FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)

install(DIRECTORY third_party/ DESTINATION "${notices_dir}" FILES_MATCHING REGEX "/(LICENSE|NOTICE)$")
if(WEFT_ABSEIL_SOURCE_DIR)
  install(FILES "${WEFT_ABSEIL_SOURCE_DIR}/LICENSE" DESTINATION "${notices_dir}/abseil")
endif()

if(TARGET weft_nonshared)
  # A linker script takes the place of the usual link named libweft.so.
  set(namelink NAMELINK_SKIP)
  configure_file(cmake/libweft.so.in "${generated}/libweft.so" @ONLY)
  install(FILES "${generated}/libweft.so" TYPE LIB)
  install(FILES $<TARGET_OBJECTS:weft_nonshared> TYPE LIB RENAME libweft_features.o)
  target_link_libraries(weft_shared INTERFACE
    "$<INSTALL_INTERFACE:$<TARGET_FILE_DIR:weft::shared>/libweft_features.o>")
else()
  set(namelink "")
endif()
install(TARGETS ${weft_public_targets} EXPORT weft
  LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" ${namelink})

install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION "${package_dir}")
configure_file(cmake/weft-config.cmake.in "${generated}/weft-config.cmake" @ONLY)
# A request is about source, which each release goes on compiling. The name of
# the shared library is what ties a built program to its minor version.
write_basic_package_version_file("${generated}/weft-config-version.cmake"
  VERSION ${weft_version} COMPATIBILITY AnyNewerVersion)
install(FILES "${generated}/weft-config.cmake" "${generated}/weft-config-version.cmake" cmake/stack_clash.cmake
  DESTINATION "${package_dir}")

# Installs the pkg-config package `name`, which links with the remaining arguments.
function(weft_install_pkg_config name)
  set(here "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY "${here}" OUTPUT_VARIABLE prefix)
  foreach(folder LIBDIR INCLUDEDIR)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
      OUTPUT_VARIABLE ${folder})
  endforeach()
  list(TRANSFORM weft_public_defines PREPEND -D OUTPUT_VARIABLE cflags)
  list(APPEND cflags ${weft_stack_clash_flag} ${weft_exceptions_flag})
  if(name STREQUAL "weft-shared")
    list(APPEND cflags -DWEFT_SHARED)
  endif()
  list(JOIN cflags " " cflags)
  list(JOIN static_libraries " " private_libs)
  list(JOIN ARGN " " libs)
  configure_file(cmake/weft.pc.in "${generated}/${name}.pc" @ONLY)
  install(FILES "${generated}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

weft_link_flags(link_options static_libraries weft)
list(APPEND link_options ${weft_exceptions_flag})
list(APPEND static_libraries ${weft_cxx_runtime})
set(requires "")
if(absl::symbolize IN_LIST static_libraries)
  list(REMOVE_ITEM static_libraries absl::symbolize)
  set(requires absl_symbolize)
endif()

list(TRANSFORM link_options REPLACE "^LINKER:" "-Wl,")
if(WIN32 AND TARGET weft_shared)
  weft_install_pkg_config(weft-shared -lweft-shared ${link_options})
endif()

if(WIN32 AND weft_only_shared)
  # There is no static library for the other packages to name.
elseif(WIN32 OR NOT TARGET weft_shared)
  weft_install_pkg_config(weft -lweft ${static_libraries} ${link_options})
  weft_install_pkg_config(weft-static -lweft ${static_libraries} ${link_options})
elseif(weft_only_shared)
  weft_install_pkg_config(weft -lweft ${link_options})
else()
  weft_install_pkg_config(weft -lweft ${link_options})
  # Only a name of its own makes every reader of the package pick the archive:
  # CMake's understands neither -l:libweft.a nor a path.
  file(CREATE_LINK libweft.a "${generated}/libweft-static.a" SYMBOLIC)
  install(FILES "${generated}/libweft-static.a" TYPE LIB)
  weft_install_pkg_config(weft-static -lweft-static ${static_libraries} ${link_options})
endif()

if(TARGET weft_lock_check)
  weft_link_flags(link_options static_libraries lock_check)
  weft_install_pkg_config(weft-lock-check ${link_options} -lweft_lock_check ${static_libraries})
endif()
