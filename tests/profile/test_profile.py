"""mpirun --profile, and outside tools: PMPI interposers, unwinders and likwid-mpirun."""

import html
import json
import os
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from pmpi_counter import counter_source
from support import (
    BUILD,
    HAS_FORTRAN,
    HAS_LINES,
    LOCAL_SHELL,
    MPIRUN,
    NETWORKS,
    ON_LOOPBACK,
    SANITIZE,
    CommandTest,
    Result,
    Word,
)

HERE = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests/profile"
WORKLOAD = PROGRAMS / "workload_mpi_abi"
FIRST_REPORT = "skua-profile/workload_mpi_abi-1.html"
HOSTILE = '</script><img src=x onerror="document.title=1">&lt;\\\t<!--'
NOT_PROFILED = ("MPI_Init", "MPI_Init_thread")


def line_with(text: str, source: str) -> int:
    return next(n for n, line in enumerate((HERE / source).read_text().splitlines(), 1) if text in line)


def column(rows: list[list[Any]], index: int) -> dict[str, int]:
    return {row[0]: row[index] for row in rows}


class ProfileTest(CommandTest):
    def profile(self, *words: Word, ranks: int = 2) -> Any:
        """The data of the report that the job names."""
        self.result = self.run_command(MPIRUN, "-n", ranks, *words)
        self.assertEqual(self.result.returncode, 0, self.result)
        (self.page,) = map(Path, re.findall(r"^Report: (.*) on \S+$", self.result.stderr, re.MULTILINE))
        return json.loads(re.findall(r'id="data">(.*?)</script>', self.page.read_text(), re.DOTALL)[0])

    def assert_ring(self, data: Any, ranks: int) -> None:
        expected = {(a, b): [1, 4] for a in range(ranks) for b in range(ranks)}
        expected |= {(a, (a + 1) % ranks): [12, 1104] for a in range(ranks)}
        self.assertEqual({(a, b): volume for a, b, *volume in data["cells"]}, expected)


class Figures(ProfileTest):
    def test_traffic_and_sites_on_every_abi(self) -> None:
        for program in PROGRAMS.glob("workload_*"):
            with self.subTest(program.name):
                data = self.profile("--profile", program, ranks=3)
                self.assert_ring(data, 3)
                sent = {name: size / 3 for name, size in column(data["functions"], 3).items() if size}
                expected = {"Send": 500, "Sendrecv": 100, "Sendrecv_replace": 100, "Startall": 400}
                expected |= {"Alltoall": 12, "Allreduce": 24, "Bcast": 1000, "Gather": 2, "Put": 16}
                self.assertEqual(sent, {f"MPI_{name}": size for name, size in expected.items()})
                self.assertEqual(data["messageSizes"][(100).bit_length()], [33, 3300])
                self.assertEqual(column(data["communicators"], 3)["MPI_COMM_WORLD (size 3)"], 3 * 1026)
                line = line_with("the ring's send", "workload.cpp")
                place = f"workload.cpp:{line}" if HAS_LINES else program.name
                (send,) = (row for row in data["sites"] if row[0].startswith("MPI_Send at"))
                self.assertRegex(send[0], rf"at {place}\S* in \(anonymous namespace\)::ring\(")
                self.assertEqual(send[1], 15)

    def test_summary(self) -> None:
        data = self.profile("--profile", WORKLOAD)
        self.assertEqual(self.result.stdout, "running\n")
        for text in ("on 2 ranks", "Call site", "rank 1", "Imbalance is", "2 under 256 B", "within a node"):
            self.assertIn(text, self.result.stderr)
        lacks_counters = any(-1 in rank[9] for rank in data["ranks"])
        self.assertEqual("Hardware counters are missing" in self.result.stderr, lacks_counters)
        self.assertEqual(
            sum(sum(rank[3:6]) for rank in data["ranks"]), sum(column(data["functions"], 2).values())
        )

    def test_threads_beside_the_checker(self) -> None:
        data = self.profile("--check", "--profile", WORKLOAD, "threads")
        self.assertEqual(column(data["functions"], 1)["MPI_Comm_rank"], 2 * 2001)

    def test_paths_of_the_test_accelerator(self) -> None:
        self.environment["SKUA_TEST_MEMORY"] = "test"
        for ipc, paths in (
            ("on", ["copied by IPC"]),
            ("off", ["staged to the host", "staged from the host"]),
        ):
            data = self.profile("--mca", "device_ipc", ipc, "--profile", WORKLOAD, "device")
            taken = {name: size for name, size in zip(data["paths"], data["pathBytes"], strict=True) if size}
            for name in ("Sent from GPU memory", *(f"GPU: {path}" for path in paths)):
                self.assertEqual(taken.pop(name), 1 << 22)
            self.assertEqual([name for name in taken if "GPU" in name], [])

    def test_timeline_keeps_to_its_limit(self) -> None:
        data = self.profile("--timeline", WORKLOAD, ranks=3)
        events = json.loads(self.page.with_suffix(".json").read_text())["traceEvents"]
        calls = Counter(event["name"] for event in events if event["ph"] == "X")
        self.assertEqual(calls, column(data["functions"], 1))

        self.profile("--timeline", "--mca", "profile_timeline", 5, WORKLOAD)
        events = json.loads(self.page.with_suffix(".json").read_text())["traceEvents"]
        self.assertEqual(Counter(event["pid"] for event in events if event["ph"] == "X"), {1: 5, 2: 5})
        self.assertRegex(events[0]["args"]["name"], r"^rank 0 on \S+ \(\d+ later calls left out\)$")

    def test_survivors_are_reported(self) -> None:
        data = self.profile("--with-ft", "ulfm", "--timeline", WORKLOAD, "loss", ranks=3)
        self.assertEqual([rank[0] for rank in data["ranks"]], [0, 2])
        self.assertIn("Only 2 of 3 ranks could be reached.", data["findings"])


