"""Builds the scenarios one way, and has one tool judge them."""

load("//platforms:constraints.bzl", "NEEDS_LINUX", "NEEDS_NATIVE")
load("//tools/build:rules.bzl", "weft_binary", "weft_library")
load("//tools/build:script_test.bzl", "weft_script_test")

def scenarios_test(name, tool, target_compatible_with, flags = [], library = "//:weft", tags = []):
    """Runs scenarios_test.py.

    Args:
      name: the test's name.
      tool: a list of one: "valgrind", or the value of -fsanitize.
      target_compatible_with: constraints beside Linux and the build machine.
      flags: for compiling and linking the program, but not the library.
      library: the form of Weft to link.
      tags: as for any test.
    """
    program = name + "_program"
    constraints = NEEDS_LINUX + NEEDS_NATIVE + target_compatible_with
    weft_library(
        name = name + "_without_exceptions",
        testonly = True,
        srcs = ["without_exceptions.cc"],
        copts = flags + ["-fno-exceptions"],
        tags = ["manual"],
        target_compatible_with = constraints,
        deps = [":scenario", library],
        alwayslink = True,
    )
    weft_binary(
        name = program,
        testonly = True,
        # link_error_test.sh shows that the scheduler refuses this combination.
        srcs = ["main.cc", "planted.cc", "sound.cc"] + ([] if "-fsanitize=thread" in flags else ["scheduled.cc"]),
        copts = flags,
        linkopts = flags,
        tags = ["manual"],
        target_compatible_with = constraints,
        deps = [":scenario", name + "_without_exceptions", library],
    )
    weft_script_test(
        name = name,
        src = "scenarios_test.py",
        size = "medium",
        args = tool + ["$(rootpath %s)" % program],
        data = ["memcheck.sh", program],
        tags = tags,
    )
