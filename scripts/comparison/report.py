"""Results as Markdown."""

import itertools
import math
import statistics
from collections.abc import Iterable

from .contenders import SKUA
from .placement import FAR, Match, Placements
from .results import FLOOR, SCALING, Results, Row

HEADLINE = ("pingpong", "stream", "barrier", "bcast", "allreduce")
LOSSES_SHOWN = 60


def format_value(value: float) -> str:
    """Three significant digits, or more for a large number."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{decimals}f}"


def format_ratio(ratio: float | None) -> str:
    return f"{ratio:.2f}" if ratio else ""


def label(match: Match) -> str:
    return f"{match.row.label()}, {match.placement}" if match.placement else match.row.label()


def table(headings: list[str], rows: Iterable[list[str]]) -> list[str]:
    """A heading that starts with > is aligned to the right. Without rows there is no table."""
    rule = ["--:" if heading.startswith(">") else "---" for heading in headings]
    lines = [[heading.removeprefix(">") for heading in headings], rule, *rows]
    return ["", *(f"| {' | '.join(cells)} |" for cells in lines)] if len(lines) > 2 else []


def mean_ratio(matches: Iterable[Match]) -> float | None:
    """Each row counts once, however many placements it has."""
    rows: dict[Row, list[float]] = {}
    for match in matches:
        if match.ratio:
            rows.setdefault(match.row, []).append(match.ratio)
    return statistics.geometric_mean(map(statistics.geometric_mean, rows.values())) if rows else None


def worst_first(matches: Iterable[Match]) -> list[Match]:
    return sorted((match for match in matches if match.ratio), key=lambda match: match.ratio or 0)


class Report:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.placements = Placements(results)
        self.matches = {row: self.placements.matches(row) for row in results.samples}
        self.mpis = list(dict.fromkeys(mpi for samples in results.samples.values() for mpi in samples))
        self.operations = [row for row in results.samples if row.unit == "us" and row.case != FLOOR]

    def of(self, rows: Iterable[Row]) -> list[Match]:
        return [match for row in rows for match in self.matches[row]]

    def introduction(self) -> list[str]:
        lines = [f"Medians, with {self.results.conditions}. A ratio is the best peer over Skua."]
        floors = [f"{floor:.3f} us {name}".strip() for name, floor in self.placements.floors.items()]
        if floors:
            lines.append(f"A cache line took {' and '.join(floors)} from core to core.")
        if lacking := sum(not matches for matches in self.matches.values()):
            lines.append(f"{lacking} rows are left out, since no placement has all of their MPIs.")
        return lines

    def times(self) -> list[str]:
        def cells(match: Match) -> list[str]:
            values = [format_value(match.medians[mpi]) if mpi in match.medians else "" for mpi in self.mpis]
            verdict = [match.best_peer or "", format_ratio(match.ratio)]
            return [label(match), str(match.row.ranks), match.row.unit, *values, *verdict]

        headings = ["Case", ">Ranks", "Unit", *(f">{mpi}" for mpi in self.mpis), "Best peer", ">Ratio"]
        return table(headings, map(cells, self.of(self.matches)))

    def ratios(self) -> list[str]:
        """A line for each case, and a column for each of its sizes."""
        cases: dict[str, list[Row]] = {}
        for row in self.matches:
            if row.case != FLOOR:
                cases.setdefault(row.case, []).append(row)

        def cell(row: Row) -> str:
            ratios = {match.placement: format_ratio(match.ratio) for match in self.matches[row]}
            return ratios.get("") or " / ".join(ratios.get(name, "-") for name in self.placements.floors)

        longest = max(cases.values(), key=len, default=[])
        lines = [[case, *map(cell, rows), *[""] * (len(longest) - len(rows))] for case, rows in cases.items()]
        corner = "Case, close / far" if FAR in self.placements.floors else "Case"
        return table([corner, *(f">{row.size_label()}" for row in longest)], lines)

    def families(self) -> list[str]:
        placements = [name for name in self.placements.floors if name]

        def cells(family: str, rows: list[Row]) -> list[str]:
            matches = worst_first(self.of(rows))
            means = [mean_ratio(each for each in matches if each.placement == name) for name in placements]
            count = str(len({match.row for match in matches}))
            worst = f"{matches[0].ratio:.2f} ({label(matches[0])})"
            return [family, count, *map(format_ratio, [mean_ratio(matches), *means]), worst]

        families: dict[str, list[Row]] = {}
        for row in self.operations:
            if mean_ratio(self.matches[row]):
                families.setdefault(row.family, []).append(row)
        if len(families) > 1:
            families["all"] = self.operations
        headings = [
            "Family",
            ">Rows",
            ">Geometric mean",
            *(f">{name.title()}" for name in placements),
            "Minimum",
        ]
        return table(headings, itertools.starmap(cells, families.items()))

    def losses(self) -> list[str]:
        losses = [match for match in worst_first(self.of(self.matches)) if round(match.ratio or 1, 2) < 1]
        shown = "; ".join(f"{label(match)} {match.ratio:.2f}" for match in losses[:LOSSES_SHOWN])
        return ["", f"{len(losses)} losses, worst first: {shown}."] if losses else []

    def summary(self, title: str, rows: list[Row]) -> list[str]:
        if not (matches := worst_first(self.of(rows))):
            return []
        worst = matches[0]
        figures = f"geometric mean {mean_ratio(matches):.2f}x, minimum {worst.ratio:.2f}x ({label(worst)})"
        return [
            "",
            f"{title}, {len({match.row for match in matches})} of {len(rows)} rows compared: {figures}.",
        ]

    def rises(self, mpi: str, case: str) -> list[tuple[float, Row, Match]]:
        """For neighbouring sizes in a placement: the second's time over the first's, and the two."""
        rows = sorted(
            (row for row in self.matches if row.case == case and row.size), key=lambda row: row.size or 0
        )
        return [
            (larger.medians[mpi] / smaller.medians[mpi], first, larger)
            for first, second in itertools.pairwise(rows)
            for smaller, larger in itertools.product(*map(self.placements.groups, (first, second)))
            if smaller.placement == larger.placement and mpi in smaller.medians and mpi in larger.medians
        ]

    def growth(self) -> list[str]:
        def cell(mpi: str, case: str) -> str:
            rises = [rise for rise, *_ in self.rises(mpi, case)]
            return format_ratio(statistics.geometric_mean(rises)) if rises else ""

        cases = dict.fromkeys(row.case for row in self.matches if row.family == SCALING)
        headings = [
            "Time for each unit of work, over that at the factor before",
            *(f">{mpi}" for mpi in self.mpis),
        ]
        return table(headings, ([case, *(cell(mpi, case) for mpi in self.mpis)] for case in cases))

    def steps(self) -> list[str]:
        def cell(mpi: str, case: str) -> str:
            steps = [
                (
                    rise * (first.size or 0) / (second.row.size or 1),
                    first.size_label(),
                    second.row.size_label(),
                )
                + (second.placement,)
                for rise, first, second in self.rises(mpi, case)
            ]
            if not steps:
                return ""
            step, smaller, larger, placement = max(steps)
            where = f" ({smaller} to {larger}{placement and ', '}{placement})"
            return format_ratio(step) + (where if mpi == SKUA else "")

        cases = dict.fromkeys(row.case for row in self.operations if row.size and row.family != SCALING)
        headings = [
            "Worst rise in time per byte from one size to the next",
            *(f">{mpi}" for mpi in self.mpis),
        ]
        return table(headings, ([case, *(cell(mpi, case) for mpi in self.mpis)] for case in cases))


def markdown(results: Results, view: str = "times", headline_cases: tuple[str, ...] = HEADLINE) -> str:
    report = Report(results)
    first = {"times": report.times, "ratios": report.ratios, "steps": report.steps}[view]
    lines = [*report.introduction(), *first(), *report.growth(), *report.families(), *report.losses()]
    lines += report.summary(
        "Headline cases", [row for row in report.operations if row.case in headline_cases]
    )
    lines += report.summary("Strided cases", [row for row in report.operations if row.case == "strided"])
    return "\n".join(lines)
