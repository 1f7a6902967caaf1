load(":prefix.bzl", "PREFIX")

# wine.sh, with WINE32 set.
genrule(
    name = "launcher",
    srcs = ["@weft//platforms/win64:wine.sh"],
    outs = ["wine.sh"],
    cmd = "sed '1a WINE32=\"%s\"' $< >$@" % PREFIX,
    executable = True,
    visibility = ["//visibility:public"],
)
