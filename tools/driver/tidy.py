"""clang-tidy with Bazel's command lines, skipping what has passed before."""

import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from driver import workspace
from driver.workspace import BAZEL, CACHE, QUIET, ROOT

_PROGRAM = "clang-tidy-19"
_COMPILER = "/usr/bin/clang-19"
_SCANNER = "clang-scan-deps-19"
_OPTIONS = ["--quiet", f"--config-file={ROOT}/.clang-tidy", "--exclude-header-filter=external/"]
_CONFIG = "--config=clang-libstdcxx"
_PASSED = CACHE / "tidy"


@dataclass(frozen=True)
class _Unit:
    """A translation unit, with the files of this checkout that it reads."""

    source: str
    flags: list[str]
    files: list[Path]


@cache
def _text(path: Path) -> str:
    return path.read_text()


def _files_read(commands: dict[str, list[str]], execution_root: Path) -> dict[Path, list[Path]]:
    """The files of this checkout in the compiler's dependency list for each source."""
    database = [
        {"directory": str(execution_root), "file": source, "arguments": [_COMPILER, *flags, source]}
        for source, flags in commands.items()
    ]
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(database, file)
        file.flush()
        rules = workspace.output(_SCANNER, f"--compilation-database={file.name}")
    resolve = cache(lambda name: (execution_root / name).resolve())
    lists = (map(resolve, shlex.split(rule)[1:]) for rule in rules.replace("\\\n", "").splitlines())
    ours = ([path for path in paths if path.is_relative_to(ROOT)] for paths in lists)
    return {paths[0]: paths for paths in ours if paths}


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
    commands: dict[str, list[str]] = {}
    for action in json.loads(graph).get("actions", []):
        arguments = action["arguments"][1:]
        source = arguments[arguments.index("-c") + 1]
        if source.endswith((".c", ".cc")) and not source.startswith("bazel-out/"):
            commands.setdefault(source, [a for a in arguments if a not in (source, "-Werror")])
    files = _files_read(commands, execution_root)
    units = [_Unit(source, flags, files[ROOT / source]) for source, flags in commands.items()]
    return units, execution_root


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
