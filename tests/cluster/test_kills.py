"""Kills any process of a job at any moment. TEST_SEEDS=FIRST:END chooses other runs than the usual few."""

import ctypes
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from support import LOCAL_SHELL, MPIRUN, ON_LOOPBACK, TENANT, CommandTest, Word

PROGRAM = (TENANT, "init", "exchange", "finalize", "print=done")
ONE_HOST = ("-n", 3)
TWO_HOSTS = ("--launcher-exec", LOCAL_SHELL, "--host", "h1:2,h2", "--bind-to", "none")
PR_SET_CHILD_SUBREAPER = 36


def descendants(process: int) -> list[int]:
    children = []
    with suppress(OSError):
        for path in Path(f"/proc/{process}/task").glob("*/children"):
            children += [int(word) for word in path.read_text().split()]
    return children + [other for child in children for other in descendants(child)]


def has_no_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0] != 0:
            pass
    except ChildProcessError:
        return True
    return False


def kill_descendants() -> None:
    for process in descendants(os.getpid()):
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


class RandomKills(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        if not Path("/proc/thread-self/children").exists():
            self.skipTest("this kernel does not list a process's children")
        # Every orphan of a job becomes a child of this process.
        self.assertEqual(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0)
        self.addCleanup(kill_descendants)
        self.environment |= ON_LOOPBACK

    def duration_of(self, hosts: tuple[Word, ...]) -> float:
        start = time.monotonic()
        self.assertEqual(self.output_of(MPIRUN, *hosts, *PROGRAM), "done\n" * 3)
        return time.monotonic() - start

    def kill_one(self, hosts: tuple[Word, ...], delay: float, chance: random.Random) -> str:
        """Gives the name of the victim, or "nobody" if the job has ended first."""
        job = self.start(MPIRUN, *hosts, *PROGRAM)
        time.sleep(delay)
        name = "nobody"
        with suppress(OSError):
            victim = chance.choice(descendants(os.getpid()))
            found = Path(f"/proc/{victim}/comm").read_text().strip()
            os.kill(victim, chance.choice((signal.SIGKILL, signal.SIGKILL, signal.SIGTERM)))
            name = found
        result = self.finish(job)
        if result.returncode == 0:
            self.assertEqual(result.stdout, "done\n" * 3, (name, result))
        elif result.returncode > 0:
            self.assertNotEqual(result.stderr, "", (name, result))
        self.wait_until(has_no_children)
        self.assertEqual(list(self.folder.iterdir()), [])
        return "nobody" if result.returncode == 0 else name

    def test_no_hang_orphan_or_file(self) -> None:
        first, end = map(int, os.environ.get("TEST_SEEDS", "0:24").split(":"))
        durations = {hosts: min(self.duration_of(hosts) for _ in range(2)) for hosts in (ONE_HOST, TWO_HOSTS)}
        victims: Counter[str] = Counter()
        for seed in range(first, end):
            chance = random.Random(seed)
            hosts = TWO_HOSTS if seed % 4 == 0 else ONE_HOST
            try:
                victims[self.kill_one(hosts, chance.uniform(0, 1.1) * durations[hosts], chance)] += 1
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
        print(dict(victims))
        self.assertLess(victims["nobody"], end - first)
