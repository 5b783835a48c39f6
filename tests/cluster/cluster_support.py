"""What the tests of launching on several hosts share."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from foreign import MPICH_LIBRARY, OPEN_MPI_LIBRARY, ForeignProgramTest
from network import enter
from support import BUILD, MPIRUN, CommandTest, Word, is_running

ALLREDUCE = BUILD / "tests/cluster/allreduce"
PROBE = BUILD / "tests/cluster/pmix_probe"
HOSTS = ("--host", "h1:2,h2,h3:2")
FIVE_RANKS = "5 ranks, sum 10, 3 nodes\n"
SOON = ("--mca", "launcher_host_timeout", 3)
ODD_TEXT = "a  b\t'\"$x `y`;*=\\!#~\n\N{PENGUIN}%s"

# Prints its host and the ids of the daemon's two halves, itself, and a child that has left its session.
FAMILY = """
trap '' TERM
stray=$(setsid sleep 600 >/dev/null & echo $!)
echo $PMIX_HOSTNAME $(cut -d' ' -f4 /proc/$PPID/stat) $PPID $$ $stray
exec sleep 600
"""


class Launching(ForeignProgramTest):
    """`mpirun` is the command that reaches h1, h2 and h3."""

    mpirun: tuple[Word, ...] = (MPIRUN,)

    def setUp(self) -> None:
        super().setUp()
        self.environment |= {name: value for name, value in os.environ.items() if name.startswith("SLURM")}

    def start_family(self, *options: Word) -> subprocess.Popen[str]:
        job = self.start(*self.mpirun, *options, "--host", "h1,h2,h3", "sh", "-c", FAMILY)
        rows = [self.read_line(job).split() for _ in range(3)]
        self.family = {host: [int(word) for word in words] for host, *words in rows}
        return job

    def family_runs(self) -> bool:
        return any(is_running(process) for processes in self.family.values() for process in processes)

    def assert_job_is_lost(self, job: subprocess.Popen[str], *causes: str) -> None:
        result = self.finish(job)
        for cause in causes:
            self.assert_fails(result, 1, cause)
        self.wait_until(lambda: not self.family_runs())

    def check_that_all_arrives_exactly(self) -> None:
        folder = self.folder / ODD_TEXT
        folder.mkdir()
        variables = {"ODD": ODD_TEXT, "odd name%%": "() { :\n}", "EMPTY": "", "LD_LIBRARY_PATH": "/it's $odd"}
        self.environment |= variables
        script = f"""
import os, sys
names = {list(variables)}
print(ascii((sys.argv[1:], [os.environ[name] for name in names], os.getcwd(), os.umask(0))))"""
        command = (*self.mpirun, *HOSTS, sys.executable, "-Sc", script, ODD_TEXT, "", "\udcff")
        output = self.output_of("env", "-C", folder, *command, umask=0o027)
        expected = ([ODD_TEXT, "", "\udcff"], list(variables.values()), str(folder), 0o027)
        self.assertEqual(output.splitlines(), [ascii(expected)] * 5)

    def check_that_prebuilt_programs_load_skua(self, *launcher: Word) -> None:
        """The launcher starts two ranks on hosts other than this one."""
        for soname, headers, library in (
            ("libmpi.so.40", "include/skua/openmpi", OPEN_MPI_LIBRARY),
            ("libmpi.so.12", "include/skua/mpich", MPICH_LIBRARY),
        ):
            self.build_program(soname, headers)
            self.assert_runs_on(library, *launcher, "./program")

    def check_a_dead_daemon(self, *options: Word) -> None:
        for half in (0, 1):
            job = self.start_family(*options)
            os.kill(self.family["h2"][half], signal.SIGKILL)
            self.assert_job_is_lost(job, "host h2", "its daemon has died")

    def check_a_killed_mpirun(self) -> None:
        self.start_family().kill()
        self.wait_until(lambda: not self.family_runs())


def command_lines() -> bytes:
    lines = b""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines += path.read_bytes()
        except OSError:
            continue
    return lines


def hide(test: CommandTest, host: str, folder: Path) -> None:
    subprocess.run([*enter(host), "mount", "-t", "tmpfs", "none", folder], check=True)
    test.addCleanup(subprocess.run, [*enter(host), "umount", str(folder)], check=True)


def cut_link(test: CommandTest, host: str) -> None:
    """The cable is pulled at the switch, so neither end is told."""
    subprocess.run(["ip", "link", "set", host, "nomaster"], check=True)
    test.addCleanup(subprocess.run, ["ip", "link", "set", host, "master", "switch"], check=True)
