load("@weft//platforms:toolchains.bzl", "conda_toolchain")
load(":prefix.bzl", "PREFIX")

conda_toolchain(
    name = "toolchain",
    compiler = "clang",
    prefix = PREFIX,
)
