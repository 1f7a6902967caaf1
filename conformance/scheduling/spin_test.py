#!/usr/bin/env python3
"""Checks a model with Spin, and that it fails without each protection.

Further arguments go to the preprocessor.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def count_errors(model: Path, defines: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(model, folder)
        for command in (
            ["spin", *defines, "-a", model.name],
            ["gcc", "-w", "-DSAFETY", "-o", "pan", "pan.c"],
            ["./pan", "-m1000000", "-n", "-w22"],
        ):
            report = subprocess.check_output(command, cwd=folder, text=True)
    errors = int(re.findall(r"errors: (\d+)", report)[0])
    if not errors and re.search("not completed|depth too small", report):
        sys.exit(f"the search was not exhaustive:\n{report}")
    print(*defines, *re.findall(r"^pan:1: .*|\S+ states, stored", report, re.MULTILINE))
    return errors


def main() -> None:
    model, defines = Path(sys.argv[1]), sys.argv[2:]
    if count_errors(model, defines):
        sys.exit("the protocol is broken")
    flaws = sorted(set(re.findall(r"^#ifn?def (NO_\w+)", model.read_text(), re.MULTILINE)))
    if not flaws:
        sys.exit("the model names no protection to remove")
    for flaw in flaws:
        if not count_errors(model, [*defines, f"-D{flaw}"]):
            sys.exit(f"Spin finds no fault with {flaw}")


if __name__ == "__main__":
    main()
