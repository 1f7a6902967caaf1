load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

# The search path also selects conda's newer libstdc++, which the library needs.
cc_library(
    name = "tbb",
    hdrs = glob(["prefix/include/oneapi/**"]),
    includes = ["prefix/include"],
    linkopts = [
        "-L%s/lib" % PREFIX,
        "-Wl,-rpath,%s/lib" % PREFIX,
        "-ltbb",
    ],
    visibility = ["//visibility:public"],
)
