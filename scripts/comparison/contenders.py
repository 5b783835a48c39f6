"""The MPIs that are compared: how each is installed, how skua-bench is built for it, and how it launches."""

import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKUA = "Skua"

# Everything stays in shared memory. Without UCX_MEM_EVENTS=no, the MPIs on UCX start 0.4 s slower.
# hwloc's gl plugin would try to connect to X11 displays.
COMMON_ENVIRONMENT = {
    "UCX_TLS": "sm,self",
    "UCX_MEM_EVENTS": "no",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
    "HWLOC_COMPONENTS": "-gl",
}


class ComparisonError(Exception):
    """A failure that one message explains."""


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    version: str
    # How its MPI_Get_library_version starts.
    signature: str
    launcher: str
    # Launcher flags for when each rank has a core, and for when there are more ranks than cores.
    roomy_flags: str = ""
    crowded_flags: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    # The package whose mpi.h serves, if it has none of its own.
    headers_from: str | None = None
    # Tells several ways of running one package apart.
    variant: str = ""

    @property
    def key(self) -> str:
        return self.package + self.variant


PEERS = (
    Peer(
        "Open MPI",
        "openmpi",
        "5.0.11",
        signature="Open MPI",
        launcher="mpirun --allow-run-as-root --mca pml ob1 --mca btl self,sm --mca osc ^ucx",
        crowded_flags="--oversubscribe --bind-to none",
    ),
    Peer("MPICH", "mpich", "5.0.2", signature="MPICH", launcher="mpiexec", roomy_flags="-bind-to core"),
    Peer("MVAPICH", "mvapich", "4.1", signature="MVAPICH", launcher="mpiexec", roomy_flags="-bind-to core"),
    Peer(
        "Intel MPI",
        "impi_rt",
        "2021.17",
        signature="Intel",
        launcher="mpiexec",
        environment={"I_MPI_FABRICS": "shm", "I_MPI_ROOT": "{prefix}", "FI_PROVIDER_PATH": "{prefix}/lib"},
        headers_from="mpich",
    ),
)


@dataclass(frozen=True)
class Contender:
    """An MPI that is ready to run skua-bench."""

    name: str
    signature: str
    launcher: list[str]
    program: Path
    roomy_flags: list[str] = field(default_factory=list)
    crowded_flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    longest_job_seconds: int = 900
    common_environment: dict[str, str] = field(default_factory=COMMON_ENVIRONMENT.copy)
    # The folder of a peer's libmpi.
    libraries: Path | None = None

    @property
    def has_open_mpi_abi(self) -> bool:
        return self.libraries is not None and (self.libraries / "libmpi.so.40").exists()

    def command(self, ranks: int, arguments: list[str]) -> list[str]:
        flags = self.crowded_flags if ranks > cores() else self.roomy_flags
        return [*self.launcher, *flags, "-n", str(ranks), str(self.program), *arguments]

    def check_library(self, version: str) -> None:
        """A job on the wrong library runs happily, so each one says which it loaded."""
        if self.signature not in version or (SKUA in version) != (self.name == SKUA):
            raise ComparisonError(f"the job meant for {self.name} ran on '{version}'")


def cores() -> int:
    """The physical cores that this process may use."""
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings"
    return len({Path(siblings.format(cpu)).read_text() for cpu in os.sched_getaffinity(0)})


def run_step(description: str, command: list[str | Path]) -> None:
    print(description, file=sys.stderr)
    run_quietly(command, ROOT)


def run_quietly(command: list[str | Path], folder: Path) -> None:
    if subprocess.run(command, cwd=folder, stdout=sys.stderr, check=False).returncode != 0:
        raise ComparisonError(f"this failed: {' '.join(map(str, command))}")


def release_of(package: str) -> str:
    return next(f"{package}={peer.version}" for peer in PEERS if peer.package == package)


def create_environment(prefix: Path, releases: list[str]) -> Path:
    if not (prefix / "bin" / "mpiexec").exists():
        if shutil.which("micromamba") is None:
            raise ComparisonError(f"{prefix} holds no MPI, and installing one needs micromamba")
        create = ["micromamba", "create", "-y", "-q", "--override-channels", "-c", "conda-forge"]
        run_step(f"Installing {' and '.join(releases)}", [*create, "-p", prefix, *releases])
    return prefix


def install(package: str, peers_folder: Path) -> Path:
    return create_environment(peers_folder / package, [release_of(package)])


def compile_bench(include: Path) -> Path:
    """Returns the folder of skua-bench's objects for one mpi.h. Its name changes with what they depend on."""
    sources = sorted((ROOT / "bench").glob("*.[ch]pp"))
    command = ["g++", "-std=c++20", "-O2", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX", f"-I{include}", "-c"]
    inputs = [repr(command).encode(), *(path.read_bytes() for path in [include / "mpi.h", *sources])]
    folder = ROOT / ".tools" / "bench" / hashlib.sha256(b"\0".join(inputs)).hexdigest()[:16]
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        units = [source for source in sources if source.suffix == ".cpp"]
        print(f"Compiling skua-bench against {include}", file=sys.stderr)
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda unit: run_quietly([*command, unit], folder), units))
        (folder / "complete").touch()
    return folder


def build_bench(peer: Peer, peers_folder: Path) -> Path:
    libraries = install(peer.package, peers_folder) / "lib"
    objects = compile_bench(install(peer.headers_from or peer.package, peers_folder) / "include")
    program = objects / f"skua-bench-{peer.package}"
    if not program.exists():
        # DT_RPATH, as in conda-forge's own programs.
        link = [f"-L{libraries}", f"-Wl,--disable-new-dtags,-rpath,{libraries}", "-lmpi"]
        run_step(f"Linking {program.name}", ["g++", *sorted(objects.glob("*.o")), *link, "-o", program])
    return program


def prepare_peer(peer: Peer, peers_folder: Path) -> Contender:
    prefix = install(peer.package, peers_folder)
    launcher, *flags = peer.launcher.split()
    environment = {name: value.format(prefix=prefix) for name, value in peer.environment.items()}
    if "LD_LIBRARY_PATH" in environment and os.environ.get("LD_LIBRARY_PATH"):
        environment["LD_LIBRARY_PATH"] += f":{os.environ['LD_LIBRARY_PATH']}"
    environment["PATH"] = f"{prefix / 'bin'}:{os.environ['PATH']}"
    return Contender(
        peer.name,
        peer.signature,
        [str(prefix / "bin" / launcher), *flags],
        build_bench(peer, peers_folder),
        peer.roomy_flags.split(),
        peer.crowded_flags.split(),
        environment,
        libraries=prefix / "lib",
    )


def prepare_skua(prefix: Path | None, abi: str, peers_folder: Path) -> Contender:
    """Uses the build tree or install at `prefix`, or else builds this checkout."""
    if prefix is None:
        run_step("Building Skua", [ROOT / "scripts" / "build"])
        prefix = ROOT / "build"
    launcher = prefix / "bin" / "mpirun"
    if not launcher.exists():
        raise ComparisonError(f"{launcher} does not exist")
    if abi == "native":
        return Contender(SKUA, SKUA, [str(launcher)], prefix / "bin" / "skua-bench")
    peer = next(peer for peer in PEERS if peer.package == abi)
    return Contender(SKUA, peer.signature, [str(launcher)], build_bench(peer, peers_folder))
