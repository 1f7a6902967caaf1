load("@rules_cc//cc:cc_library.bzl", "cc_library")

# Standalone Asio, which is all headers.
cc_library(
    name = "asio",
    hdrs = glob(["prefix/include/asio/**"]) + ["prefix/include/asio.hpp"],
    defines = select({
        "@platforms//os:windows": ["_WIN32_WINNT=0x0A00"],
        "//conditions:default": [],
    }),
    includes = ["prefix/include"],
    linkopts = select({
        "@platforms//os:windows": [
            "-lws2_32",
            "-lmswsock",
        ],
        "//conditions:default": [],
    }),
    visibility = ["//visibility:public"],
)
