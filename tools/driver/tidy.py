"""clang-tidy with Bazel's command lines, skipping what has passed before."""

import hashlib
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from driver import workspace
from driver.workspace import BAZEL, CACHE, QUIET, ROOT

_PROGRAM = "clang-tidy-19"
_OPTIONS = ["--quiet", f"--config-file={ROOT}/.clang-tidy", "--exclude-header-filter=external/"]
_CONFIG = "--config=clang-libstdcxx"
_PASSED = CACHE / "tidy"
_INCLUDE = re.compile(r'^\s*#\s*include "([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class _Unit:
    """A translation unit, with the files of this checkout that it reads."""

    source: str
    flags: list[str]
    files: list[Path]


@cache
def _text(path: Path) -> str:
    return path.read_text()


def _included_files(source: Path, folders: list[Path]) -> list[Path]:
    found = [source]
    for file in found:
        for name in _INCLUDE.findall(_text(file)):
            candidates = (folder / name for folder in [file.parent, *folders])
            header = next((path.resolve() for path in candidates if path.is_file()), None)
            if header and header.is_relative_to(ROOT) and header not in found:
                found.append(header)
    return found


def _units(pattern: str) -> tuple[list[_Unit], Path]:
    """The C and C++ that the build machine compiles, and the folder to compile it in."""
    rules = f"kind('cc_(binary|library|test) rule', {pattern})"
    targets = workspace.output(BAZEL, "query", "--noshow_progress", rules).split()
    if not targets:
        return [], ROOT
    flags = [*QUIET, _CONFIG, "--skip_incompatible_explicit_targets"]
    query = f"mnemonic(CppCompile, set({' '.join(targets)}))"
    graph = workspace.output(
        BAZEL, "aquery", *flags, "--output=jsonproto", "--noinclude_artifacts", query
    )
    # Makes the links through which public headers are included.
    workspace.output(
        BAZEL, "build", *flags, "--output_groups=compilation_prerequisites_INTERNAL_", *targets
    )
    execution_root = (ROOT / "bazel-out").resolve().parent
    units: dict[str, _Unit] = {}
    for action in json.loads(graph).get("actions", []):
        arguments = action["arguments"][1:]
        source = arguments[arguments.index("-c") + 1]
        if source.endswith((".c", ".cc")) and not source.startswith("bazel-out/"):
            kept = [a for a in arguments if a not in (source, "-Werror")]
            folders = [ROOT] + [execution_root / a[2:] for a in kept if a.startswith("-I")]
            units.setdefault(source, _Unit(source, kept, _included_files(ROOT / source, folders)))
    return list(units.values()), execution_root


def _check(unit: _Unit, execution_root: Path, version: str) -> bool:
    inputs = [ROOT / ".clang-tidy", ROOT / "MODULE.bazel", *unit.files]
    key = repr([version, unit.flags, [_text(path) for path in inputs]])
    stamp = _PASSED / hashlib.sha256(key.encode()).hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run(
        [_PROGRAM, *_OPTIONS, unit.source, "--", *unit.flags],
        cwd=execution_root,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        print((result.stdout or result.stderr).replace(f"{execution_root}/", ""), flush=True)
        return False
    stamp.touch()
    return True


def _package(file: Path) -> str:
    folder = next(p for p in file.parents if (ROOT / p / "BUILD.bazel").exists())
    return f"//{'/'.join(folder.parts)}:all"


def check(files: list[Path]) -> bool:
    """Checks the sources among `files`, and each header through a source beside it."""
    units, execution_root = _units(" + ".join(sorted({_package(file) for file in files})))
    named = {ROOT / file for file in files}
    chosen = [unit for unit in units if unit.files[0] in named]
    for unit in units:
        if named.intersection(unit.files).difference(*(other.files for other in chosen)):
            chosen.append(unit)
    _PASSED.mkdir(parents=True, exist_ok=True)
    version = workspace.output(_PROGRAM, "--version")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda unit: _check(unit, execution_root, version), chosen)))
