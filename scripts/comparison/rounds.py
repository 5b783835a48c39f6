"""Gives the MPIs their turns at each job."""

import sys
from collections.abc import Callable, Iterator

from .contenders import Contender
from .jobs import Job
from .placement import Placements
from .results import Results, Row


def run_round(
    jobs: list[Job], contenders: list[Contender], results: Results, wanted: Callable[[Row], bool]
) -> None:
    placements = Placements(results)

    def is_due(mpi: str, row: Row) -> bool:
        return wanted(row) and not (row in results.samples and placements.is_outclassed(mpi, row))

    for job in jobs:
        # All turns are settled first, so that those at one job follow each other closely.
        turns = [(each, [row for row in job.rows if is_due(each.name, row)]) for each in contenders]
        is_new = not job.rows
        for contender, rows in turns:
            if rows or is_new:
                for row, sample in job.run(contender, rows):
                    results.add(contender.name, row, sample)
                    job.rows[row] = None


def run_rounds(
    jobs: list[Job], contenders: list[Contender], results: Results, rounds: int, retries: int
) -> Iterator[None]:
    """Yields after each round. The retries take only the rows that no placement has all MPIs for."""
    for number in range(rounds):
        print(f"Round {number + 1} of {rounds}", file=sys.stderr)
        run_round(jobs, contenders, results, lambda _: True)
        yield
    for _ in range(retries):
        placements = Placements(results)
        lacking = {
            row for job in jobs for row in job.rows if row in results.samples and not placements.matches(row)
        }
        if not lacking:
            return
        print(f"Another round for {len(lacking)} rows with no common placement", file=sys.stderr)
        run_round([job for job in jobs if job.rows], contenders, results, lacking.__contains__)
        yield
