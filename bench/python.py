"""Times MPI through mpi4py, checks the data, and prints CSV as skua-bench does.

mpirun -n 2 python3 bench/python.py [SIZE]...
"""

import statistics
import sys
import time
from array import array
from collections.abc import Callable

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK: int = WORLD.Get_rank()
RANKS: int = WORLD.Get_size()
PARTNER = RANK ^ 1 if RANK ^ 1 < RANKS else RANK
BATCHES = 5
BATCH_SECONDS = 0.002


def values_of(origin: int, count: int) -> "array[float]":
    return array("d", range(1 + origin * 10**9, 1 + origin * 10**9 + count))


def microseconds(iteration: Callable[[], object]) -> float:
    """The median over batches of the slowest rank's time."""
    samples: list[float] = []
    iterations = 1
    while len(samples) < BATCHES:
        WORLD.Barrier()
        start = time.perf_counter()
        for _ in range(iterations):
            iteration()
        seconds = WORLD.allreduce(time.perf_counter() - start, MPI.MAX)
        if seconds < BATCH_SECONDS:
            iterations *= 2
        else:
            samples.append(seconds / iterations)
    return statistics.median(samples) * 1e6


def check(found: "array[float]", expected: "array[float]") -> None:
    if found != expected:
        print(f"rank {RANK} has wrong data in {len(found)} doubles", file=sys.stderr, flush=True)
        WORLD.Abort(1)


def ping_pong(count: int) -> float:
    sent, received = values_of(RANK, count), values_of(-1, count)

    def iteration() -> None:
        if RANK < PARTNER:
            WORLD.Send(sent, PARTNER)
            WORLD.Recv(received, PARTNER)
        elif RANK > PARTNER:
            WORLD.Recv(received, PARTNER)
            WORLD.Send(sent, PARTNER)

    one_way = microseconds(iteration) / 2
    check(received, values_of(-1 if RANK == PARTNER else PARTNER, count))
    return one_way


def pickled_ping_pong(count: int) -> float:
    """The pair's first rank gets its own object back."""
    message = values_of(min(RANK, PARTNER), count)

    def iteration() -> None:
        nonlocal message
        if RANK < PARTNER:
            WORLD.send(message, PARTNER)
            message = WORLD.recv(source=PARTNER)
        elif RANK > PARTNER:
            message = WORLD.recv(source=PARTNER)
            WORLD.send(message, PARTNER)

    one_way = microseconds(iteration) / 2
    check(message, values_of(min(RANK, PARTNER), count))
    return one_way


def allreduce(count: int) -> float:
    sent, sums = values_of(RANK, count), values_of(-1, count)
    each = microseconds(lambda: WORLD.Allreduce(sent, sums))
    check(sums, array("d", map(sum, zip(*(values_of(rank, count) for rank in range(RANKS)), strict=True))))
    return each


def bcast(count: int) -> float:
    """The ranks take turns as the root."""
    buffers = [values_of(RANK, count) for _ in range(RANKS)]

    def iteration() -> None:
        for root, buffer in enumerate(buffers):
            WORLD.Bcast(buffer, root)

    each = microseconds(iteration) / RANKS
    for root, buffer in enumerate(buffers):
        check(buffer, values_of(root, count))
    return each


CASES = {"pingpong": ping_pong, "pickle": pickled_ping_pong, "allreduce": allreduce, "bcast": bcast}


def main() -> None:
    if not all(argument.isdecimal() for argument in sys.argv[1:]):
        sys.exit(f"sizes are whole numbers of bytes, not {' '.join(sys.argv[1:])}")
    counts = [-(-int(size) // 8) for size in sys.argv[1:] or (8, 1 << 10, 32 << 10, 1 << 20)]
    lines = [f"# library: {MPI.Get_library_version().splitlines()[0].rstrip(chr(0))}", f"# ranks: {RANKS}"]
    lines.append("family,case,size,value,unit,floor_before,floor_after")
    for name, case in CASES.items():
        lines += [f"mpi4py,mpi4py-{name},{8 * count},{case(count):.6g},us,," for count in counts]
    if RANK == 0:
        print("\n".join(lines))


if __name__ == "__main__":
    main()
