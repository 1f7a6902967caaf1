#!/usr/bin/env python3
"""Runs the scheduler's code under Relacy, and again without each protection.

An argument multiplies the number of executions, for a longer search.
"""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from protections import PROTECTIONS

HERE = Path("conformance/scheduling")
EXECUTIONS = 2500
COMPILE = ["g++", "-std=c++20", "-O1", "-I.", "-Iinclude", "-fno-pie", "-w", "-c"]
INSTRUMENT = [
    "-g",
    "-ffunction-sections",
    "-fsanitize=thread",
    "-U__SANITIZE_THREAD__",
    "--param=tsan-instrument-func-entry-exit=0",
    f"-include{HERE}/weak_memory.h",
]


def make_removable(root: Path) -> None:
    """Lets an argument of the program choose between each protection and its flawed form."""
    for number, protection in enumerate(PROTECTIONS):
        before, right, after = re.split("[«»]", protection.code)
        pattern = r"\s*".join(map(re.escape, (before + right + after).split()))
        wrong = protection.instead
        if wrong is None:
            right, wrong = f"void({right})", "void()"
        choice = f"{before}(::weft::weak_memory::IsRemoved({number}) ? {wrong} : {right}){after}"
        file = root / protection.file
        text, count = re.subn(pattern, choice, file.read_text())
        if count != 1:
            sys.exit(f"{protection.file} has {count} places with: {protection.code}")
        file.write_text(text)


def build(root: Path) -> Path:
    for folder in ("include", "runtime", HERE):
        shutil.copytree(folder, root / folder, copy_function=shutil.copyfile)
    make_removable(root)
    sources = [HERE / "library.cc", *sorted(HERE.glob("*_scenarios.cc"))]
    (root / "all.cc").write_text("".join(f'#include "{source}"\n' for source in sources))
    adapter = HERE / "weak_memory.cc"
    wrapped = set(re.findall(r"__wrap_([a-z_]\w+)", adapter.read_text()))
    # The sources also hold functions that no scenario reaches.
    options = ["--gc-sections", "--unresolved-symbols=ignore-all"]
    options += [f"--wrap={name}" for name in sorted(wrapped)]
    for command in (
        [*COMPILE, str(adapter)],
        [*COMPILE, *INSTRUMENT, "all.cc"],
        ["g++", "-no-pie", "weak_memory.o", "all.o", "-Wl," + ",".join(options), "-o", "check"],
    ):
        subprocess.run(command, cwd=root, check=True)
    return root / "check"


def with_source_lines(program: Path, history: str) -> str:
    def describe(match: re.Match[str]) -> str:
        command = ["addr2line", "-ise", str(program), hex(int(match[1]))]
        return " < ".join(re.findall(r"\S+:\d+", subprocess.check_output(command, text=True))[:4])

    lines = history.partition("\nthread 0:")[0].splitlines()
    return re.sub(r"code\((\d+)\)", describe, "\n".join(lines[:4] + lines[4:][-150:]))


def run(program: Path, *arguments: object) -> tuple[int, str]:
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    print(arguments[0], *re.findall("result: .*", result.stdout) or ["crashed"], flush=True)
    return result.returncode, result.stdout + result.stderr


def main() -> None:
    executions = EXECUTIONS * int(sys.argv[1] if sys.argv[1:] else 1)
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder))
        for scenario in subprocess.check_output([program], text=True).split():
            status, output = run(program, scenario, executions)
            if status != 0:
                sys.exit(f"{with_source_lines(program, output)}\n{scenario} is broken")
        for number, protection in enumerate(PROTECTIONS):
            print(f"without {protection.name}:", end=" ")
            status, _ = run(program, protection.scenario, 10 * executions, number)
            if status not in (1, -signal.SIGSEGV):
                sys.exit(f"Relacy finds no fault without {protection.name}")


if __name__ == "__main__":
    main()
