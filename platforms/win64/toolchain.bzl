"""Toolchains over Debian's MinGW-w64 headers and libraries."""

load("@bazel_tools//tools/cpp:windows_cc_toolchain_config.bzl", "cc_toolchain_config")
load("//platforms:toolchains.bzl", "tool_paths", "toolchain_from_config")

def mingw_toolchain(name, driver):
    """The configuration that Bazel uses for MinGW on Windows, which names programs .exe.

    Args:
      name: the toolchain's name.
      driver: the path of the C compiler, which also compiles C++ and links.
    """
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "local",
        abi_version = "local",
        compiler = "mingw-gcc",
        cpu = "x64_windows",
        cxx_builtin_include_directories = [
            "/usr/lib/clang",
            "/usr/lib/gcc/x86_64-w64-mingw32",
            "/usr/lib/llvm-19",
            "/usr/share/mingw-w64/include",
            "/usr/x86_64-w64-mingw32/include",
        ],
        host_system_name = "local",
        target_libc = "mingw",
        target_system_name = "x86_64-w64-mingw32",
        tool_bin_path = "/usr/bin:/bin",
        tool_paths = tool_paths(driver, "/usr/bin/x86_64-w64-mingw32-"),
        toolchain_identifier = native.package_name() + "/" + name,
    )
    toolchain_from_config(name, [
        "@platforms//cpu:x86_64",
        "@platforms//os:windows",
    ])
