"""The samples of a comparison, and their file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .contenders import ComparisonError

# The family whose sizes are multiples of the usual work, and whose times are for each unit of it.
SCALING = "scaling"
# It measures the machine while each MPI has its turn, so there is nothing to win.
FLOOR = "floor"


class Row(NamedTuple):
    family: str
    case: str
    size: int | None
    ranks: int
    unit: str

    def label(self) -> str:
        return self.case if self.size is None else f"{self.case} {self.size_label()}"

    def size_label(self) -> str:
        if self.size is None:
            return ""
        return f"×{self.size}" if self.family == SCALING else format_size(self.size)


class Sample(NamedTuple):
    value: float
    # The floor just before and just after, where the job could measure it.
    before: float | None = None
    after: float | None = None


def format_size(size: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size >= unit and size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


@dataclass
class Results:
    # The options that change what a row means. Results are comparable only where these agree.
    conditions: str
    samples: dict[Row, dict[str, list[Sample]]] = field(default_factory=dict)

    def add(self, mpi: str, row: Row, *samples: Sample) -> None:
        self.samples.setdefault(row, {}).setdefault(mpi, []).extend(samples)

    def complete_from(self, saved: "Results", but: str) -> None:
        """Adds to each row the saved samples of the MPIs that it lacks, except for one."""
        for row, samples in self.samples.items():
            for mpi, values in saved.samples.get(row, {}).items():
                if mpi != but:
                    samples.setdefault(mpi, values)

    def save(self, path: Path) -> None:
        rows = [row._asdict() | {"samples": samples} for row, samples in self.samples.items()]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"conditions": self.conditions, "rows": rows}) + "\n")

    @staticmethod
    def load(paths: list[Path], conditions: str | None = None) -> "Results":
        """Pools the files' samples, which must all have these conditions, or else those of the first."""
        results = Results(conditions or "")
        for path in paths:
            try:
                saved = json.loads(path.read_text())
                results.conditions = results.conditions or saved["conditions"]
                if saved["conditions"] != results.conditions:
                    raise ComparisonError(
                        f"{path} was measured with {saved['conditions']}, not {results.conditions}"
                    )
                for record in saved["rows"]:
                    row = Row(*(record[name] for name in Row._fields))
                    for mpi, samples in record["samples"].items():
                        results.add(mpi, row, *(Sample(*sample) for sample in samples))
            except (ValueError, KeyError, TypeError) as error:
                raise ComparisonError(f"{path} was not written by --save: {error!r}") from None
        return results
