"""The C++ rules with Weft's flags.

Targets carry their own flags because .bazelrc does not reach consumers.
"""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

_CXX20 = ["-std=c++20"]
_WARNINGS = ["-Wall", "-Wextra"]

# libc++ hides std::stop_token before version 20.
_LAYER_FLAGS = ["-D_LIBCPP_ENABLE_EXPERIMENTAL"]

def weft_library(name, copts = [], language = "c++", **kwargs):
    """A library with private headers, included by their path in the tree.

    Args:
      name: the target's name.
      copts: further compiler flags.
      language: "c" for a target whose sources are C.
      **kwargs: as for cc_library.
    """
    deps = kwargs.get("deps", [])
    is_layer = native.package_name().split("/")[0] in ["arch", "runtime"]

    # The top-level targets are public, so visibility cannot refuse this.
    if is_layer and not kwargs.get("testonly") and type(deps) == "list" and [dep for dep in deps if dep.startswith("//:")]:
        fail("%s must depend on the layers below it, not on a top-level target" % name)
    cc_library(
        name = name,
        copts = _flags(language) + (_LAYER_FLAGS if is_layer else []) + ["-fvisibility=hidden"] + copts,
        linkstatic = True,
        **kwargs
    )

def weft_public_library(name, hdrs = [], linux_hdrs = [], **kwargs):
    """A library whose headers are installed.

    Args:
      name: the target's name.
      hdrs: paths below include/weft. x.h is included as "weft/x.h".
      linux_hdrs: those that exist only on Linux.
      **kwargs: as for weft_library.
    """
    weft_library(
        name = name,
        hdrs = _installed(hdrs) + select({
            Label("@platforms//os:linux"): _installed(linux_hdrs),
            "//conditions:default": [],
        }),
        strip_include_prefix = "/include",
        **kwargs
    )

def weft_binary(name, copts = [], language = "c++", **kwargs):
    """A program."""
    cc_binary(name = name, copts = _flags(language) + copts, **kwargs)

def weft_test(name, srcs = [], copts = [], deps = [], language = "c++", size = "small", **kwargs):
    """A test. Those that use GoogleTest depend on @googletest//:gtest_main.

    Args:
      name: the test's name.
      srcs: its sources. A file that uses GoogleTest is named *_test.cc.
      copts: further compiler flags.
      deps: the libraries that it uses.
      language: as for weft_library.
      size: as for any test.
      **kwargs: as for cc_test.
    """

    # A precompiled header suits only the flags that it was compiled with.
    if srcs and not copts and all([src.endswith(("_test.cc", ".h")) for src in srcs]):
        # Without the last option, Bazel would not learn what the header includes.
        copts = _with_gcc(["-include", "tools/build/precompiled_gtest.h", "-fpch-deps"])
        deps = deps + _with_gcc(["//tools/build:precompiled_gtest"])
    cc_test(
        name = name,
        size = size,
        srcs = srcs,
        deps = deps,
        copts = _flags(language) + copts,
        linkstatic = True,
        **kwargs
    )

def _installed(headers):
    return [Label("//include:weft/" + header) for header in headers]

def _with_gcc(values):
    return select({"//tools/build:gcc": values, "//tools/build:win64_gcc": values, "//conditions:default": []})

def _flags(language):
    return (_CXX20 if language == "c++" else []) + _WARNINGS
