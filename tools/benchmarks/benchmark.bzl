"""The programs of one benchmark topic."""

load("//tools/build:rules.bzl", "weft_binary")

def weft_benchmark(name, srcs = None, deps = [], tags = [], **kwargs):
    """Builds `name` on the static library and `name_shared` on the shared one.

    Both are manual, so that //... needs no peers.

    Args:
      name: the topic; tools/bench reads its comparisons from `name`.toml.
      srcs: `name`.cc by default.
      deps: the peers, such as @boost//:context and @boost//:fiber.
      tags: further tags.
      **kwargs: as for cc_binary.
    """
    for suffix, library in {"": "//:weft", "_shared": "//:weft_shared"}.items():
        weft_binary(
            name = name + suffix,
            srcs = srcs or [name + ".cc"],
            tags = ["manual"] + tags,
            deps = [library, "@google_benchmark//:benchmark_main"] + deps,
            **kwargs
        )
