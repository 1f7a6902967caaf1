"""Builds and runs the sides of comparisons."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from driver import workspace
from driver.comparisons import BENCHMARKS, Side, Variant
from driver.workspace import BAZEL, CACHE, QUIET, ROOT, UsageError

_PROGRAMS = ROOT / "bazel-bench"
_GO = "go=1.26.3"
_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
# What Google Benchmark appends to a name for a benchmark's options.
_OPTIONS = "(/(real_time|manual_time|process_time|(iterations|min_time|repeats):[0-9.]+))*"


@dataclass(frozen=True)
class Program:
    """A Bazel target in a configuration. `path` stays valid after other builds."""

    config: str
    target: str

    @property
    def path(self) -> Path:
        return _PROGRAMS / self.config / re.sub(r"\W+", "_", self.target).strip("_")

    @property
    def launcher(self) -> Path:
        """Runs the program, under its platform's emulator if it has one."""
        return self.path.with_suffix(".sh")


def _program(side: Side, variant: Variant) -> Program:
    if side.config:
        return Program(side.config, side.target)
    has_shared = side.target.startswith("//tools/benchmarks:")
    return Program(
        "clang-libstdcxx" if variant.compiler == "clang" else "native",
        side.target + ("_shared" if has_shared and variant.linkage == "shared" else ""),
    )


def _go_program(source: str) -> Path:
    return _PROGRAMS / "go" / Path(source).stem


def build(sides: Iterable[Side], variants: list[Variant]) -> None:
    by_config: dict[str, set[Program]] = defaultdict(set)
    go_sources = set()
    for side in sides:
        if side.go:
            go_sources.add(side.go)
        for program in (_program(side, variant) for variant in variants if side.target):
            by_config[program.config].add(program)
    for config, programs in by_config.items():
        _build_programs(config, programs)
    for source in go_sources:
        subprocess.run(
            [workspace.install_conda(_GO) / "go", "build", "-o", _go_program(source), source],
            cwd=BENCHMARKS,
            env=os.environ | {"CGO_ENABLED": "0", "GOCACHE": str(CACHE / "go")},
            check=True,
        )


def _build_programs(config: str, programs: set[Program]) -> None:
    workspace.install_debian(["liburing-dev"])
    if config != "native":
        folder = workspace.configurations().get(config.removesuffix("-libstdcxx"))
        if not folder:
            raise UsageError(f"platforms/ has no configuration {config}")
        workspace.install_debian(folder.debian)
    flags = ["--config=release", f"--config={config}"]
    workspace.output(BAZEL, "build", *QUIET, *flags, *(program.target for program in programs))
    for program in programs:
        program.path.parent.mkdir(parents=True, exist_ok=True)
        script = f"--script_path={program.launcher}"
        workspace.output(BAZEL, "run", *QUIET, *flags, script, program.target)
        # Under an emulator, Bazel's script hands its arguments to a shell that ignores them.
        text = program.launcher.read_text()
        program.launcher.write_text(text.replace(' \' "$@"', ' "$@"\' - "$@"'))
        program.path.unlink(missing_ok=True)
        program.path.symlink_to(workspace.build(flags, [program.target])[0].resolve())


def _command(side: Side, variant: Variant, seconds: float) -> tuple[str, ...]:
    """What to run for a side. Equal commands need to run only once."""
    start: list[Path | str]
    if side.go or side.script:
        start = [_built(_go_program(side.go)) if side.go else BENCHMARKS / side.script]
        start += [_built(_program(side, variant).path)] if side.target else []
    else:
        start = [_built(_program(side, variant).launcher)]
    if side.benchmark:
        start += [
            f"--benchmark_filter=^{re.sub(r'([][()*+?.|^$])', _escape, side.benchmark)}{_OPTIONS}$",
            f"--benchmark_min_time={seconds}s",
            "--benchmark_format=json",
        ]
    return (*map(str, start), *side.args)


def _escape(match: re.Match[str]) -> str:
    return "\\" + match[0]


def _built(path: Path) -> Path:
    if not path.exists():
        raise UsageError(f"{path.relative_to(ROOT)} is not built; leave out --no-build")
    return path


def in_rounds(
    rounds: dict[tuple[Side, Variant], int], seconds: float
) -> dict[tuple[Side, Variant], dict[str, float]]:
    """The best of each side's rounds, since a slow spell of the machine only ever adds time."""
    commands = {run: _command(*run, seconds) for run in rounds}
    samples = defaultdict(list)
    most = max(rounds.values())
    for index in range(most):
        print(f"round {index + 1} of {most}", file=sys.stderr)
        due = {commands[run]: run[0] for run, count in rounds.items() if index < count}
        for command, side in due.items():
            samples[command].append(_figures(side, command))
    return {
        run: {name: min(s[name] for s in samples[command]) for name in samples[command][0]}
        for run, command in commands.items()
    }


def _figures(side: Side, arguments: tuple[str, ...]) -> dict[str, float]:
    """Runs a side's command once."""
    text = workspace.output(*arguments)
    try:
        if side.benchmark:
            return _benchmark_figures(text)
        lines = (line.rsplit(maxsplit=1) for line in text.splitlines())
        return {name: float(value) for name, value in lines}
    except ValueError as error:
        raise UsageError(f"no figures from {shlex.join(arguments)}: {error}") from error


def _benchmark_figures(text: str) -> dict[str, float]:
    if not text:
        raise ValueError("no benchmark has that name")
    run = json.loads(text)["benchmarks"][0]
    if message := run.get("error_message") or run.get("skip_message"):
        raise ValueError(message)
    if "items_per_second" in run:
        time = 1e9 / run["items_per_second"]
    else:
        time = run["real_time"] * _NANOSECONDS[run["time_unit"]]
    return {"ns": time} | {name: value for name, value in run.items() if isinstance(value, float)}
