"""Runs one test over each way of making a guard."""

load("//platforms:constraints.bzl", "NEEDS_NATIVE", "NOT_SANITIZED")
load("//tools/build:rules.bzl", "weft_library", "weft_test")

def test_with_each_guard_method(name, deps, target_compatible_with, args = []):
    """Compiles `name`.cc once, and links it four ways.

    `name` has the guards of a small program, `name`_markers those of a large one,
    `name`_false_markers those of a kernel without markers, and
    `name`_plain_posix those of other POSIX systems.

    Args:
      name: the test's name.
      deps: the libraries under test.
      target_compatible_with: what the test needs.
      args: the arguments of `name`.
    """
    weft_library(
        name = name + "_cases",
        testonly = True,
        srcs = [name + ".cc"],
        copts = ["-funwind-tables"],
        local_defines = select({
            "//platforms:emulated": ["WEFT_TEST_EMULATED=true"],
            "//conditions:default": ["WEFT_TEST_EMULATED=false"],
        }) + select({
            "//platforms:thread_sanitizer": ["WEFT_TEST_TSAN=true"],
            "//conditions:default": ["WEFT_TEST_TSAN=false"],
        }),
        target_compatible_with = target_compatible_with,
        deps = deps + ["//runtime/stack:testing", "@googletest//:gtest"],
        alwayslink = True,
    )
    cases = [name + "_cases", "@googletest//:gtest_main"]
    weft_test(name = name, args = args, deps = cases)
    for method in ["markers", "false_markers", "plain_posix"]:
        weft_test(
            name = name + "_" + method,
            # Emulators use mprotect anyway, and sanitizers define madvise.
            target_compatible_with = NEEDS_NATIVE + NOT_SANITIZED,
            deps = ["//runtime/stack:" + method] + cases,
        )
