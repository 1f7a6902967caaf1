load("@weft//platforms/clang-cl:toolchain.bzl", "msvc_toolchain")
load(":prefix.bzl", "PREFIX")

msvc_toolchain(
    name = "toolchain",
    prefix = PREFIX,
)
