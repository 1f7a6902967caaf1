load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

# CPython as a library to embed. It finds its own modules from PYTHON_HOME.
cc_library(
    name = "cpython",
    hdrs = glob(["prefix/include/python3.14/**"]),
    defines = ['PYTHON_HOME=\\"%s\\"' % PREFIX],
    includes = ["prefix/include/python3.14"],
    linkopts = [
        "%s/lib/libpython3.14.so" % PREFIX,
        "-Wl,-rpath,%s/lib" % PREFIX,
    ],
    visibility = ["//visibility:public"],
)
