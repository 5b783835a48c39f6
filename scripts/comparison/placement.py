"""Compares like with like on a machine whose cores are sometimes close together and sometimes far apart.

The floors that the samples carry tell the two placements apart. A steady machine has one, with no name.
"""

import math
import statistics
from typing import NamedTuple

from .contenders import SKUA
from .results import FLOOR, Results, Row, Sample

STEADY, CLOSE, FAR = "", "close", "far"
# There are two placements if the floors form two groups that differ this much, each with this share of them.
LEAST_CONTRAST = 2
LEAST_SHARE = 0.01
# A peer that is this much slower than another in one placement will not be the best in the other.
OUTCLASSED = 4


class Match(NamedTuple):
    """The medians of one row in one placement."""

    row: Row
    placement: str
    medians: dict[str, float]

    @property
    def best_peer(self) -> str | None:
        peers = [mpi for mpi in self.medians if mpi != SKUA and self.row.case != FLOOR]
        return min(peers, key=self.medians.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        """The best peer over Skua, so above 1 Skua is ahead."""
        best = self.best_peer
        return self.medians[best] / self.medians[SKUA] if best and SKUA in self.medians else None


def typical_floors(floors: list[float]) -> dict[str, float]:
    floors = sorted(floors)
    if not floors:
        return {}
    fewest = int(LEAST_SHARE * len(floors))
    close, far = floors[fewest], floors[-1 - fewest]
    if far >= LEAST_CONTRAST * close:
        boundary = math.sqrt(close * far)
        close = statistics.median(floor for floor in floors if floor < boundary)
        far = statistics.median(floor for floor in floors if floor >= boundary)
    return {CLOSE: close, FAR: far} if far >= LEAST_CONTRAST * close else {STEADY: statistics.median(floors)}


class Placements:
    def __init__(self, results: Results) -> None:
        self.results = results
        samples = (sample for row in results.samples.values() for each in row.values() for sample in each)
        self.floors = typical_floors([floor for _, *floors in samples for floor in floors if floor])

    def place(self, sample: Sample) -> str | None:
        """None if the cores moved while it was taken."""
        if FAR not in self.floors or not (sample.before and sample.after):
            return STEADY
        boundary = math.sqrt(self.floors[CLOSE] * self.floors[FAR])
        if (sample.before < boundary) != (sample.after < boundary):
            return None
        return CLOSE if sample.before < boundary else FAR

    def groups(self, row: Row) -> list[Match]:
        """One for each placement that has samples, even if MPIs are missing from it."""
        values: dict[str, dict[str, list[float]]] = {}
        for mpi, samples in self.results.samples.get(row, {}).items():
            for sample in samples:
                if (placement := self.place(sample)) is not None:
                    values.setdefault(placement, {}).setdefault(mpi, []).append(sample.value)
        return [
            Match(row, placement, {mpi: statistics.median(each) for mpi, each in values[placement].items()})
            for placement in sorted(values)
        ]

    def is_outclassed(self, mpi: str, row: Row) -> bool:
        return mpi != SKUA and any(
            group.best_peer and group.medians.get(mpi, 0) > OUTCLASSED * group.medians[group.best_peer]
            for group in self.groups(row)
        )

    def could_be_best(self, peer: str, group: Match) -> bool:
        """For a peer that the group lacks. Distance speeds nothing up, and slows the floor the most."""
        other = next((each for each in self.groups(group.row) if peer in each.medians), None)
        if other is None or group.best_peer is None:
            return True
        gain = self.floors[FAR] / self.floors[CLOSE] if other.placement == FAR else 1
        least = other.medians[peer] / gain
        return least < group.medians[group.best_peer] and not self.is_outclassed(peer, group.row)

    def matches(self, row: Row) -> list[Match]:
        """The groups that lack neither Skua nor a peer that matters."""
        return [
            group
            for group in self.groups(row)
            if row.case == FLOOR
            or not any(
                mpi == SKUA or self.could_be_best(mpi, group)
                for mpi in self.results.samples[row].keys() - group.medians.keys()
            )
        ]
