"""Every public operation at several populations. See tools/benchmarks/README.md."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass

from driver.comparisons import BENCHMARKS, Side, Variant

POPULATIONS = [1, 1_000, 1_000_000]
PROGRAM = Side("//tools/benchmarks:sweep")
# A larger population takes seconds to build, and so gets one round.
_MOST_REPEATED = 10_000


@dataclass(frozen=True)
class Family:
    """Operations that are timed on one population, in one process."""

    name: str
    is_peer: bool = False

    @property
    def label(self) -> str:
        """What a filter is sought in."""
        return f"sweep: {self.name}"


# By operation, interface, population and variant.
Times = dict[str, dict[str, dict[int, dict[Variant, float]]]]


def declared() -> list[Family]:
    tables = tomllib.loads((BENCHMARKS / "sweep.toml").read_text())["families"]
    return [Family(**table) for table in tables]


def plan(
    families: list[Family],
    populations: list[int],
    variants: list[Variant],
    repetitions: int,
    seconds: float,
) -> dict[tuple[Side, Variant], int]:
    """What to run, and in how many rounds."""
    rounds = {}
    for family in families:
        for population in populations:
            side = Side(PROGRAM.target, args=(family.name, str(population), str(seconds / 10)))
            for variant in variants[:1] if family.is_peer else variants:
                rounds[side, variant] = repetitions if population <= _MOST_REPEATED else 1
    return rounds


def collect(figures: dict[tuple[Side, Variant], dict[str, float]]) -> Times:
    """Sorts what the runs of a plan gave."""
    times: Times = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for (side, variant), rows in figures.items():
        _, population, _ = side.args
        for row, time in rows.items():
            operation, interface = row.split("|")
            times[operation][interface][int(population)][variant] = time
    return times
