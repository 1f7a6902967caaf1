"""Compiles public headers under the warnings that users turn on."""

load("//tools/build:rules.bzl", "weft_library")

_STRICT = ["-Wpedantic", "-Wconversion", "-Werror"]

def _source_impl(ctx):
    lines = ctx.attr.before + ['#include "weft/%s.h"' % header for header in ctx.attr.headers] + ctx.attr.after
    ctx.actions.write(ctx.outputs.out, "\n".join(lines) + "\n")

_source = rule(
    implementation = _source_impl,
    attrs = {
        "after": attr.string_list(),
        "before": attr.string_list(),
        "headers": attr.string_list(),
        "out": attr.output(),
    },
)

def header_check(name, headers, deps, language = "c++", before = [], after = [], **kwargs):
    """A library that builds only if the headers compile with no warning.

    Args:
      name: the target's name.
      headers: each NAME stands for weft/NAME.h.
      deps: the targets that should provide them.
      language: "c" or "c++".
      before: lines that precede the includes.
      after: lines that follow them.
      **kwargs: as for cc_library.
    """
    source = name + (".c" if language == "c" else ".cc")
    _source(name = name + "_source", out = source, headers = headers, before = before, after = after)
    weft_library(
        name = name,
        srcs = [source],
        copts = _STRICT + (["-std=c99"] if language == "c" else []),
        language = language,
        deps = deps,
        **kwargs
    )
