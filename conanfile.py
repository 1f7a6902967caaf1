"""The Conan recipe. In the checkout, run: conan create ."""

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout


class Weft(ConanFile):
    name = "weft"
    description = "Stackful fibers for C++20 and C"
    package_type = "library"
    # Conan replaces these two with objects of its own.
    settings: Any = "os", "arch", "compiler", "build_type"
    options: Any = {"shared": [True, False]}
    default_options = {"shared": False}
    exports_sources = (
        "CMakeLists.txt",
        "MODULE.bazel",
        "arch/*",
        "cmake/*",
        "include/*",
        "runtime/*",
        "third_party/*",
        "tools/gdb/*",
        "tools/package/*",
    )

    def set_version(self) -> None:
        module = Path(self.recipe_folder, "MODULE.bazel").read_text()
        self.version = re.findall(r'version = "(.+)"', module)[0]

    def configure(self) -> None:
        # Only Linux has a shared library.
        if self.settings.os != "Linux":
            self.options.rm_safe("shared")
            self.package_type = "static-library"

    def validate(self) -> None:
        if self.settings.compiler.get_safe("cppstd"):
            check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables["WEFT_BUILD_SHARED"] = False
        toolchain.cache_variables["WEFT_USE_LIBURING"] = False
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        # CMake projects use Weft's own package, which has every target and flag.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["lib/cmake/weft"]
        # Conan describes the package to other build systems, from the same flags.
        text = Path(self.package_folder, "lib/pkgconfig/weft.pc").read_text()
        cflags, libs = (re.findall(rf"(?m)^{key}: \S+(.*)", text)[0] for key in ("Cflags", "Libs"))
        self.cpp_info.cflags = self.cpp_info.cxxflags = cflags.split()
        self.cpp_info.libs = ["weft"]
        self.cpp_info.system_libs = re.findall(r" -l(?!weft)(\S+)", libs)
        options = [flag for flag in libs.split() if not flag.startswith("-l")]
        self.cpp_info.exelinkflags = self.cpp_info.sharedlinkflags = options
