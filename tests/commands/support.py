"""What the tests of the commands share."""

import os
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["TEST_BUILD_DIR"]).resolve()
MPIRUN = BUILD / "bin/mpirun"
INFO = BUILD / "bin/skua-info"
RANK = BUILD / "tests/commands/pmix_rank"
TENANT = BUILD / "tests/commands/tenant"
ACTOR = BUILD / "tests/conformance/actor_standard"
LOCAL_SHELL = Path(__file__).resolve().parents[1] / "cluster/local-shell"
WHICH_LIBRARY = Path(__file__).resolve().with_name("which_library.c")
CC = os.environ.get("TEST_CC", "cc")
# A program must be built with the sanitizers that the library has.
SANITIZE = [f"-fsanitize={kinds}" for kinds in os.environ.get("TEST_SANITIZE", "").split()]
HAS_LINES = os.environ.get("TEST_SOURCE_LINES") == "1"
HAS_FORTRAN = (BUILD / "bin/mpifort").exists()
NETWORKS = [name for name in ("ucx", "ofi") if (BUILD / f"lib/skua/components/transport_{name}.so").exists()]
ON_LOOPBACK = {"UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"} | {
    f"FI_{provider}_IFACE": "lo" for provider in ("TCP", "NET", "SOCKETS", "UDP")
}
# Only a hang takes this long.
PATIENCE = 60

Word = str | Path | int
Result = subprocess.CompletedProcess[str]


def is_running(process: int) -> bool:
    return state_of(process) not in ("Z", "gone")


def state_of(process: int) -> str:
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"


class CommandTest(unittest.TestCase):
    """Runs commands in a scratch folder, which is also their home and their folder for temporary files."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
        } | {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        if SANITIZE:
            # A program that spawns without mpirun has nobody else to excuse PMIx's leaks.
            suppressions = BUILD / "share/skua/leaks.supp"
            self.environment["LSAN_OPTIONS"] = f'print_suppressions=0:suppressions="{suppressions}"'

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def copy_from_build(self, prefix: Path, *paths: str) -> None:
        for path in paths:
            (prefix / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / path, prefix / path)

    def install_and_move(self) -> Path:
        """The commands of the install come first on PATH."""
        self.output_of("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        self.environment["PATH"] = f"{prefix}/bin:{self.environment['PATH']}"
        return prefix

    def build_with_cmake(self, project: str) -> None:
        self.write("CMakeLists.txt", project)
        self.output_of("cmake", "-B", "cmake", "-G", "Ninja")
        self.output_of("cmake", "--build", "cmake")

    def build_with_meson(self, project: str) -> None:
        self.write("meson.build", project)
        self.output_of("meson", "setup", "meson")
        self.output_of("ninja", "-C", "meson")

    def start(self, *words: Word, **options: Any) -> subprocess.Popen[str]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env=self.environment,
            text=True,
            **(pipes | options),
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], text: str | None = None) -> Result:
        output, errors = process.communicate(text, timeout=PATIENCE)
        return Result(process.args, process.returncode, output, errors)

    def run_command(self, *words: Word, **options: Any) -> Result:
        return self.finish(self.start(*words, **options))

    def output_of(self, *words: Word, **options: Any) -> str:
        result = self.run_command(*words, **options)
        self.assertEqual(result.returncode, 0, result)
        return result.stdout

    def lines_of(self, *words: Word) -> list[str]:
        """Sorted, since ranks write in any order."""
        return sorted(self.output_of(*words).splitlines())

    def read_line(self, process: subprocess.Popen[str]) -> str:
        assert process.stdout
        return str(process.stdout.readline())

    def assert_fails(self, result: Result, status: int, message: str) -> None:
        """The message is the only line on standard error."""
        self.assertEqual(result.returncode, status, result)
        self.assertEqual(len(result.stderr.splitlines()), 1, result)
        self.assertIn(message, result.stderr)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.01)

    def assert_runs_on(self, library: Path, *command: Word) -> None:
        """The command is a two-rank job of which_library.c."""
        answers = [line.split(maxsplit=1) for line in self.lines_of(*command)]
        self.assertEqual(
            [(size, Path(path).resolve()) for size, path in answers], [("2", library.resolve())] * 2
        )
