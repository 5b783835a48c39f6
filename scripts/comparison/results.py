"""The samples of a comparison, and their file."""

import json
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    case: str
    size: int | None
    ranks: int
    unit: str


@dataclass
class Results:
    # The options that change what a row means. Results are comparable only where these agree.
    conditions: str
    samples: dict[Row, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, mpi: str, row: Row, value: float) -> None:
        self.samples.setdefault(row, {}).setdefault(mpi, []).append(value)

    def medians(self, row: Row) -> dict[str, float]:
        return {mpi: statistics.median(values) for mpi, values in self.samples[row].items()}

    def complete_from(self, saved: "Results", but: str) -> None:
        """Adds to each row the saved samples of the MPIs that it lacks, except for one."""
        for row, samples in self.samples.items():
            for mpi, values in saved.samples.get(row, {}).items():
                if mpi != but:
                    samples.setdefault(mpi, values)

    def save(self, path: Path) -> None:
        rows = [row._asdict() | {"samples": samples} for row, samples in self.samples.items()]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"conditions": self.conditions, "rows": rows}, indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        rows = {Row(*(row[name] for name in Row._fields)): row["samples"] for row in saved["rows"]}
        return Results(saved["conditions"], rows)
