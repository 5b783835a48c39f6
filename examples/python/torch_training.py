"""Data-parallel training in PyTorch, checked against one rank's. It has not been run on a GPU yet.

mpirun --gpu-bind -n 2 python3 torch_training.py
"""

import sys

import torch
from mpi4py import MPI

FEATURES = 64
SAMPLES_PER_RANK = 256
STEPS = 50
LEARNING_RATE = 0.1


def train(world: MPI.Intracomm, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Fits a linear model. Each rank takes a share of the samples, and the gradients are averaged."""
    share = slice(world.rank, None, world.size)
    weights = torch.zeros_like(inputs[0], requires_grad=True)
    for _ in range(STEPS):
        loss = torch.nn.functional.mse_loss(inputs[share] @ weights, targets[share])
        gradient = torch.autograd.grad(loss, weights)[0].contiguous()
        # MPI does not wait for kernels, so the gradient must be ready before it is called.
        torch.cuda.current_stream().synchronize()
        world.Allreduce(MPI.IN_PLACE, gradient, op=MPI.SUM)
        with torch.no_grad():
            weights -= LEARNING_RATE * gradient / world.size
    return weights.detach()


def main() -> int:
    world = MPI.COMM_WORLD
    torch.manual_seed(0)
    inputs = torch.randn(world.size * SAMPLES_PER_RANK, FEATURES, dtype=torch.float64).cuda()
    targets = inputs.sum(dim=1)

    is_right = torch.allclose(train(world, inputs, targets), train(MPI.COMM_SELF, inputs, targets))
    all_right = world.allreduce(is_right, op=MPI.LAND)
    if world.rank == 0:
        print(f"{STEPS} steps of training on {world.size} ranks: {'correct' if all_right else 'WRONG'}")
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
