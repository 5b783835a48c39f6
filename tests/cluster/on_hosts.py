#!/usr/bin/env python3
"""Runs an mpirun command on the hosts h1, h2 and h3, with about a half, a third and a sixth of its ranks."""

import argparse
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def host_list(ranks: int) -> str:
    third = max(ranks // 6, 1) if ranks > 2 else 0
    second = max(ranks // 3, 1) if ranks > 1 else 0
    shares = (ranks - second - third, second, third)
    return ",".join(f"h{number}:{share}" for number, share in enumerate(shares, 1) if share > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", action="store_true", help="make real hosts, as network.py does")
    parser.add_argument("--least-bytes", default="0", help="with --network, as for network.py")
    parser.add_argument("mpirun")
    parser.add_argument("words", nargs=argparse.REMAINDER, help="with -n N among them")
    options = parser.parse_args()
    if "-n" not in options.words[:-1]:
        parser.error("the command needs -n N")
    ranks = int(options.words[options.words.index("-n") + 1])

    # The hosts share their processors, so binding would put their first ranks on the same one.
    command = [options.mpirun, "--host", host_list(ranks), "--bind-to", "none", *options.words]
    if options.network:
        command = [sys.executable, str(FOLDER / "network.py"), "--least-bytes", options.least_bytes, *command]
    else:
        for variable in ("UCX_NET_DEVICES", "FI_TCP_IFACE", "FI_NET_IFACE"):
            os.environ.setdefault(variable, "lo")
        command[1:1] = ["--launcher-exec", str(FOLDER / "local-shell")]
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
