load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "context",
    srcs = select({
        "@platforms//cpu:aarch64": ["prefix/usr/lib/aarch64-linux-gnu/libboost_context.a"],
        "@platforms//cpu:riscv64": ["prefix/usr/lib/riscv64-linux-gnu/libboost_context.a"],
    }),
    visibility = ["//visibility:public"],
)
