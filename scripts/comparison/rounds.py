"""Gives the MPIs their turns at each job."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from .contenders import Contender
from .jobs import Job
from .placement import Placements
from .results import Results, Row, Sample


class Rounds:
    def __init__(self, jobs: list[Job], contenders: list[Contender], results: Results) -> None:
        self.jobs = jobs
        self.contenders = contenders
        self.results = results
        # It shows where the cores are now.
        self.latest = Sample(0)

    def run(self, rounds: int, retries: int) -> Iterator[None]:
        """Yields after each round. The retries take only the rows that no placement has all MPIs for."""
        for number in range(rounds):
            print(f"Round {number + 1} of {rounds}", file=sys.stderr)
            self.run_round(self.jobs, lambda *_: True)
            yield
        for _ in range(retries):
            placements = Placements(self.results)
            rows = (row for job in self.jobs for row in job.rows if row in self.results.samples)
            if not (unmatched := {row for row in rows if not placements.matches(row)}):
                return
            print(f"Another round for {len(unmatched)} rows with no common placement", file=sys.stderr)
            self.run_round([job for job in self.jobs if job.rows], partial(self.fills_gap, unmatched))
            yield

    def fills_gap(self, unmatched: set[Row], placements: Placements, mpi: str, row: Row) -> bool:
        if row not in unmatched or placements.matches(row):
            return False
        groups = placements.groups(row)
        present = next(
            (each.medians for each in groups if each.placement == placements.place(self.latest)), {}
        )
        return mpi not in present

    def run_round(self, jobs: list[Job], is_wanted: Callable[[Placements, str, Row], bool]) -> None:
        for job in jobs:
            is_new = not job.rows
            for contender in self.contenders:
                placements = Placements(self.results)
                rows = [
                    row
                    for row in job.rows
                    if is_wanted(placements, contender.name, row)
                    and not placements.is_outclassed(contender.name, row)
                ]
                if rows or is_new:
                    self.take_turn(job, contender, rows)

    def take_turn(self, job: Job, contender: Contender, rows: list[Row]) -> None:
        for row, sample in job.run(contender, rows):
            self.results.add(contender.name, row, sample)
            job.rows[row] = None
            if sample.after:
                self.latest = sample
