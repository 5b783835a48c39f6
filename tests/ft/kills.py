#!/usr/bin/env python3
"""Runs survivor.cpp once for each seed, and checks that every job recovers with the right answer."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ON_HOSTS = Path(__file__).resolve().parents[1] / "cluster/on_hosts.py"
SUM = 3 * 500500
NOTICE = re.compile(r".*rank \d+ .*was killed by .*; the others go on")
LOOPBACK = {"UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_NET_IFACE": "lo"}
# The ways through shared memory. Their number shares no factor with that of the program's kinds of work.
SETTINGS = [
    {"SKUA_SHM_PREFER_RING": "0"},
    {"SKUA_SHM_PREFER_RING": "1"},
    {"SKUA_SHM_CROSS_MEMORY": "0", "SKUA_COLL_NODE_BOARDS": "0", "SKUA_RMA_SHARED_MEMORY": "0"},
]
# With two, each has a core on a small machine too, which joint copies need.
RANK_COUNTS = [2, 4, 3, 5, 2]


def run_job(launch: list[str], program: str, seed: int, file: Path) -> int:
    """Gives the number of ranks that were killed."""
    ranks = RANK_COUNTS[seed % len(RANK_COUNTS)]
    command = [
        *launch,
        "--with-ft",
        "ulfm",
        "--timeout",
        "20",
        "-n",
        str(ranks),
        program,
        str(seed),
        str(file),
    ]
    environment = os.environ | LOOPBACK | SETTINGS[seed % len(SETTINGS)]
    job = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    deaths = sum(NOTICE.fullmatch(line) is not None for line in job.stderr.splitlines())
    answers = re.findall(r"^\d+ -?\d+$", job.stdout, re.MULTILINE)
    is_right = answers == [f"{len(answers)} {SUM}"] * len(answers) and len(answers) >= max(ranks - deaths, 1)
    if job.returncode != 0 or not is_right:
        raise ValueError(f"seed {seed} on {ranks} ranks: status {job.returncode}\n{job.stdout}{job.stderr}")
    return deaths


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", action="store_true", help="spread the ranks as on_hosts.py does")
    parser.add_argument(
        "--network", action="store_true", help="the same, with hosts that are network namespaces"
    )
    parser.add_argument("--provider", help="the value of FI_PROVIDER")
    parser.add_argument("mpirun")
    parser.add_argument("program")
    parser.add_argument("first_seed", type=int)
    parser.add_argument("jobs", type=int)
    options = parser.parse_args()
    launch = [options.mpirun]
    if options.hosts or options.network:
        launch[:0] = [sys.executable, str(ON_HOSTS), *["--network"] * options.network]
    if options.network:
        LOOPBACK.clear()
    if options.provider:
        os.environ["FI_PROVIDER"] = options.provider

    deaths = failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.first_seed, options.first_seed + options.jobs):
            try:
                deaths += run_job(launch, options.program, seed, Path(folder, "data"))
            except ValueError as failure:
                print(failure, flush=True)
                failures += 1
    print(f"{options.jobs - failures} of {options.jobs} jobs recovered, from {deaths} deaths")
    return int(failures != 0 or deaths == 0)


if __name__ == "__main__":
    sys.exit(main())
