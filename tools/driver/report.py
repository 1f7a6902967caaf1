"""Results as a Markdown table and as a chart."""

import math
from html import escape

from driver.comparisons import Result


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}".rstrip(".")


def _row(result: Result) -> list[str]:
    comparison = result.comparison
    unit = comparison.figure
    peer = ratio = target = ""
    if result.peer is not None:
        peer = f"{_number(result.peer)} {unit}"
        ratio = f"{_number(result.score)}×" + (" the cost" if result.is_cost else "")
    if comparison.at_most is not None:
        target = f"≤ {comparison.at_most:g}" + ("×" if peer else f" {unit}")
    elif comparison.at_least is not None:
        target = f"≥ {comparison.at_least:g}×"
    verdict = {True: "met", False: "MISSED", None: ""}[result.met]
    weft = f"{_number(result.weft)} {unit}"
    return [comparison.title, weft, comparison.peer_name, peer, ratio, target, verdict]


def table(results: list[Result]) -> str:
    rows = [["Work", "Weft", "Against", "Peer", "Ratio", "Target", ""], *map(_row, results)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def chart(results: list[Result]) -> str:
    """An SVG of how many times better than its peer each result is, on a log scale."""
    bars = [(r.comparison, r.peer / r.weft) for r in results if r.peer and r.weft]
    left, span, top, pitch = 350, 380, 44, 36
    low = min(0, math.floor(math.log2(min(ratio for _, ratio in bars))))
    high = max(1, math.ceil(math.log2(max(ratio for _, ratio in bars))))
    bottom = top + pitch * len(bars)

    def x(ratio: float) -> float:
        return round(left + span * (math.log2(ratio) - low) / (high - low), 1)

    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(12, 24, "Times better than the peer (log scale)", 'font-weight="bold"'),
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} {top}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(x(tick), bottom + 16, f"{tick:g}×", 'text-anchor="middle" fill="#666"'))
    for index, (comparison, ratio) in enumerate(bars):
        y = top + pitch * index
        small = 'text-anchor="end" font-size="11" fill="#666"'
        parts += [
            _text(left - 10, y + 15, comparison.title, 'text-anchor="end"'),
            _text(left - 10, y + 29, comparison.peer_name, small),
            f'<path d="M{x(1)} {y + 18}H{x(ratio)}" stroke="#2a6fb0" stroke-width="20"/>',
            _text(x(max(ratio, 1)) + 6, y + 22, f"{_number(ratio)}×", 'font-weight="bold"'),
        ]
    size = f'width="{left + span + 60}" height="{bottom + 28}"'
    style = 'font-family="sans-serif" font-size="13"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )


def _text(x: float, y: float, text: str, attributes: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(text)}</text>'
