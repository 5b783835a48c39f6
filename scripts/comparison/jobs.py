"""Runs skua-bench under one MPI and reads what it measured."""

import csv
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from .contenders import SKUA, ComparisonError, Contender, cores
from .results import SCALING, Row, Sample

LIBRARY_PREFIX = "# library: "
WHOLE_JOBS_PER_ROUND = 3
CROWDED_RANKS_PER_CORE = 4

Samples = Iterator[tuple[Row, Sample]]


@dataclass
class Job:
    # Measures at least the given rows.
    run: Callable[[Contender, list[Row]], Samples]
    # An ordered set of the rows that it is known to give.
    rows: dict[Row, None] = field(default_factory=dict)


def whole(run: Callable[[Contender], Samples]) -> Job:
    """A job that cannot leave rows out."""
    return Job(lambda contender, _: run(contender))


class JobError(ComparisonError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def launch(contender: Contender, ranks: int, arguments: list[str]) -> str:
    command = contender.command(ranks, arguments)
    seconds = contender.longest_job_seconds
    with subprocess.Popen(
        command,
        env=os.environ | contender.common_environment | contender.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        try:
            output, errors = job.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            job.terminate()  # unlike a kill, this lets the launcher end its ranks
            raise ComparisonError(f"{shlex.join(command)} ran for over {seconds} s") from None
    if job.returncode != 0:
        raise JobError(f"{shlex.join(command)} gave status {job.returncode}:\n{errors or output}", output)
    return output


def read_samples(contender: Contender, ranks: int, output: str) -> Samples:
    lines = output.splitlines()
    version = next((line for line in lines if line.startswith(LIBRARY_PREFIX)), "")
    contender.check_library(version.removeprefix(LIBRARY_PREFIX))
    if f"# ranks: {ranks}" not in lines:
        raise ComparisonError(f"{contender.name} did not start one job of {ranks} ranks")
    for record in csv.DictReader(line for line in lines[lines.index(version) :] if not line.startswith("#")):
        if record["floor_after"] is None:
            continue  # a launcher's last words
        size = int(record["size"]) if record["size"] else None
        floors = (float(record[name]) if record[name] else None for name in ("floor_before", "floor_after"))
        row = Row(record["family"], record["case"], size, ranks, record["unit"])
        yield row, Sample(float(record["value"] or "nan"), *floors)


def run_cases(contender: Contender, ranks: int, arguments: list[str]) -> Samples:
    yield from read_samples(contender, ranks, launch(contender, ranks, arguments))


def run_rows(
    arguments: list[str], failed: set[tuple[str, Row]], contender: Contender, rows: list[Row]
) -> Samples:
    """A peer that fails a row goes on with the rest, and does not get that row again."""
    ranks = rows[0].ranks
    rows = [row for row in rows if (contender.name, row) not in failed]
    while rows:
        cases = ",".join(row.case if row.size is None else f"{row.case}:{row.size}" for row in rows)
        try:
            yield from run_cases(contender, ranks, [f"--cases={cases}", *arguments])
            return
        except JobError as error:
            if contender.name == SKUA or LIBRARY_PREFIX not in error.output:
                raise
            done = list(read_samples(contender, ranks, error.output))
            yield from done
            rows = rows[rows.index(done[-1][0]) + 1 :] if done else rows
            if rows:
                print(f"compare: {contender.name} failed {rows[0].label()}", file=sys.stderr)
                failed.add((contender.name, rows.pop(0)))


def family_jobs(planner: Contender, ranks: int, arguments: list[str]) -> list[Job]:
    """A job for each family that skua-bench's arguments choose from."""
    rest = [argument for argument in arguments if not argument.startswith("--cases=")]
    jobs: dict[str, Job] = {}
    for row, _ in run_cases(planner, ranks, [*arguments, "--plan"]):
        jobs.setdefault(row.family, Job(partial(run_rows, rest, set()))).rows[row] = None
    return list(jobs.values())


def whole_job_milliseconds(contender: Contender, ranks: int) -> float:
    start = time.perf_counter()
    launch(contender, ranks, ["--whole-job"])
    return (time.perf_counter() - start) * 1e3


def time_whole_job(ranks: int, contender: Contender) -> Samples:
    for _ in range(WHOLE_JOBS_PER_ROUND):
        yield Row("job", "whole-job", None, ranks, "ms"), Sample(whole_job_milliseconds(contender, ranks))


def time_crowded(contender: Contender, ranks_per_core: int = CROWDED_RANKS_PER_CORE) -> Samples:
    return run_cases(contender, ranks_per_core * cores(), ["--cases=1000-allreduces"])


def rank_scaling_jobs(ranks: int, factor: int) -> list[Job]:
    """The time for each rank of a whole job, and of allreduces that start from two ranks a core."""

    def start(contender: Contender) -> Samples:
        row = Row(SCALING, "whole-job-per-rank", factor, ranks * factor, "ms")
        yield row, Sample(whole_job_milliseconds(contender, row.ranks) / row.ranks)

    def crowd(contender: Contender) -> Samples:
        for row, sample in time_crowded(contender, 2 * factor):
            yield (
                Row(SCALING, f"{row.case}-per-rank", factor, row.ranks, row.unit),
                Sample(sample.value / row.ranks),
            )

    return [whole(start), whole(crowd)]
