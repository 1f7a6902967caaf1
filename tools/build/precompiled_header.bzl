"""A precompiled header for GCC, which takes a third off the time to compile a test."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":rules.bzl", "weft_library")

def _header_impl(ctx):
    # GCC looks for X.gch beside X, and reads X if the flags do not match.
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    compiled = ctx.actions.declare_file(header.basename + ".gch")
    objects = ctx.attr.library[OutputGroupInfo].compilation_outputs.to_list()
    ctx.actions.symlink(output = header, target_file = ctx.file.src)
    ctx.actions.symlink(output = compiled, target_file = objects[0])
    context = cc_common.create_compilation_context(headers = depset([ctx.file.src, header, compiled]))
    return [CcInfo(compilation_context = context)]

_header = rule(
    implementation = _header_impl,
    attrs = {
        "library": attr.label(mandatory = True),
        "src": attr.label(allow_single_file = True, mandatory = True),
    },
)

def precompiled_header(name, src, deps, **kwargs):
    """Provides `name`.h, for the option -include.

    An ordinary library compiles it, so it gets each configuration's flags.

    Args:
      name: the target's name.
      src: a .cc file that holds the includes.
      deps: the libraries that it includes.
      **kwargs: common attributes.
    """
    weft_library(
        name = name + "_library",
        testonly = True,
        srcs = [src],
        copts = ["-fvisibility=default", "-xc++-header"],
        tags = ["manual"],
        deps = deps,
    )
    _header(name = name, testonly = True, src = src, library = name + "_library", tags = ["manual"], **kwargs)
