"""What the checks that build a user's program share."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from driver import workspace
from driver.workspace import ROOT

SOURCES = ROOT / "tools/checks/consumer"
EXPECTED = {
    "use.c": "guest 42, fiber 3",
    "use.cc": "guest 42, generator 10",
    "tasks.cc": "sum 5050",
}
OVERFLOW_REPORT = 'stack overflow in fiber "deep"'

EVERYTHING = bool(os.environ.get(workspace.TEST_ALL))
slow = unittest.skipUnless(EVERYTHING, "only `tools/test all` runs this")


class ScratchTest(unittest.TestCase):
    """Tests that share a folder outside the checkout."""

    scratch: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="weft-")))


def run(*command: str | Path, cwd: Path, succeeds: bool = True) -> str:
    """Returns the standard output of a success, or the error output of an expected failure."""
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if (result.returncode == 0) != succeeds:
        words = " ".join(map(str, command))
        raise AssertionError(f"{words}: status {result.returncode}\n{result.stdout}{result.stderr}")
    return (result.stdout if succeeds else result.stderr).strip()


def cmake_configure(source: Path, build: Path, **variables: str | Path) -> None:
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    run("cmake", "-S", source, "-B", build, *definitions, cwd=ROOT)


def cmake_build(build: Path, succeeds: bool = True) -> str:
    jobs = f"--parallel={os.cpu_count()}"
    return run("cmake", "--build", build, jobs, cwd=ROOT, succeeds=succeeds)


def commit_working_tree(repository: Path) -> str:
    """Copies the checkout as it is now into a new repository, and returns the commit."""
    for name in workspace.checkout_files():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name)
    git = ["git", "-c", "user.name=Weft", "-c", "user.email=weft@example.invalid"]
    for arguments in (["init"], ["add", "-A"], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(*git, *arguments, cwd=repository)
    return run(*git, "rev-parse", "HEAD", cwd=repository)
