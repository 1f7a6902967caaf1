#!/usr/bin/env python3
"""Runs each scenario of a program under a tool: scenarios_test.py TOOL PROGRAM.

A sound one must pass in silence, and a planted bug must get its report.
"""

import os
import re
import subprocess
import sys

OVERFLOW = {"address": r"stack-buffer-overflow.*'local\b"}
LEAK = {
    "address": r"Direct leak of 1234 byte.*: 1234 byte\(s\) leaked in 1 ",
    "leak": r"Direct leak of 1234 byte.*: 1234 byte\(s\) leaked in 1 ",
    "valgrind": r"1,234 bytes in 1 blocks are definitely lost",
}

# For each planted bug, the tools that find it and what they say.
PLANTED = {
    "OverflowOnAFiber": OVERFLOW,
    "OverflowOnAContext": OVERFLOW,
    "OverflowOnAGuest": OVERFLOW,
    "UseAfterReturn": {"address": r"stack-use-after-return"},
    "LeakInADeadFrame": LEAK,
    "LeakInAnAbandonedContext": LEAK,
    "RaceBetweenFibers": {"thread": r"data race.*Location is global '[^\n]*shared"},
    "UninitializedRead": {
        "memory": r"use-of-uninitialized-value.*BranchOn.*UninitializedRead",
        "valgrind": r"depends on uninitialised value.*UninitializedRead",
    },
}

SKIPPED = {("thread", "EndsAThreadOnAGuest"): "ThreadSanitizer refuses pthread_exit on a fiber"}


def main(tool: str, program: str) -> None:
    runner = ["conformance/debugging/memcheck.sh"] if tool == "valgrind" else []
    environment = os.environ | {"ASAN_OPTIONS": "detect_stack_use_after_return=1"}
    # This unwinder stays within the stack that the tool was told about.
    environment["MSAN_OPTIONS"] = "fast_unwind_on_fatal=1"
    if tool == "leak":
        # Alone it cannot follow a switch, and it excuses a block that has no backtrace.
        environment["LSAN_OPTIONS"] = "fast_unwind_on_malloc=0"
    names = subprocess.check_output([program], text=True).split()
    failed = sorted(PLANTED.keys() - names)
    for name in names:
        if reason := SKIPPED.get((tool, name)):
            print(name, "skipped:", reason)
            continue
        report = PLANTED.get(name, {}).get(tool)
        if name in PLANTED and not report:
            continue
        run = subprocess.run(
            [*runner, program, name], env=environment, capture_output=True, text=True, check=False
        )
        if report:
            passed = run.returncode != 0 and re.search(report, run.stderr, re.DOTALL) is not None
        else:
            passed = run.returncode == 0 and not run.stderr
        print(name, "passed" if passed else f"FAILED with {run.returncode}:\n{run.stderr}")
        if not passed:
            failed.append(name)
    if failed:
        sys.exit(f"Failed or missing: {failed}")


main(*sys.argv[1:])
