"""C++ toolchains over installed compilers.

None is registered: a configuration's bazelrc names its own with
--extra_toolchains, so they cannot reach a consumer.
"""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")

_BINUTILS = ["ar", "ld", "nm", "objcopy", "objdump", "strip"]

def tool_paths(driver, binutils_prefix):
    """The `tool_paths` of a toolchain configuration; see installed_toolchain."""
    return {tool: binutils_prefix + tool for tool in _BINUTILS} | {
        "gcc": driver,
        # Bazel requires these keys, and no build uses them.
        "cpp": "/bin/false",
        "gcov": "/bin/false",
        "llvm-cov": "/bin/false",
    }

def installed_toolchain(
        name,
        compiler,
        driver,
        binutils_prefix,
        include_directories,
        target_compatible_with,
        link_libs = ["-lstdc++", "-lm"],
        **flags):
    """A toolchain whose driver takes GCC's options.

    Args:
      name: the toolchain's name.
      compiler: "gcc", "clang", "mingw-gcc" and so on, as select() sees it.
      driver: the path of the C compiler, which also compiles C++ and links.
      binutils_prefix: what precedes "ar" or "nm" in the path of each.
      include_directories: the folders that hold the system's headers.
      target_compatible_with: the constraints of the platforms it builds for.
      link_libs: the libraries that end every link.
      **flags: compile_flags, cxx_flags and link_flags.
    """
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "local",
        abi_version = "local",
        compiler = compiler,
        cpu = "local",
        cxx_builtin_include_directories = include_directories,
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_libs = link_libs,
        opt_compile_flags = ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
        opt_link_flags = ["-Wl,--gc-sections"],
        target_libc = "local",
        target_system_name = "local",
        tool_paths = tool_paths(driver, binutils_prefix),
        toolchain_identifier = native.package_name() + "/" + name,
        **flags
    )
    toolchain_from_config(name, target_compatible_with)

def toolchain_from_config(name, target_compatible_with):
    """The toolchain that the target `name`_config describes.

    Args:
      name: the toolchain's name.
      target_compatible_with: the constraints of the platforms it builds for.
    """
    no_files = name + "_no_files"
    native.filegroup(name = no_files)
    cc_toolchain(
        name = name + "_cc",
        all_files = no_files,
        compiler_files = no_files,
        dwp_files = no_files,
        linker_files = no_files,
        objcopy_files = no_files,
        strip_files = no_files,
        toolchain_config = name + "_config",
    )
    native.toolchain(
        name = name,
        target_compatible_with = target_compatible_with,
        toolchain = name + "_cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )

def _cross_headers(triple):
    return ["/usr/lib/gcc-cross/" + triple, "/usr/%s/include" % triple, "/usr/include"]

def gnu_cross_toolchain(name, triple, target_compatible_with, compiler = "gcc", driver = "gcc", include_directories = [], **kwargs):
    """The toolchain of Debian's package g++-<triple>.

    Args:
      name: the toolchain's name.
      triple: such as "aarch64-linux-gnu".
      target_compatible_with: the constraints of the platforms it builds for.
      compiler: as for installed_toolchain.
      driver: the compiler's name after "<triple>-".
      include_directories: system header folders beside the usual ones.
      **kwargs: as for installed_toolchain.
    """
    installed_toolchain(
        name = name,
        binutils_prefix = "/usr/bin/%s-" % triple,
        compiler = compiler,
        driver = "/usr/bin/%s-%s" % (triple, driver),
        include_directories = include_directories + _cross_headers(triple),
        target_compatible_with = target_compatible_with,
        **kwargs
    )

def clang_toolchain(name, link_flags = [], **kwargs):
    """Clang 19 and LLD for the build machine, with libstdc++ by default.

    Args:
      name: the toolchain's name.
      link_flags: further linker flags.
      **kwargs: as for installed_toolchain.
    """
    installed_toolchain(
        name = name,
        binutils_prefix = "/usr/bin/",
        compiler = "clang",
        driver = "/usr/bin/clang-19",
        include_directories = ["/usr/include", "/usr/local/include", "/usr/lib/clang", "/usr/lib/gcc", "/usr/lib/llvm-19"],
        link_flags = ["-fuse-ld=lld"] + link_flags,
        target_compatible_with = ["@platforms//os:linux"],
        **kwargs
    )

def clang_cross_toolchain(name, triple, target_compatible_with):
    """Clang 19 and LLD, with the libraries of Debian's package g++-<triple>.

    Args:
      name: the toolchain's name.
      triple: such as "aarch64-linux-gnu".
      target_compatible_with: the constraints of the platforms it builds for.
    """
    installed_toolchain(
        name = name,
        binutils_prefix = "/usr/bin/%s-" % triple,
        compile_flags = ["--target=" + triple],
        compiler = "clang",
        driver = "/usr/bin/clang-19",
        include_directories = ["/usr/lib/clang", "/usr/lib/llvm-19"] + _cross_headers(triple),
        link_flags = ["--target=" + triple, "-fuse-ld=lld"],
        target_compatible_with = target_compatible_with,
    )

def conda_toolchain(name, compiler, prefix):
    """A compiler from conda-forge for the build machine, with the C and C++ libraries that come with it.

    Args:
      name: the toolchain's name.
      compiler: "gcc" or "clang".
      prefix: where it is installed.
    """
    tools = prefix + "/bin/x86_64-conda-linux-gnu-"
    installed_toolchain(
        name = name,
        binutils_prefix = tools,
        compiler = compiler,
        driver = tools + compiler,
        include_directories = [prefix],
        link_flags = ["-Wl,-rpath,%s/lib" % prefix],
        target_compatible_with = ["@platforms//os:linux"],
    )
