"""Tests that are scripts, with no dependency on rules_shell or rules_python."""

load("//platforms:constraints.bzl", "NEEDS_NATIVE")

def _script_test_impl(ctx):
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = ctx.file.src, is_executable = True)
    runfiles = ctx.runfiles(files = [ctx.file.src] + ctx.files.data)
    runfiles = runfiles.merge_all([data[DefaultInfo].default_runfiles for data in ctx.attr.data])
    return [DefaultInfo(executable = executable, runfiles = runfiles)]

_script_test = rule(
    implementation = _script_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = True, mandatory = True),
    },
    test = True,
)

def weft_script_test(name, src, size = "small", target_compatible_with = [], **kwargs):
    """Runs an executable script in the runfiles root. An emulator cannot, so it is native only.

    Args:
      name: the test's name.
      src: the script, with a #! line and its executable bit set.
      size: as for any test.
      target_compatible_with: constraints beside NEEDS_NATIVE.
      **kwargs: `data`, `args` (which expand $(rootpath)) and the like.
    """
    _script_test(
        name = name,
        src = src,
        size = size,
        target_compatible_with = NEEDS_NATIVE + [c for c in target_compatible_with if c not in NEEDS_NATIVE],
        **kwargs
    )
