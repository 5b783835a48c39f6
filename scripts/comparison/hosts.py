"""Runs the MPIs across hosts, all on one network library. UCX_* and FI_* variables reach every rank."""

import os
from dataclasses import replace

from .contenders import SKUA, Contender

HOST_MPIS = ["skua", "openmpi", "mpich"]
TRANSPORTS = ["ucx", "ofi"]

# By default Open MPI leaves TCP to neither library.
OPEN_MPI_FLAGS = {
    "ucx": "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any",
    "ofi": "--mca pml cm --mca mtl ofi --mca opal_common_ofi_provider_exclude shm",
}


def across_hosts(contender: Contender, hosts: list[str], ranks: int, transport: str) -> Contender:
    """Ranks are not bound, since hosts for testing may share their processors."""
    slots = ",".join(f"{host}:{ranks // len(hosts)}" for host in hosts)
    environment = {"HWLOC_COMPONENTS": "-gl"}
    if contender.name == SKUA:
        flags = ["--host", slots, "--bind-to", "none", "--mca", "transport", transport]
    elif contender.name == "MPICH":
        flags = ["-hosts", slots]
        environment["MPIR_CVAR_CH4_NETMOD"] = transport
    else:
        flags = [
            "--allow-run-as-root",
            "--host",
            slots,
            "--bind-to",
            "none",
            *OPEN_MPI_FLAGS[transport].split(),
        ]
        for name in [*environment, *(name for name in os.environ if name.startswith(("UCX_", "FI_")))]:
            flags += ["-x", name]
    launcher = [contender.launcher[0], *flags]
    return replace(
        contender, launcher=launcher, roomy_flags=[], crowded_flags=[], common_environment=environment
    )
