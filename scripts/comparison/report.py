"""Results as Markdown. A ratio is the best peer's median over Skua's, so above 1 Skua is ahead."""

import math
import statistics

from .contenders import SKUA
from .results import Results, Row

HEADLINE = ("pingpong", "stream", "barrier", "bcast", "allreduce")
# It measures the machine while each MPI has its turn, so there is nothing to win.
FLOOR = "floor"


def format_size(size: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size >= unit and size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


def format_value(value: float) -> str:
    """Three significant digits, or more for a large number."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{decimals}f}"


def label(row: Row) -> str:
    return row.case if row.size is None else f"{row.case} {format_size(row.size)}"


def best_peer(medians: dict[str, float]) -> str | None:
    return min((mpi for mpi in medians if mpi != SKUA), key=medians.__getitem__, default=None)


def ratio(medians: dict[str, float]) -> float | None:
    best = best_peer(medians)
    return medians[best] / medians[SKUA] if best and SKUA in medians else None


def table(results: Results) -> list[str]:
    names = list(dict.fromkeys(mpi for samples in results.samples.values() for mpi in samples))
    lines = [
        ["Case", "Ranks", "Unit", *names, "Best peer", "Ratio"],
        ["---", "--:", "---", *["--:"] * len(names), "---", "--:"],
    ]
    for row in results.samples:
        medians = results.medians(row)
        values = [format_value(medians[name]) if name in medians else "" for name in names]
        rivals = {} if row.case == FLOOR else medians
        lead = ratio(rivals)
        verdict = [best_peer(rivals) or "", f"{lead:.2f}" if lead else ""]
        lines.append([label(row), str(row.ranks), row.unit, *values, *verdict])
    return [f"| {' | '.join(cells)} |" for cells in lines]


def summary(results: Results, title: str, rows: list[Row]) -> list[str]:
    ratios = {row: lead for row in rows if (lead := ratio(results.medians(row)))}
    if not ratios:
        return []
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    figures = f"geometric mean {mean:.2f}x, minimum {ratios[worst]:.2f}x ({label(worst)})"
    return ["", f"{title}, {len(ratios)} of {len(rows)} rows compared: {figures}."]


def markdown(results: Results, headline_cases: tuple[str, ...] = HEADLINE) -> str:
    operations = [row for row in results.samples if row.unit == "us" and row.case != FLOOR]
    headline = [row for row in operations if row.case in headline_cases]
    lines = [f"Medians, with {results.conditions}. A ratio is the best peer over Skua.", "", *table(results)]
    lines += summary(results, "Headline cases", headline)
    lines += summary(results, "Strided cases", [row for row in operations if row.case == "strided"])
    if operations != headline:
        lines += summary(results, "All operations", operations)
    return "\n".join(lines)
