"""Passes CuPy arrays to MPI as they are, and checks the answers. It has not been run on a GPU yet.

mpirun --gpu-bind -n 2 python3 cupy_ring.py
"""

import sys

import cupy
from mpi4py import MPI

LENGTH = 1 << 20


def main() -> int:
    world = MPI.COMM_WORLD
    left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    ramp = cupy.arange(LENGTH, dtype=cupy.float64)
    mine = ramp + world.rank
    from_left, total = cupy.empty_like(mine), cupy.empty_like(mine)
    # MPI does not wait for kernels, so the buffers must be ready before it is called.
    cupy.cuda.get_current_stream().synchronize()

    world.Sendrecv(mine, dest=right, recvbuf=from_left, source=left)
    world.Allreduce(mine, total, op=MPI.SUM)

    expected_total = world.size * ramp + sum(range(world.size))
    is_right = bool((from_left == ramp + left).all() and (total == expected_total).all())
    all_right = world.allreduce(is_right, op=MPI.LAND)
    if world.rank == 0:
        print(f"A ring and a sum of CuPy arrays on {world.size} ranks: {'correct' if all_right else 'WRONG'}")
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