class Folders(ProfileTest):
    def test_earlier_reports_stay(self) -> None:
        earlier = [self.write(FIRST_REPORT, "old"), self.write("skua-profile/workload_mpi_abi-2.json", "old")]
        self.profile("--timeline", WORKLOAD)
        self.assertEqual(self.page.name, "workload_mpi_abi-3.html")
        self.assertEqual([path.read_text() for path in earlier], ["old", "old"])
        self.assertEqual(len(list(self.page.parent.iterdir())), 4)

    def test_ways_to_name_the_folder(self) -> None:
        for words, folder in (
            (["--profile", "a/b"], "a/b"),
            (["--profile=true"], "true"),
            (["--wdir", "/", "--profile", "c", "--timeline"], "c"),
            (["--profile", "env"], "skua-profile"),
            (["--mca", "profile", "d"], "d"),
        ):
            self.profile(*words, WORKLOAD, "mixed", ranks=1)
            self.assertEqual(self.page.parent, self.folder / folder)
        self.assert_fails(self.run_command(MPIRUN, "--profile", "true", WORKLOAD), 1, "both a folder and")

    def test_without_mpirun(self) -> None:
        self.environment["SKUA_PROFILE"] = "off"
        self.assertEqual(self.run_command(WORKLOAD).stderr, "")
        self.environment["SKUA_PROFILE"] = "1"
        self.output_of(WORKLOAD)
        self.assertTrue((self.folder / FIRST_REPORT).exists())

    def test_a_bad_folder_stops_the_job_at_its_start(self) -> None:
        for folder in (self.write("file", "") / "below", "/proc"):
            result = self.run_command(MPIRUN, "-n", 2, f"--profile={folder}", WORKLOAD)
            self.assert_fails(result, 1, f"cannot write a profile in {folder}: ")
            self.assertEqual(result.stdout, "")

    @unittest.skipUnless("ucx" in NETWORKS, "needs UCX")
    def test_only_the_first_host_needs_the_folder(self) -> None:
        self.environment |= ON_LOOPBACK | {"SKUA_TRANSPORT": "ucx"}
        self.environment["SKUA_LAUNCHER_AGENT"] = str(LOCAL_SHELL)
        others = ("-n", 2, "-env", "SKUA_PROFILE", "/proc/none", WORKLOAD)
        data = self.profile("--host", "h1,h2,h3", "--timeline", WORKLOAD, ":", *others, ranks=1)
        self.assertEqual([rank[1] for rank in data["ranks"]], ["h1", "h2", "h3"])
        self.assert_ring(data, 3)
        self.assertEqual(data["pathBytes"][:2], [3 * 4, 3 * 1108])


@unittest.skipUnless(shutil.which("chromium"), "needs chromium on PATH")
class Browser(ProfileTest):
    def render(self, page: Path, probe: str) -> str:
        """The document once its script has run, and then `probe`."""
        copy = self.write("probed.html", f"{page.read_text()}<script>{probe}</script>")
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --user-data-dir=browser --dump-dom"
        flags += " --no-sandbox" if os.geteuid() == 0 else ""
        document = self.output_of(
            "chromium", *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND", copy.as_uri()
        )
        return re.sub(r"<script.*?</script>", "", document, flags=re.DOTALL)

    def point_at(self, across: float, down: float) -> str:
        return f"""const box = byId("map").getBoundingClientRect();
            byId("map").dispatchEvent(new PointerEvent("pointermove",
              {{clientX: box.left + {across} * box.width, clientY: box.top + {down} * box.height}}));"""

    def test_names_stay_text(self) -> None:
        program = shutil.copy(WORKLOAD, self.folder / "<img src=y>")
        self.profile("--profile", program, "mixed", HOSTILE, ranks=3)
        document = self.render(self.page, self.point_at(0.5, 0.1))
        self.assertNotIn("<img", document)
        self.assertIn("<title>MPI profile of &lt;img src=y&gt;</title>", document)
        self.assertIn(f">{html.escape(HOSTILE, quote=False)} (size 3)</td>", document)
        self.assertIn("From rank 0 to rank 1: 12 messages, 1.078 KiB", document)
        self.assertIn(">Sent from host memory, within a node</td>", document)

    def test_thousands_of_ranks(self) -> None:
        self.environment["TEST_PAGE"] = "grid.html"
        self.output_of(PROGRAMS / "profile_test")
        sort_by_rank = 'document.querySelector("#ranks th button").click();'
        document = self.render(self.folder / "grid.html", self.point_at(0.002, 0.002) + sort_by_rank)
        self.assertIn("From ranks 0\N{EN DASH}16 to ranks 0\N{EN DASH}16: 32 messages", document)
        self.assertIn('<tbody><tr><td class="">4099</td>', document)
        self.assertLess(document.count("<tr>"), 200)


