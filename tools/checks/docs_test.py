#!/usr/bin/env python3
"""Compiles and runs every ```cpp and ```c block of the manual.

    docs_test.py LIBRARY PAGE...

A block passes if it builds against the shared LIBRARY with no warning in
Weft's headers or, under -Wall -Wextra, its own text, and exits with status 0.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r"^( *)```(cpp|c)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
COMPILERS = {"c": ["gcc", "-xc", "-std=c11"], "cpp": ["g++", "-xc++", "-std=c++20"]}
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
# Templates show these only when they are instantiated, as the blocks do.
HEADER_WARNINGS = ["-Wconversion", "-Wpedantic", "-Wno-error=conversion", "-Wno-error=pedantic"]
SECONDS = 20


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str


def blocks_of(page: str) -> list[Block]:
    text = Path(page).read_text()
    return [
        Block(page, text.count("\n", 0, match.start(3)) + 1, match[2], match[3])
        for match in BLOCK.finditer(text)
    ]


def fault_of(block: Block, library: Path) -> str:
    """Empty if the block passes."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        command = [*COMPILERS[block.language], *WARNINGS, *HEADER_WARNINGS, "-Iinclude"]
        command += ["-", "-xnone", str(library), f"-Wl,-rpath,{library.parent},-z,now", "-lm"]
        source = f'#line {block.line} "{block.page}"\n{block.code}'
        built = subprocess.run(
            [*command, "-o", program], input=source, capture_output=True, text=True
        )
        if built.returncode or re.search(r"include/weft/\S+: warning:", built.stderr):
            return built.stderr
        try:
            ran = subprocess.run(
                program, cwd=folder, input=b"", capture_output=True, timeout=SECONDS
            )
        except subprocess.TimeoutExpired:
            return f"still running after {SECONDS} s"
        printed = (ran.stdout + ran.stderr).decode(errors="replace")
        return f"exited with status {ran.returncode}\n{printed}" if ran.returncode else ""


def main() -> int:
    library, *pages = sys.argv[1:]
    blocks = [block for page in pages for block in blocks_of(page)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = list(pool.map(lambda block: fault_of(block, Path(library).absolute()), blocks))
    for block, fault in zip(blocks, faults, strict=True):
        print(f"{block.page}:{block.line}: {fault or 'ok'}")
    print(f"{len(blocks)} blocks")
    return int(any(faults) or not blocks)


if __name__ == "__main__":
    sys.exit(main())
