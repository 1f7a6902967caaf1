#!/usr/bin/env python3
"""Runs workload.cc under profilers, and compares its system calls with the manual's list."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

WORKLOAD = Path(sys.argv.pop()).absolute()


def run(*command: str | Path, **environment: str) -> str:
    return subprocess.run(
        command,
        env=os.environ | environment,
        check=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


class ToolsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_libunwind_walks_every_kind_of_stack(self) -> None:
        self.assertIn("done", run(WORKLOAD, "libunwind"))

    def test_heaptrack_follows_a_fiber_into_its_resumer(self) -> None:
        self.assertIn("done\n", run("heaptrack", "--output", self.scratch / "heap", WORKLOAD))
        stacks = self.scratch / "stacks"
        run("heaptrack_print", *self.scratch.glob("heap.*"), "--print-flamegraph", stacks)
        self.assertRegex(stacks.read_text(), r"main.*StartFiber.*Allocate")

    def test_gperftools_profiles_time_and_the_heap(self) -> None:
        time, heap = self.scratch / "time", self.scratch / "heap"
        output = run(
            WORKLOAD,
            LD_PRELOAD="libtcmalloc_and_profiler.so.4",
            CPUPROFILE=str(time),
            CPUPROFILE_FREQUENCY="4000",
            HEAPPROFILE=str(heap),
        )
        self.assertIn("done\n", output)
        self.assertIn("PROFILE: interrupts", output)
        self.assertTrue(list(self.scratch.glob("heap.*.heap")))

    def test_the_manual_lists_every_system_call(self) -> None:
        trace = self.scratch / "trace"
        command = ["strace", "--follow-forks", "--output", str(trace), str(WORKLOAD), "overflow"]
        report = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        self.assertIn("stack overflow", report)
        calls = re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.M)
        made = set(calls[calls.index("getppid") + 1 :])
        section = Path("docs/host-process.md").read_text().partition("## System calls")[2]
        listed = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", section, re.M))))
        self.assertIn("madvise", made)
        self.assertEqual(made - listed - {"unlink", "getrandom"}, set())


if __name__ == "__main__":
    unittest.main()
