load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")

cc_binary(
    name = "use",
    srcs = ["use.cc"],
    deps = ["@weft"],
)

cc_binary(
    name = "use_finer_targets",
    srcs = ["use.cc"],
    deps = [
        "@weft//:generator",
        "@weft//:sce_fiber",
    ],
)

cc_binary(
    name = "overflow",
    srcs = ["overflow.cc"],
    deps = ["@weft//:fiber"],
)

# The consumer's own cross toolchain, which knows nothing of Weft's platforms.

platform(
    name = "arm_server",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:linux",
    ],
)

platform(
    name = "bare_mainframe",
    constraint_values = [
        "@platforms//cpu:s390x",
        "@platforms//os:none",
    ],
)

cc_toolchain_config(
    name = "cross_config",
    abi_libc_version = "",
    abi_version = "",
    compiler = "gcc",
    cpu = "aarch64",
    cxx_builtin_include_directories = ["/usr"],
    host_system_name = "",
    link_libs = [
        "-lstdc++",
        "-lm",
    ],
    target_libc = "glibc",
    target_system_name = "",
    tool_paths = {
        tool: "/usr/bin/aarch64-linux-gnu-" + tool
        for tool in "ar cpp gcc gcov ld llvm-cov nm objcopy objdump strip".split(" ")
    },
    toolchain_identifier = "cross",
)

filegroup(name = "empty")

cc_toolchain(
    name = "cross_cc",
    all_files = ":empty",
    compiler_files = ":empty",
    dwp_files = ":empty",
    linker_files = ":empty",
    objcopy_files = ":empty",
    strip_files = ":empty",
    toolchain_config = ":cross_config",
)

toolchain(
    name = "cross",
    toolchain = ":cross_cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
