"""Declares a back end."""

load("//tools/build:rules.bzl", "weft_public_library")

def weft_backend(name, deps = [], **kwargs):
    """A library that meets the contract in arch.h, through its backend.h.

    Args:
      name: the target's name.
      deps: libraries besides the contract.
      **kwargs: as for cc_library.
    """
    weft_public_library(
        name = name,
        visibility = ["//arch:__pkg__"],
        deps = deps + ["//arch:contract"],
        **kwargs
    )
    native.filegroup(
        name = name + "_sources",
        srcs = native.glob(["*"]),
        visibility = ["//arch:__pkg__"],
    )