class OutsideTools(ProfileTest):
    def build_counter(self) -> tuple[Word, ...]:
        """What to put before a program to count its calls."""
        source = self.write("counter.c", counter_source((BUILD / "include/mpi.h").read_text()))
        self.output_of(BUILD / "bin/mpicc", "-w", "-shared", "-fPIC", source, "-o", "counter.so")
        return ("env", f"LD_PRELOAD={self.folder}/counter.so")

    def counted(self, result: Result) -> dict[str, int]:
        self.assertEqual(result.returncode, 0, result)
        calls: Counter[str] = Counter()
        for name, count in re.findall(r"^counted (\w+) (\d+)$", result.stdout, re.MULTILINE):
            calls[name] += int(count)
        return {name: count for name, count in calls.items() if name not in NOT_PROFILED}

    @unittest.skipIf(SANITIZE, "a sanitizer must be the first library")
    def test_counts_equal_those_of_a_pmpi_tool(self) -> None:
        counter = self.build_counter()
        calls = self.counted(self.run_command(MPIRUN, "-n", 2, *counter, WORKLOAD))
        self.assertEqual((len(calls), calls["MPI_Send"], calls["MPI_Ssend"]), (26, 10, 4))
        self.assertEqual(column(self.profile("--profile", WORKLOAD)["functions"], 1), calls)
        self.assertEqual(column(self.profile("--profile", *counter, WORKLOAD)["functions"], 1), calls)
        self.assertEqual(self.counted(self.result), calls)

    @unittest.skipIf(SANITIZE or not HAS_FORTRAN, "needs Fortran, and no sanitizer")
    def test_fortran_calls_are_seen_once(self) -> None:
        counter = self.build_counter()
        calls = {"Comm_rank": 2, "Irecv": 6, "Send": 6, "Wait": 6, "Alltoallv": 2, "Finalize": 2}
        expected = {f"MPI_{name}": count for name, count in calls.items()}
        for interface in ("USE_MPIF_H", "USE_MPI", "USE_MPI_F08"):
            with self.subTest(interface):
                flags = ("-g", "-ffree-line-length-none", f"-D{interface}")
                self.output_of(BUILD / "bin/mpifort", *flags, HERE / "calls.F90")
                self.assertEqual(
                    self.counted(self.run_command(MPIRUN, "-n", 2, *counter, "./a.out")), expected
                )
                data = self.profile("--profile", "./a.out")
                self.assertEqual(column(data["functions"], 1), expected)
                place = f"calls.F90:{line_with('MPI_Send', 'calls.F90')}" if HAS_LINES else "a.out"
                self.assertRegex(str(data["sites"]), f"MPI_Send at {place}")

    def test_the_c_libraries_call_no_name_that_a_tool_replaces(self) -> None:
        for library in (BUILD / "lib/libmpi_abi.so.1", *BUILD.glob("lib/skua/*/libmpi.so.[0-9][0-9]")):
            relocations = self.output_of("readelf", "--wide", "--relocs", library)
            self.assertEqual(re.findall(r" (MPIX?_[A-Z][a-z]\w*)", relocations), [], library)

    def test_the_stack_unwinds_through_the_library(self) -> None:
        self.assertIn("unwound", self.output_of(MPIRUN, "-n", 2, WORKLOAD, "unwind"))

    @unittest.skipUnless(shutil.which("likwid-mpirun"), "needs likwid-mpirun on PATH")
    @unittest.skipUnless({0, 1} <= os.sched_getaffinity(0), "needs CPUs 0 and 1")
    def test_likwid_pins_the_ranks(self) -> None:
        self.environment |= {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "PWD": str(self.folder)}
        self.environment["SHELL"] = "/bin/sh"
        show = self.write(
            "show", "#!/bin/sh\necho rank $PMI_RANK $(grep Cpus_allowed_list /proc/self/status)\n"
        )
        show.chmod(0o755)
        output = self.output_of("likwid-mpirun", "-np", 2, "-pin", "1_0", show)
        self.assertEqual(sorted(re.findall(r"rank (\d) \S+ (\S+)", output)), [("0", "1"), ("1", "0")], output)
