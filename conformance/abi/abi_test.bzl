"""Programs that test a back end against its ABI."""

load("//platforms:constraints.bzl", "NEEDS_LINUX", "NOT_SANITIZED")
load("//tools/build:rules.bzl", "weft_library", "weft_test")

def abi_constraints(cpu):
    """Where the back end of `cpu` is in use on Linux.

    These tests switch through arch/ itself, so no sanitizer would be told.

    Args:
      cpu: a name in @platforms//cpu.

    Returns:
      A value for target_compatible_with.
    """
    return ["@platforms//cpu:" + cpu] + NEEDS_LINUX + NOT_SANITIZED + select({
        "//arch:ucontext_forced": ["@platforms//:incompatible"],
        "//conditions:default": [],
    })

def abi_probe(name, target_compatible_with, srcs = ["probe.S", "probe.cc"], deps = ["//arch:assembly"]):
    """An ABI's definitions of probe.h.

    Args:
      name: "probe", as abi_test expects.
      target_compatible_with: where the package's tests run.
      srcs: the definitions.
      deps: libraries beside the back end and the harness.
    """
    weft_library(
        name = name,
        srcs = srcs,
        target_compatible_with = target_compatible_with,
        deps = deps + ["//arch", "//conformance/abi:harness"],
        alwayslink = True,
    )

def abi_test(name, srcs, copts = [], deps = [], environment = "//conformance/abi:hosted", **kwargs):
    """A program over the harness and the package's `:probe`.

    Args:
      name: the test's name.
      srcs: the tests.
      copts: compiler flags for the tests.
      deps: further libraries.
      environment: the library that starts the harness.
      **kwargs: as for cc_test.
    """
    weft_test(
        name = name,
        srcs = srcs + ["//conformance/abi:support"],
        copts = copts,
        deps = deps + [environment, ":probe", "//arch", "//conformance/abi:harness"],
        **kwargs
    )

def abi_suite(srcs, signal_srcs = [], frame_pointers = True, **kwargs):
    """The tests O0, O2, signals_O0, signals_O2 and frame_pointers.

    Args:
      srcs: the ABI's own tests.
      signal_srcs: those of them that use signals.
      frame_pointers: whether the ABI lets frame pointers be followed.
      **kwargs: as for cc_test.
    """
    backtraces = ["//conformance/abi:backtrace_tests"]
    for level in ["O0", "O2"]:
        abi_test(
            name = level,
            srcs = srcs + backtraces + ["//conformance/abi:hosted_tests"],
            copts = ["-" + level, "-fasynchronous-unwind-tables"],
            **kwargs
        )
        abi_test(
            name = "signals_" + level,
            srcs = signal_srcs + ["//conformance/abi:signal_tests"],
            copts = ["-" + level, "-fasynchronous-unwind-tables"],
            # LLVM's unwinder takes an interrupted instruction for a return address,
            # so it goes astray in any function's prologue. This selects GCC's.
            linkopts = ["-lgcc_s"],
            # Otherwise QEMU delivers signals only at branches. The name changed in 8.1.
            env = {"QEMU_ONE_INSN_PER_TB": "1", "QEMU_SINGLESTEP": "1"},
            **kwargs
        )
    if frame_pointers:
        abi_test(
            name = "frame_pointers",
            srcs = backtraces,
            copts = ["-fno-omit-frame-pointer", "-DBY_FRAME_POINTER"],
            **kwargs
        )

_COPT = "//command_line_option:copt"
_LINKOPT = "//command_line_option:linkopt"
_TOOLCHAINS = "//command_line_option:extra_toolchains"

def _variant_impl(settings, attr):
    return {
        _COPT: settings[_COPT] + attr.flags,
        _LINKOPT: settings[_LINKOPT] + attr.flags,
        _TOOLCHAINS: [attr.compiler] if attr.compiler else settings[_TOOLCHAINS],
    }

_variant = transition(
    implementation = _variant_impl,
    inputs = [_COPT, _LINKOPT, _TOOLCHAINS],
    outputs = [_COPT, _LINKOPT, _TOOLCHAINS],
)

def _variant_test_impl(ctx):
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = ctx.executable.test, is_executable = True)
    environment = ctx.attr.test[0][RunEnvironmentInfo].environment | ctx.attr.env
    return [DefaultInfo(executable = executable), RunEnvironmentInfo(environment = environment)]

variant_test = rule(
    doc = "Runs a test that is built, along with the back end, with other flags or another compiler.",
    implementation = _variant_test_impl,
    attrs = {
        "compiler": attr.string(doc = "The label of a toolchain, if not the configuration's."),
        "env": attr.string_dict(),
        "flags": attr.string_list(doc = "For compiling and for linking."),
        "test": attr.label(mandatory = True, executable = True, cfg = _variant),
    },
    test = True,
)
