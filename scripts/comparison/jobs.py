"""Runs skua-bench under one MPI and reads what it measured."""

import csv
import os
import shlex
import subprocess
import time
from collections.abc import Iterator

from .contenders import ComparisonError, Contender
from .results import Row

LIBRARY_PREFIX = "# library: "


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
        raise ComparisonError(f"{shlex.join(command)} gave status {job.returncode}:\n{errors or output}")
    return output


def run_cases(contender: Contender, ranks: int, arguments: list[str]) -> Iterator[tuple[Row, float]]:
    lines = launch(contender, ranks, arguments).splitlines()
    version = next((line for line in lines if line.startswith(LIBRARY_PREFIX)), "")
    contender.check_library(version.removeprefix(LIBRARY_PREFIX))
    if f"# ranks: {ranks}" not in lines:
        raise ComparisonError(f"{contender.name} did not start one job of {ranks} ranks")
    table = (line for line in lines[lines.index(version) :] if not line.startswith("#"))
    for record in csv.DictReader(table):
        size = int(record["bytes"]) if record["bytes"] else None
        yield Row(record["case"], size, ranks, record["unit"]), float(record["value"])


def time_whole_job(contender: Contender, ranks: int) -> tuple[Row, float]:
    start = time.perf_counter()
    launch(contender, ranks, ["--whole-job"])
    return Row("whole-job", None, ranks, "ms"), (time.perf_counter() - start) * 1e3
