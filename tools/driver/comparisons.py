"""The comparisons that tools/benchmarks/*.toml declare. See README.md there."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driver.workspace import ROOT, UsageError

BENCHMARKS = ROOT / "tools/benchmarks"
CPU_INFO = Path("/proc/cpuinfo")
CPU_VENDORS = {"amd": "AuthenticAMD", "intel": "GenuineIntel"}
# The most that the shared library may take, in times the static one.
SHARED_COST_LIMIT = 1.25


@dataclass(frozen=True)
class Variant:
    """How the topics' own programs are built."""

    compiler: str
    linkage: str

    def __str__(self) -> str:
        name = "GCC" if self.compiler == "gcc" else "Clang"
        return f"{name}, `.so`" if self.linkage == "shared" else name


def slow_when_shared(times: dict[Variant, float]) -> set[Variant]:
    """The shared variants that are past the limit, beside the static one of their compiler."""
    return {
        variant
        for variant, time in times.items()
        if time > SHARED_COST_LIMIT * times.get(Variant(variant.compiler, "static"), time)
    }


@dataclass(frozen=True)
class Side:
    """A way to get figures: a Google Benchmark, or a program that prints them."""

    target: str = ""
    config: str = ""
    benchmark: str = ""
    go: str = ""
    script: str = ""
    args: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """One line of the report."""

    topic: str
    title: str
    weft: Side
    peer: Side | None = None
    peer_name: str = ""
    figure: str = "ns"
    at_least: float | None = None
    at_most: float | None = None
    headline: bool = False
    slow: bool = False
    cpu: str = ""

    @property
    def label(self) -> str:
        """What a filter is sought in."""
        return f"{self.topic}: {self.title}"

    @property
    def has_variants(self) -> bool:
        """Whether Weft's figure can depend on the compiler or the linkage."""
        return bool(self.weft.target) and not self.weft.config

    def sides(self) -> list[Side]:
        return [self.weft, self.peer] if self.peer else [self.weft]


@dataclass(frozen=True)
class Result:
    """A comparison with its figures, of which less is better."""

    comparison: Comparison
    weft: float
    peer: float | None = None

    @property
    def score(self) -> float:
        """What the target applies to."""
        if self.peer is None:
            return self.weft
        above, below = (self.weft, self.peer) if self.is_cost else (self.peer, self.weft)
        return above / below if below else float("inf")

    @property
    def is_cost(self) -> bool:
        return self.comparison.at_most is not None

    @property
    def met(self) -> bool | None:
        if self.comparison.at_most is not None:
            return self.score <= self.comparison.at_most
        if self.comparison.at_least is not None:
            return self.score >= self.comparison.at_least
        return None


@dataclass(frozen=True)
class Row:
    """A comparison in each variant that it was measured in. The first is the one shown in full."""

    results: dict[Variant, Result]

    @property
    def first(self) -> Result:
        return next(iter(self.results.values()))

    @property
    def slow_when_shared(self) -> set[Variant]:
        comparison = self.first.comparison
        if comparison.figure != "ns" or not comparison.weft.benchmark:
            return set()
        return slow_when_shared({variant: result.weft for variant, result in self.results.items()})

    @property
    def missed(self) -> bool:
        return bool(self.slow_when_shared) or any(r.met is False for r in self.results.values())


def declared() -> list[Comparison]:
    paths = sorted(BENCHMARKS.glob("*.toml"))
    everything = [c for path in paths if path.stem != "sweep" for c in load(path)]
    return for_cpu(everything, CPU_INFO.read_text())


def for_cpu(comparisons: list[Comparison], cpu_info: str) -> list[Comparison]:
    """Leaves out those whose target is for another maker's processors."""
    return [c for c in comparisons if not c.cpu or CPU_VENDORS[c.cpu] in cpu_info]


def load(path: Path) -> list[Comparison]:
    try:
        return [_comparison(path.stem, c) for c in tomllib.loads(path.read_text())["compare"]]
    except KeyError as error:
        raise UsageError(f"{path}: {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from error


def _comparison(topic: str, table: dict[str, Any]) -> Comparison:
    table.update((key, _side(topic, table[key])) for key in ("weft", "peer") if key in table)
    comparison = Comparison(topic, **table)
    if comparison.at_least is not None and (comparison.at_most is not None or not comparison.peer):
        raise ValueError(f"{comparison.title}: at_least needs a peer, and excludes at_most")
    if comparison.cpu and comparison.cpu not in CPU_VENDORS:
        raise ValueError(f"{comparison.title}: cpu is one of {', '.join(CPU_VENDORS)}")
    return comparison


def _side(topic: str, value: str | dict[str, Any]) -> Side:
    table: dict[str, Any] = {"benchmark": value} if isinstance(value, str) else dict(value)
    if "benchmark" in table:
        table.setdefault("target", f"//tools/benchmarks:{topic}")
    if not table.keys() & {"target", "go", "script"}:
        raise ValueError(f"{value} names no benchmark, target, go or script")
    table["args"] = tuple(table.get("args", ()))
    return Side(**table)
