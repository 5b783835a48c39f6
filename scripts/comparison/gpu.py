"""The comparison on device buffers: its peers, its cases, and the halo example."""

import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from .contenders import PEERS, ROOT, SKUA, ComparisonError, Contender, run_step
from .jobs import Samples, launch, run_cases
from .results import Row, Sample

UCX = replace(
    PEERS[0],
    name="Open MPI+UCX",
    variant="-ucx",
    launcher="mpirun --allow-run-as-root --mca opal_cuda_support 1 --mca pml ucx"
    " --mca pml_ucx_tls any --mca pml_ucx_devices any",
    environment={"UCX_TLS": "sm,self,cuda_copy,cuda_ipc", "UCX_MEM_EVENTS": "yes"},
)
UCC = replace(
    UCX,
    name="Open MPI+UCX+UCC",
    variant="-ucc",
    launcher=UCX.launcher + " --mca coll_ucc_enable 1 --mca coll_ucc_priority 100",
    # UCC's kernels need CUDA 12's runtime: conda-forge's cuda-cudart, in a folder beside the peers.
    environment=UCX.environment | {"LD_LIBRARY_PATH": "{prefix}/../cudart12/lib"},
)
GPU_PEERS = (UCX, UCC)
GPU_HEADLINE = ("pingpong", "stream", "bcast", "allreduce", "alltoall")

SIZES = "8,4K,400K,1M,48M,256M"
# Ranks, cases and sizes. A peer takes 0.2 s for a strided 200K, and a window or an alltoall has many buffers.
JOBS = (
    (2, "pingpong,bcast,allreduce", SIZES),
    (2, "stream,alltoall", "8,4K,100K,1M"),
    (2, "strided", "4K,32K"),
    (4, "bcast,allreduce", SIZES),
    (4, "alltoall", "8,4K,100K,1M"),
)
HALO_RANKS = 4
HALO_STEPS = 500
LONGEST_JOB_SECONDS = 60


def build_halo(contender: Contender, on_gpu: bool) -> Path:
    name = "halo_cuda" if on_gpu else "halo"
    prefix = Path(contender.launcher[0]).parents[1]
    if contender.name == SKUA:
        return prefix / "examples" / name
    program = contender.program.with_name(name)
    source = ROOT / "examples/halo/halo.cpp"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        compiler = ["nvcc", "-x", "cu"] if on_gpu else ["g++"]
        library = [f"-L{prefix}/lib", "-Xlinker", f"-rpath={prefix}/lib", "-lmpi"]
        command = [*compiler, "-O2", f"-I{prefix}/include", str(source), *library, "-o", str(program)]
        run_step(f"Compiling {name} against {prefix}", [*command])
    return program


def time_halo(contender: Contender, on_gpu: bool) -> Samples:
    output = launch(replace(contender, program=build_halo(contender, on_gpu)), HALO_RANKS, [str(HALO_STEPS)])
    timing = re.search(r"after (\d+) steps and ([\d.]+) s", output)
    if timing is None or on_gpu != ("memory of the GPU" in output):
        raise ComparisonError(f"the halo example did not run as it was meant to:\n{output}")
    yield (
        Row("examples", "halo-step", None, HALO_RANKS, "us"),
        Sample(1e6 * float(timing[2]) / int(timing[1])),
    )


def time_host_latency(contender: Contender, on_gpu: bool, timing: list[str]) -> Samples:
    for name, options in (("host-pingpong", []), ("host-pingpong-with-cuda", ["--with-cuda"] * on_gpu)):
        for row, sample in run_cases(contender, 2, ["--cases=pingpong", "--sizes=8", *timing, *options]):
            yield row._replace(case=name), sample


def run_gpu_cases(contender: Contender, memory: str, sizes: str | None, seconds: str | None) -> Samples:
    """With host memory this tries the same jobs out. A job that a peer fails leaves a gap in the table."""
    contender = replace(contender, longest_job_seconds=LONGEST_JOB_SECONDS)
    timing = [f"--time={seconds or 0.04}"]
    common = [*timing, f"--memory={memory}"]
    jobs = [
        partial(run_cases, contender, ranks, [f"--cases={cases}", f"--sizes={sizes or usual}", *common])
        for ranks, cases, usual in JOBS
    ]
    on_gpu = memory == "cuda"
    jobs += [partial(time_halo, contender, on_gpu), partial(time_host_latency, contender, on_gpu, timing)]
    for job in jobs:
        try:
            yield from job()
        except ComparisonError as error:
            if contender.name == SKUA:
                raise
            print(f"compare: {contender.name} is left out of a job: {error}", file=sys.stderr)
