"""Runs clang-tidy once on each source, in parallel, and remembers which inputs were clean."""

import hashlib
import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG_TIDY = Path(__file__).resolve().parents[2] / ".tools/lint/bin/clang-tidy"
# It would look for the standard library in its own folder. backtrace.h lies among GCC's own headers.
GCC_HEADERS = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()
SYSTEM_FLAGS = ["--gcc-toolchain=/usr", "--sysroot=/", f"-idirafter{GCC_HEADERS}"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skua" / "clang-tidy"
# Optimisation and warning flags are the compiler's business, and clang does not know all of GCC's.
MEANINGFUL_FLAGS = (
    "-D",
    "-U",
    "-I",
    "-idirafter",
    "-std=",
    "-pthread",
    "-mavx",
    "-march=",
    "-mfma",
    "-mf16c",
    "-msse",
)


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: list[str]


def meaningful_flags(command: str) -> list[str]:
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(MEANINGFUL_FLAGS):
            flags.append(word)
    return flags


def find_units(root: Path, build: Path, sources: list[Path]) -> list[Unit]:
    """The first compilation of each source. Generated files count as one source if they share a name."""
    units: dict[Path | str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.suffix in (".c", ".cpp"):
            key = source.name if source.is_relative_to(build) else source
            units.setdefault(key, Unit(source, meaningful_flags(entry["command"])))
    # Some tests compile their programs as they run, or merge them into one translation unit.
    for source in sources:
        if source.suffix in (".c", ".cpp") and source.is_relative_to(root / "tests"):
            standard = ["-std=c++20"] if source.suffix == ".cpp" else []
            units.setdefault(source, Unit(source, [*standard, f"-I{root}", f"-I{build / 'include'}"]))
    return list(units.values())


def capture(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def fingerprint(unit: Unit, root: Path, version: str) -> str:
    """Covers all that a verdict depends on, except where the checkout lies. Comments count, for NOLINT."""
    text = capture(["gcc", "-E", "-C", "-fdirectives-only", *unit.flags, unit.source]).stdout
    settings = [folder / ".clang-tidy" for folder in unit.source.parents]
    inputs = [version, *unit.flags, text, *(path.read_text() for path in settings if path.exists())]
    return hashlib.sha256("\0".join(inputs).replace(str(root), "").encode()).hexdigest()


def check_unit(unit: Unit, root: Path, version: str) -> bool:
    known_clean = CACHE / fingerprint(unit, root, version)
    if known_clean.exists():
        return True
    result = capture([CLANG_TIDY, "--quiet", unit.source, "--", *SYSTEM_FLAGS, *unit.flags])
    if result.returncode == 0:
        known_clean.touch()
    else:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def check_units(units: list[Unit], root: Path) -> bool:
    CACHE.mkdir(parents=True, exist_ok=True)
    version = capture([CLANG_TIDY, "--version"]).stdout
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: check_unit(unit, root, version), units))
    return all(verdicts)
