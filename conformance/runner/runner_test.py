#!/usr/bin/env python3
"""Runs the runner as a user does: runner_test.py RUNNER WEFT_LIBRARY BROKEN_LIBRARY."""

import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

RUNNER, WEFT, BROKEN = (str(Path(argument).absolute()) for argument in sys.argv[1:])
SCRIPTS = Path("conformance/scripts").absolute()
HEADER = "weft-script 1\nabout A test.\nevidence choice\nfibers a\n"

# For each fault, a script that finds it and what the table says.
FAULTS = {
    "narrows_value": ("switch/starts_target", "actual b starts 7 1"),
    "clears_out_pointer": ("run/null_fiber", "expected NULL, actual NULL value=0"),
    "never_finalizes": ("finalize/then_run", "expected STATE, actual a starts 0 1"),
    "entry_may_return": ("entry_returns/at_once", "actual main resumes 0"),
    "crashes_on_null": ("switch/null_fiber", "actual the process crashes"),
    "waits_for_running_fiber": ("threads/run_while_running", "actual the process times out"),
}


def run(*arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [RUNNER, *arguments],
        env=os.environ | {"REAL_LIBRARY": WEFT} | environment,
        capture_output=True,
        text=True,
        check=False,
    )


class RunnerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, text: str) -> Path:
        script = self.folder / "my script.weft"
        script.write_text(text)
        return script

    def test_finds_a_relative_path_under_bazel_run(self) -> None:
        result = run("run/entry_arguments.weft", BUILD_WORKING_DIRECTORY=str(SCRIPTS))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(
            result.stdout,
            "main: Initialize a arg=7 size=65536 -> OK\nmain: Run a 11 -> a starts 7 11\n",
        )

    def test_mismatch_has_place_expected_actual_and_trace(self) -> None:
        steps = "main: Initialize a -> OK\nmain: Run a 1 -> STATE\nmain: Finalize a -> OK\n"
        script = self.write(HEADER + steps)
        for options in (
            [],
            ["--model"],
            ["--machine"],
            ["--timeout=600"],
            [f"--implementation={WEFT}"],
        ):
            result = run(*options, script)
            self.assertEqual(result.returncode, 1)
            self.assertEqual(
                result.stdout, "main: Initialize a -> OK\nmain: Run a 1 -> a starts 0 1\n"
            )
            self.assertEqual(
                result.stderr, f"{script}:6: main: Run a 1: expected STATE, actual a starts 0 1\n"
            )

    def test_bad_input_is_refused_with_its_cause(self) -> None:
        script = self.write(HEADER + "main: Run b 1 -> OK\n")
        for argument, cause in {
            str(script): f"{script}:5: expected a declared fiber",
            "missing.weft": "missing.weft: No such file",
            "/dev/zero": "past the limit",
            "--implementation=missing.so": "missing.so",
            "--implementation=": "takes a file",
            "--steps=10001": "from 1 to 10000",
            "--mermaid": "takes one script",
            "--evidence=likely": "takes measured, agreed or choice",
            "--expected-failures=missing.txt": "missing.txt: No such file",
        }.items():
            result = run(argument)
            self.assertEqual(result.returncode, 2, argument)
            self.assertIn(cause, result.stderr)

    def test_mermaid_keeps_a_name_as_text(self) -> None:
        script = self.write(
            HEADER + 'main: Initialize a name="<b>;%%" -> OK\nmain: Run a 1 -> a starts 0 1\n'
        )
        self.assertEqual(
            run("--mermaid", script).stdout.splitlines(),
            [
                "sequenceDiagram",
                "  actor p0 as main",
                "  participant p1 as a",
                "  p0->>p0: Initialize a name=#34;#60;b#62;#59;#37;#37;#34;",
                "  Note over p0: OK",
                "  p0->>p1: Run a 1",
                "  Note over p1: a starts 0 1",
            ],
        )

    def test_weft_as_a_shared_library_passes_every_script(self) -> None:
        result = run(f"--implementation={WEFT}")
        self.assertEqual(result.returncode, 0, result.stdout)
        _, passed, failed, skipped = result.stdout.splitlines()[-1].split()
        self.assertEqual(int(passed) + int(skipped), len(list(SCRIPTS.glob("*/*.weft"))))
        self.assertEqual(failed, "0")

    def test_default_stop_names_the_fiber(self) -> None:
        result = run(f"--implementation={WEFT}", SCRIPTS / "entry_returns/started_by_switch.weft")
        self.assertEqual(result.returncode, 0)
        self.assertIn("b: return -> the process stops", result.stdout)
        self.assertIn('"b" returned from its entry', result.stderr)

    def test_catches_each_broken_library_and_goes_on(self) -> None:
        for fault, (name, finding) in FAULTS.items():
            with self.subTest(fault):
                scripts = [SCRIPTS / f"{name}.weft", SCRIPTS / "run/entry_arguments.weft"]
                arguments = [f"--implementation={BROKEN}", *map(str, scripts)]
                self.assertEqual(run(*arguments, FAULT="none").returncode, 0)
                # On a loaded machine a short limit may end any step, of either script.
                hangs = "times out" in finding
                result = run(f"--timeout={1 if hangs else 600}", *arguments, FAULT=fault)
                self.assertEqual(result.returncode, 1)
                first, second, *_ = result.stdout.splitlines()
                self.assertRegex(first, f"^FAIL .*{name}.weft:\\d+: .*{finding}$")
                self.assertRegex(second, "measured " if hangs else "^pass  measured ")

    def test_timeout_ends_a_single_script(self) -> None:
        # It would take hours.
        steps = "main: Initialize a -> OK\n" + "main: race a worker 100000 -> OK\n" * 9000
        result = run("--timeout=1", self.write(HEADER + "threads worker\n" + steps))
        self.assertEqual(result.returncode, 1)
        self.assertIn("actual the process times out", result.stderr)

    def test_refuses_two_live_fibers_on_one_context(self) -> None:
        steps = "fibers b\nmain: Initialize a -> OK\nmain: Initialize b context=a -> OK\n"
        result = run(self.write(HEADER + steps))
        self.assertEqual(result.returncode, 2)
        self.assertIn(":7: b and a would have one context", result.stderr)

    def test_evidence_chooses_scripts_and_random_steps(self) -> None:
        rows = run("--evidence=measured").stdout.split("\n\n")[0].splitlines()
        self.assertEqual({row.split()[1] for row in rows}, {"measured"})
        # Without GetSelf and the rest, it still does all that was measured.
        arguments = [f"--implementation={BROKEN}", "--random=1", "--steps=30"]
        self.assertEqual(run(*arguments, FAULT="none").returncode, 1)
        self.assertEqual(run(*arguments, "--evidence=measured", FAULT="none").returncode, 0)

    def test_expected_failures_must_fail(self) -> None:
        listing = self.folder / "failures.txt"
        scripts = [SCRIPTS / "finalize/then_run.weft", SCRIPTS / "run/entry_arguments.weft"]

        def check(text: str, fault: str) -> subprocess.CompletedProcess[str]:
            listing.write_bytes(text.encode())
            options = [f"--implementation={BROKEN}", f"--expected-failures={listing}"]
            return run(*options, *scripts, FAULT=fault)

        saved = "\ufeff# Known.\r\n\r\n\tFinalize\\then_run.weft  # D11\r\nswitch/ring\r\n"
        self.assertEqual(check(saved, "never_finalizes").returncode, 0)
        self.assertEqual(check("switch/ring.weft\n", "never_finalizes").returncode, 1)
        fixed = check(saved, "none")
        self.assertEqual(fixed.returncode, 1)
        self.assertIn("then_run.weft: listed as an expected failure", fixed.stdout)
        misspelt = check("\nfinalize/then_ran.weft\n", "none")
        self.assertEqual(misspelt.returncode, 2)
        self.assertIn(f"{listing}:2: no script is named", misspelt.stderr)

    def test_expected_failures_match_however_a_path_is_typed(self) -> None:
        listing = self.folder / "failures.txt"
        listing.write_text("conformance/scripts/finalize/then_run.weft\n")
        for paths in (["then_run.weft"], ["../finalize/./then_run.weft"], ["."], []):
            result = run(
                "--model",
                f"--expected-failures={listing}",
                *paths,
                BUILD_WORKING_DIRECTORY=str(SCRIPTS / "finalize"),
            )
            self.assertEqual(result.returncode, 1, paths)
            self.assertIn("listed as an expected failure", result.stdout + result.stderr)

    def test_tells_a_crash_from_a_stop_when_its_parent_ignores_children(self) -> None:
        self.addCleanup(signal.signal, signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        script = SCRIPTS / "switch/null_fiber.weft"
        result = run(f"--implementation={BROKEN}", script, FAULT="crashes_on_null")
        self.assertIn("actual the process crashes", result.stderr)

    def test_reports_a_missing_export(self) -> None:
        result = run(f"--implementation={BROKEN}", SCRIPTS / "get_self", FAULT="none")
        self.assertEqual(result.stdout.count("actual not exported"), 4)

    def test_random_failure_is_a_script_that_fails_again(self) -> None:
        shrunk = run(f"--implementation={BROKEN}", "--random=1", "--steps=200", FAULT="none")
        self.assertEqual(shrunk.returncode, 1)
        self.assertEqual(shrunk.stdout.count(" -> "), 1)
        script = self.write(shrunk.stdout)
        self.assertEqual(run(script).returncode, 0)
        self.assertEqual(run(f"--implementation={BROKEN}", script, FAULT="none").returncode, 1)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
