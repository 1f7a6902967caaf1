"""What the checks that build a user's program share."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from driver.workspace import ROOT

SOURCES = ROOT / "tools/checks/consumer"
EXPECTED = {"use.c": "guest 42, fiber 3", "use.cc": "guest 42, generator 10"}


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
