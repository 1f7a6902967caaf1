"""One test per script, all of them the same linked program."""

def _shared_program_test_impl(ctx):
    program = ctx.executable.program

    # Wine knows a program by its extension.
    suffix = "." + program.extension if program.extension else ""
    executable = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.symlink(output = executable, target_file = program, is_executable = True)
    runfiles = ctx.runfiles(files = ctx.files.data)
    return [DefaultInfo(
        executable = executable,
        runfiles = runfiles.merge(ctx.attr.program[DefaultInfo].default_runfiles),
    )]

_shared_program_test = rule(
    implementation = _shared_program_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "program": attr.label(executable = True, cfg = "target"),
    },
    test = True,
)

def script_tests(name, needs):
    """The test NAME/X for each script NAME/X.weft, and the suite NAME of them.

    Args:
      name: the folder.
      needs: the constraints of tests, or of whole folders, by name.
    """
    tests = {script.removesuffix(".weft"): script for script in native.glob([name + "/*.weft"])}
    for test, script in tests.items():
        _shared_program_test(
            name = test,
            size = "small",
            args = ["$(rootpath %s)" % script],
            data = [script],
            program = ":run_script",
            target_compatible_with = needs.get(test, needs.get(name, [])),
        )
    native.test_suite(name = name, tests = tests.keys())
