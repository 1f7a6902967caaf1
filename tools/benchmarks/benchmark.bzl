"""The programs of one benchmark topic."""

load("//tools/build:rules.bzl", "weft_binary", "weft_library")

def weft_benchmark(name, srcs = None, deps = [], has_main = False, tags = [], **kwargs):
    """Builds `name` on the static library and `name_shared` on the shared one.

    Both are manual, so that //... needs no peers.

    Args:
      name: the topic whose comparisons are in `name`.toml, or a program that one names.
      srcs: `name`.cc by default.
      deps: the peers, such as @boost//:context and @boost//:fiber.
      has_main: whether `srcs` define main.
      tags: further tags.
      **kwargs: as for cc_library.
    """
    framework = "@google_benchmark//:benchmark" + ("" if has_main else "_main")

    # Compiled once for both.
    weft_library(
        name = name + "_workloads",
        srcs = srcs or [name + ".cc"],
        tags = ["manual"] + tags,
        deps = ["//tools/package:headers", framework] + deps,
        alwayslink = True,
        **kwargs
    )
    for suffix, library in {"": "//:weft", "_shared": "//:weft_shared"}.items():
        weft_binary(
            name = name + suffix,
            tags = ["manual"] + tags,
            deps = [name + "_workloads", library],
        )
