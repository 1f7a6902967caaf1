"""Results as Markdown tables and as a chart."""

import math
from html import escape

from driver.comparisons import SHARED_COST_LIMIT, Result, Row, Variant, slow_when_shared
from driver.sweep import Times

SHARED_MARK = "‡"
SHARED_NOTE = f"{SHARED_MARK} Over {SHARED_COST_LIMIT} times the static library's time."
# Figures whose name is not their unit. Nanoseconds go without saying.
_UNITS = {"ns": "", "cpu_ns": "", "p50": "", "p99": "", "p99_us": " µs"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def _markdown(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join("|" + "".join(f" {cell} |" if cell else " |" for cell in x) for x in lines)


def _unit(result: Result) -> str:
    return _UNITS.get(result.comparison.figure, f" {result.comparison.figure}")


def _in_full(result: Result) -> list[str]:
    comparison = result.comparison
    peer = ratio = target = ""
    if result.peer is not None:
        peer = _number(result.peer) + _unit(result)
        ratio = f"{_number(result.score)}×" + (" the cost" if result.is_cost else "")
    if comparison.at_most is not None:
        target = f"≤ {comparison.at_most:g}" + ("×" if peer else _unit(result))
    elif comparison.at_least is not None:
        target = f"≥ {comparison.at_least:g}×"
    if result.met is False:
        target += ", **missed**"
    return [_number(result.weft) + _unit(result), comparison.peer_name, peer, ratio, target]


def _in_short(row: Row, variant: Variant) -> str:
    result = row.results.get(variant)
    if not result:
        return ""
    text = _number(result.weft) + _unit(result)
    if variant in row.slow_when_shared:
        text += f" {SHARED_MARK}"
    if result.met != row.first.met:
        text += ", met" if result.met else ", **missed**"
    return text


def table(rows: list[Row], mark_slow: bool = False, with_topics: bool = False) -> str:
    """The first variant beside the peer, then Weft's figure in each other variant."""
    others = list(dict.fromkeys(variant for row in rows for variant in row.results))[1:]
    lines = [["Work", "Weft", "Against", "Peer", "Ratio", "Target", *map(str, others)]]
    for row in rows:
        comparison = row.first.comparison
        title = comparison.label if with_topics else comparison.title
        title += " †" if mark_slow and comparison.slow else ""
        lines.append([title, *_in_full(row.first), *(_in_short(row, v) for v in others)])
    return _markdown(lines)


def _sweep_cell(times: dict[Variant, float]) -> str:
    slow = slow_when_shared(times)
    return " / ".join(_number(t) + (SHARED_MARK if v in slow else "") for v, t in times.items())


def sweep_table(times: Times, populations: list[int]) -> str:
    """A row for each operation and interface, whose cells hold all the variants."""
    lines = [["Operation", "Through", *(f"{population:,}" for population in populations)]]
    for operation, interfaces in times.items():
        for index, (interface, cells) in enumerate(interfaces.items()):
            title = "" if index else operation
            lines.append([title, interface, *(_sweep_cell(cells[p]) for p in populations)])
    return _markdown(lines)


def chart(results: list[Result]) -> str:
    """An SVG of how many times better than its peer each result is, on a log scale."""
    bars = [(r.comparison, r.peer / r.weft) for r in results if r.peer and r.weft]
    left, span, top, pitch = 440, 380, 44, 32
    low = min(0, math.floor(math.log2(min(ratio for _, ratio in bars))))
    high = max(1, math.ceil(math.log2(max(ratio for _, ratio in bars))))
    bottom = top + pitch * len(bars)

    def x(ratio: float) -> float:
        return round(left + span * (math.log2(ratio) - low) / (high - low), 1)

    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(
            12, 24, "Times better than the peer (log scale). Red is worse.", 'font-weight="bold"'
        ),
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} {top}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(x(tick), bottom + 16, f"{tick:g}×", 'text-anchor="middle" fill="#666"'))
    for index, (comparison, ratio) in enumerate(bars):
        y = top + pitch * index
        colour = "#2a6fb0" if ratio >= 1 else "#c0392b"
        small = 'text-anchor="end" font-size="11" fill="#666"'
        parts += [
            _text(left - 10, y + 15, comparison.label, 'text-anchor="end"'),
            _text(left - 10, y + 27, comparison.peer_name, small),
            f'<path d="M{x(1)} {y + 18}H{x(ratio)}" stroke="{colour}" stroke-width="20"/>',
            _text(x(max(ratio, 1)) + 6, y + 22, f"{_number(ratio)}×", 'font-weight="bold"'),
        ]
    size = f'width="{left + span + 60}" height="{bottom + 28}"'
    style = 'font-family="sans-serif" font-size="13"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )


def _text(x: float, y: float, text: str, attributes: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(text)}</text>'
