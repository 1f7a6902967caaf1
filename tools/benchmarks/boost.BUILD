load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

package(default_visibility = ["//visibility:public"])

# Boost.Context and Boost.Coroutine2. The search path also selects conda's
# newer libstdc++, which these libraries need.
cc_library(
    name = "context",
    hdrs = glob(["prefix/include/boost/**"]),
    includes = ["prefix/include"],
    linkopts = [
        "-L%s/lib" % PREFIX,
        "-Wl,-rpath,%s/lib" % PREFIX,
        "-lboost_context",
    ],
)

cc_library(
    name = "fiber",
    linkopts = [
        "-lboost_fiber",
        "-pthread",
    ],
    deps = [":context"],
)
