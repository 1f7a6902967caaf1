"""Clang for the MSVC ABI, over the headers and libraries that sdk/ makes."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "artifact_name_pattern", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//platforms:toolchains.bzl", "tool_paths", "toolchain_from_config")

# The BUILD files have GCC's options, so this is the same compiler under its
# other name, told what `clang-cl /MD /EHsc /GS` would tell it.
_LIKE_CLANG_CL = [
    "-fms-runtime-lib=dll",
    "-Xclang",
    "-fexternc-nounwind",
    "-fstack-protector-strong",
    "-fno-strict-aliasing",
    "-DNOMINMAX",  # As in cmake/msvc.cmake.
]

# Bazel's own feature of this name passes --whole-archive, which lld-link lacks.
_LIBRARIES = feature(
    name = "libraries_to_link",
    enabled = True,
    flag_sets = [flag_set(
        actions = [ACTION_NAMES.cpp_link_executable],
        flag_groups = [flag_group(
            iterate_over = "libraries_to_link",
            flag_groups = [
                flag_group(expand_if_true = "libraries_to_link.is_whole_archive", flags = ["-Wl,/wholearchive:%{libraries_to_link.name}"]),
                flag_group(expand_if_false = "libraries_to_link.is_whole_archive", flags = ["%{libraries_to_link.name}"]),
            ],
        )],
    )],
)

def _config_impl(ctx):
    def flags(flags, when = []):
        return flag_set(
            actions = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile],
            flag_groups = [flag_group(flags = flags)],
            with_features = [with_feature_set(when)],
        )

    link = flag_set(actions = [ACTION_NAMES.cpp_link_executable], flag_groups = [flag_group(flags = ["-nostartfiles"])])
    flag_sets = [flags(_LIKE_CLANG_CL), flags(["-O2", "-DNDEBUG"], when = ["opt"]), link]
    tools = tool_paths(ctx.attr.prefix + "/bin/clang", "/usr/lib/llvm-19/bin/llvm-")
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        artifact_name_patterns = [artifact_name_pattern(category_name = "executable", prefix = "", extension = ".exe")],
        compiler = "clang",
        cxx_builtin_include_directories = ["/usr/lib/clang", "/usr/lib/llvm-19", ctx.attr.prefix],
        features = [feature(name = "opt"), feature(name = "msvc_flags", enabled = True, flag_sets = flag_sets), _LIBRARIES],
        target_cpu = "x64_windows",
        target_libc = "msvcrt",
        target_system_name = "x86_64-pc-windows-msvc",
        tool_paths = [tool_path(name = name, path = path) for name, path in tools.items()],
        toolchain_identifier = str(ctx.label),
    )

_config = rule(implementation = _config_impl, attrs = {"prefix": attr.string()})

def msvc_toolchain(name, prefix):
    """A toolchain for x86_64-pc-windows-msvc.

    Args:
      name: the toolchain's name.
      prefix: where sdk/install.sh has put the headers and libraries.
    """
    _config(name = name + "_config", prefix = prefix)
    toolchain_from_config(name, [Label("@platforms//cpu:x86_64"), Label("//platforms:msvc_abi")])
