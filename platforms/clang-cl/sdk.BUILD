load("@weft//platforms/clang-cl:toolchain.bzl", "msvc_toolchain")
load(":prefix.bzl", "PREFIX")

msvc_toolchain(
    name = "toolchain",
    prefix = PREFIX,
)

# Bazel does not watch sdk/include or sdk/src. After changing them, change this
# file too, or run `tools/bazel clean --expunge`.
