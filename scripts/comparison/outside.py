"""Programs that are not built here: OSU's and Intel's prebuilt benchmarks, and mpi4py.

They cannot measure the floor, so a short job of skua-bench does that before and after each.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from .contenders import ROOT, Contender, create_environment, install, release_of
from .jobs import Job, Samples, launch, run_cases, whole
from .results import Row, Sample

SIZES = (8, 1 << 10, 32 << 10, 1 << 20)
OSU_FOLDER = "libexec/osu-micro-benchmarks/mpi"
OSU_PROGRAMS = "latency bw bibw barrier bcast allreduce allgather alltoall put_latency get_latency"
IMB_PROGRAMS = {
    "IMB-MPI1": "PingPong PingPing Exchange Barrier Bcast Reduce Allreduce Reduce_scatter Gather Scatter"
    " Allgather Alltoall",
    "IMB-NBC": "Ibcast_pure Iallreduce_pure Ialltoall_pure",
    "IMB-RMA": "Unidir_put Unidir_get Accumulate Fetch_and_op",
}
PYTHON, MPI4PY = "3.12", "mpi4py=4.1.2"

# A case, a size and microseconds.
Figures = Iterator[tuple[str, int | None, float]]


def read_osu(name: str, output: str) -> Figures:
    for line in output.splitlines():
        if not (figures := re.fullmatch(r"(?:(\d+)\s)?\s*(\d+\.\d+)\s*", line)):
            continue
        size = int(figures[1]) if figures[1] else None
        if size is None or size in SIZES:
            value = float(figures[2])
            yield name, size, size / value if size and "MB/s" in output else value


def read_imb(output: str) -> Figures:
    name = mode = ""
    columns: list[str] = []
    for words in map(str.split, output.splitlines()):
        if words[:2] == ["#", "Benchmarking"]:
            name, mode = words[2], ""
        elif words[:2] == ["#", "MODE:"]:
            mode = f"-{words[2].lower()}"
        elif "#repetitions" in words:
            columns = words
        elif words and words[0].isdecimal() and len(words) == len(columns):
            record = dict(zip(columns, words, strict=True))
            time = next(record[each] for each in ("t_max[usec]", "t_pure[usec]", "t[usec]") if each in record)
            yield name + mode, int(record["#bytes"]) if "#bytes" in record else None, float(time)


def with_libraries(contender: Contender, folder: Path) -> Contender:
    """Lets a program that names no folder find this MPI. Skua's mpirun sees to that by itself."""
    if contender.libraries is None:
        return contender
    for soname in ("libmpi.so.12", "libmpi.so.0"):
        (folder / soname).symlink_to(contender.libraries / "libmpi.so")
    path = {"LD_LIBRARY_PATH": f"{folder}:{contender.libraries}"}
    return replace(contender, environment=contender.environment | path)


def run_prebuilt(
    family: str,
    program: Path,
    arguments: str,
    read: Callable[[str], Figures],
    ranks: int,
    contender: Contender,
) -> Samples:
    if contender.has_open_mpi_abi:
        return
    with tempfile.TemporaryDirectory() as name:
        # From this deep, a copy's relative RPATH leads nowhere, so it gets the intended library or none.
        folder = Path(name, "a/b/c/d")
        folder.mkdir(parents=True)
        lengths = folder / "lengths"
        lengths.write_text("".join(f"{size}\n" for size in SIZES))
        copy = replace(with_libraries(contender, folder), program=Path(shutil.copy(program, folder)))
        output = launch(copy, ranks, [word.format(lengths=lengths) for word in arguments.split()])
    for case, size, value in read(output):
        # They print two decimals.
        yield Row(family, case, size, ranks, "us"), Sample(value or 0.005)


def run_python(prefixes: dict[str, Path], ranks: int, contender: Contender) -> Samples:
    prefix = prefixes["openmpi" if contender.has_open_mpi_abi else "mpich"]
    preload = [f"LD_PRELOAD={contender.libraries / 'libmpi.so'}"] if contender.libraries else []
    command = [*preload, str(prefix / "bin/python"), str(ROOT / "bench/python.py"), *map(str, SIZES)]
    return run_cases(replace(contender, program=Path("/usr/bin/env")), ranks, command)


def between_floors(gauge: Contender, ranks: int, run: Callable[[Contender], Samples]) -> Job:
    def floor() -> float | None:
        return next((sample.value for _, sample in run_cases(gauge, ranks, ["--cases=floor"])), None)

    def run_between(contender: Contender) -> Samples:
        before, samples, after = floor(), list(run(contender)), floor()
        return ((row, Sample(sample.value, before, after)) for row, sample in samples)

    return whole(run_between)


def outside_jobs(chosen: list[str], gauge: Contender, ranks: int, peers_folder: Path) -> list[Job]:
    runs: list[Callable[[Contender], Samples]] = []
    if "osu" in chosen:
        folder = install("mvapich", peers_folder) / OSU_FOLDER
        for name in (f"osu_{name}" for name in OSU_PROGRAMS.split()):
            sizes = "" if name == "osu_barrier" else f"-m {SIZES[0]}:{SIZES[-1]}"
            runs.append(
                partial(run_prebuilt, "OSU", next(folder.rglob(name)), sizes, partial(read_osu, name), ranks)
            )
    if "imb" in chosen:
        for name, cases in IMB_PROGRAMS.items():
            program = install("impi_rt", peers_folder) / "bin" / name
            arguments = f"-npmin {ranks} -msglen {{lengths}} {cases}"
            runs.append(partial(run_prebuilt, "IMB", program, arguments, read_imb, ranks))
    if "mpi4py" in chosen:
        prefixes = {
            mpi: create_environment(
                peers_folder / f"mpi4py-{mpi}", [f"python={PYTHON}", MPI4PY, release_of(mpi)]
            )
            for mpi in ("mpich", "openmpi")
        }
        runs.append(partial(run_python, prefixes, ranks))
    return [between_floors(gauge, ranks, run) for run in runs]
