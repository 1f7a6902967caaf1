# An overlay port, which builds the source tree that it is in. vcpkg's binary
# cache does not see those sources: only the version in vcpkg.json tells it of a change.

get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT VCPKG_TARGET_IS_LINUX)
  vcpkg_check_linkage(ONLY_STATIC_LIBRARY)
endif()

vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}" OPTIONS -DWEFT_BUILD_SHARED=OFF -DWEFT_USE_LIBURING=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/weft)
vcpkg_fixup_pkgconfig()

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share")
file(WRITE "${CURRENT_PACKAGES_DIR}/share/${PORT}/copyright"
  "Weft states no licence. The notices of any third-party code are in the folder notices.\n")
