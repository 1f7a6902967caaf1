load("@weft//platforms:toolchains.bzl", "installed_toolchain")
load(":prefix.bzl", "PREFIX")

installed_toolchain(
    name = "toolchain",
    binutils_prefix = "/usr/bin/",
    compile_flags = ["-g0"],
    compiler = "clang",
    driver = PREFIX + "/bin/x86_64-linux-musl-c++",
    # Zig names its headers by paths that are absolute or relative, as it sees fit.
    include_directories = ["/"],
    link_libs = [],
    target_compatible_with = ["@weft//platforms:musl"],
)
