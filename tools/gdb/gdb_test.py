#!/usr/bin/env python3
"""Runs the extension in batch gdb on stuck.cc, alive and as a core file."""

import os
import re
import subprocess
import sys

EXTENSION, PROGRAM = sys.argv[1:]

# For each command, what its output must match.
EXPECTED = {
    "weft fibers": [
        r'\d+ +fiber "loader" suspended\n',
        r'fiber "sleeper" hibernated\n',
        r'fiber "a long name, with\\na line break" fresh\n',
        r'fiber "outer" running\n',
        r'guest fiber "render" suspended\n',
    ],
    "weft backtrace loader": [r"AwaitTexture.* LoadLevel.*StartFiber", r"\A(?!.*(Crash|\?\?))"],
    "weft backtrace sleeper": [
        r"AwaitTexture.* LoadLevel.*StartFiber",
        r"\A(?!.*LoadLevel.*LoadLevel)",
    ],
    "weft backtrace render": [r"AwaitFlip.* RenderMain"],
    "weft backtrace outer": [r"RunInner.* main ", r"\A(?!.*Crash)"],
    "weft backtrace inner": [r" Crash.* RunInner.* main "],
    'eval "weft backtrace %p", context_frame': [r"Bounce"],
    "weft backtrace loader full": [r"wanted = 41"],
    "weft backtrace sleeper full": [r"wanted = 42"],
    "weft frame render 1 info symbol $pc": [r"AwaitFlip"],
    "weft backtrace nobody": [r'No fiber has the name or number "nobody"'],
    # The thread's own frames are back, and lead through both resumers.
    "backtrace": [r" Crash.* RunInner.* main "],
}


def check(arguments: list[str], first: list[str]) -> None:
    commands = list(first)
    for command in EXPECTED:
        commands += [r"echo @@\n", command]
    options = [word for command in commands for word in ("-ex", command)]
    output = subprocess.run(
        [
            "gdb",
            "-batch",
            "-nx",
            "-iex",
            "set debuginfod enabled off",
            "-x",
            EXTENSION,
            *options,
            *arguments,
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout
    print(output)
    for (command, patterns), answer in zip(EXPECTED.items(), output.split("@@\n")[1:], strict=True):
        for pattern in [*patterns, r"\A(?!.*(Python Exception|Backtrace stopped))"]:
            if not re.search(pattern, answer, re.DOTALL):
                sys.exit(f"The output of `{command}` does not match {pattern}")


CORE = os.path.join(os.environ["TEST_TMPDIR"], "core")
check([PROGRAM], ["run", f"gcore {CORE}"])
check([PROGRAM, CORE], [])

# A process that gdb did not start has guard markers, where the kernel offers them.
with subprocess.Popen([PROGRAM, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
    assert process.stdout and process.stdout.readline()
    check(["-p", str(process.pid)], [f"weft gcore {CORE}.attached"])
check([PROGRAM, f"{CORE}.attached"], [])
