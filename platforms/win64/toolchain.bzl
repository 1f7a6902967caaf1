"""Toolchains over Debian's MinGW-w64 headers and libraries."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "artifact_name_pattern", "env_entry", "env_set", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//platforms:toolchains.bzl", "tool_paths", "toolchain_from_config")

_COMPILE = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
_LINK = [ACTION_NAMES.cpp_link_executable, ACTION_NAMES.cpp_link_dynamic_library]

def _flags(actions, flags, when = []):
    return flag_set(actions = actions, flag_groups = [flag_group(flags = flags)], with_features = [with_feature_set(when)])

def _config_impl(ctx):
    flags = [
        _flags(_COMPILE, ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"], when = ["opt"]),
        _flags(_LINK, ["-Wl,--gc-sections"], when = ["opt"]),
        _flags(_LINK, ["-lstdc++"]),
    ]

    # Clang looks for MinGW's headers beside the first GCC on the PATH, and /bin has none.
    path = env_set(
        actions = _COMPILE + _LINK + [ACTION_NAMES.preprocess_assemble],
        env_entries = [env_entry(key = "PATH", value = "/usr/bin:/bin")],
    )
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        artifact_name_patterns = [artifact_name_pattern(category_name = "executable", prefix = "", extension = ".exe")],
        compiler = "mingw-gcc",
        cxx_builtin_include_directories = [
            "/usr/lib/clang",
            "/usr/lib/gcc/" + ctx.attr.triple,
            "/usr/lib/llvm-19",
            "/usr/share/mingw-w64/include",
            "/usr/%s/include" % ctx.attr.triple,
        ],
        features = [feature(name = "opt"), feature(name = "mingw_flags", enabled = True, env_sets = [path], flag_sets = flags)],
        target_cpu = ctx.attr.triple,
        target_libc = "mingw",
        target_system_name = ctx.attr.triple,
        tool_paths = [tool_path(name = name, path = path) for name, path in ctx.attr.tools.items()],
        toolchain_identifier = str(ctx.label),
    )

# The configuration for Unix cannot name programs .exe, and Bazel 9 has no public one for Windows.
_config = rule(implementation = _config_impl, attrs = {"tools": attr.string_dict(), "triple": attr.string()})

def mingw_toolchain(name, driver, cpu = "x86_64"):
    """A toolchain for Windows.

    Args:
      name: the toolchain's name.
      driver: the path of the C compiler, which also compiles C++ and links.
      cpu: "x86_64" or "x86_32".
    """
    triple = {"x86_32": "i686", "x86_64": "x86_64"}[cpu] + "-w64-mingw32"
    _config(name = name + "_config", tools = tool_paths(driver, "/usr/bin/%s-" % triple), triple = triple)
    toolchain_from_config(name, [
        "@platforms//cpu:" + cpu,
        "@platforms//os:windows",
    ])
