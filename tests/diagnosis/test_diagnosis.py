"""What mpirun says of jobs that hang or crash, and that it leaves alone those that can go on."""

import os
import re
import resource
import signal
import time
import unittest
from pathlib import Path

from support import (
    BUILD,
    HAS_FORTRAN,
    HAS_LINES,
    MPIRUN,
    NETWORKS,
    ON_LOOPBACK,
    SANITIZE,
    CommandTest,
    Result,
    Word,
    state_of,
)

SOURCES = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests/diagnosis"
MISHAPS = PROGRAMS / "mishaps_mpi_abi"
ON_HOSTS = (SOURCES.parent / "cluster/on_hosts.py",)

# For each scenario, its ranks and the lines of the report. A star stands for anything.
DEADLOCKS = {
    "ring": (
        2,
        "rank 0*: MPI_Recv at * waits for a message from rank 1 with tag 7 on MPI_COMM_WORLD",
        "rank 1*: MPI_Recv at * waits for a message from rank 0 with tag 7 on MPI_COMM_WORLD",
    ),
    "large_sends": (
        2,
        "rank 0*: MPI_Send at * waits for the receive of 2000000 bytes by rank 1 with tag 4 *",
        "rank 1*: MPI_Send at * by rank 0 *",
    ),
    "synchronous": (1, "rank 0*: MPI_Ssend at * waits for the receive of 4 bytes by rank 0 *"),
    "wrong_tag": (3, "ranks 0-2: MPI_Recv at * from any rank with tag 7 on MPI_COMM_WORLD"),
    "others_finalize": (
        4,
        "rank 0*: MPI_Recv at * from rank 1 *",
        "ranks 1-3: MPI_Finalize at * waits for other ranks of MPI_COMM_WORLD",
    ),
    "barrier": (
        4,
        "rank 0*: MPI_Recv at * from rank 0 (world rank 3) with any tag on mirror",
        "ranks 1-3: MPI_Barrier at * waits for other ranks of mirror",
    ),
    "probe": (2, "rank 0*: MPI_Probe at * from rank 1 with tag 5 *", "rank 1*: MPI_Probe *"),
    "requests": (
        2,
        "rank 0*: MPI_Waitall at * waits for a message from rank 1 with tag 1 on MPI_COMM_WORLD",
        "rank 1*: MPI_Waitany at * from rank 0 with tag 1 *, or other ranks of MPI_COMM_WORLD",
    ),
    "fence": (
        2,
        "rank 0*: MPI_Win_fence at * waits for other ranks of *",
        "rank 1*: MPI_Recv *",
    ),
    "generalized": (2, "ranks 0-1: MPI_Wait at * waits for MPI_Grequest_complete"),
    "busy_pool": (2, "rank 0*: MPI_Recv *", "rank 1*: MPI_Recv *"),
    "threads_joined": (2, *(f"rank {rank}*: MPI_Recv * tag * on *" for rank in (0, 0, 1, 1))),
    "spawned": (
        1,
        "rank 0* (job 1): MPI_Recv * from rank 0 (of another job) with tag 7 on an intercommunicator *",
        "rank 0* (job 2): MPI_Recv * on MPI_COMM_PARENT",
    ),
    "child_gone": (1, "rank 0*: MPI_Recv * from rank 0 with tag 7 on MPI_COMM_WORLD"),
}
DELAYS = ["slow", "slow_turns", "polling", "slow_child"]
DELAYS += ["threads_sleeping", "threads_timed", "threads_alarm", "threads_generalized"]


def place_of(remark: str) -> str:
    """The line of mishaps.cpp that ends in this comment."""
    lines = (SOURCES / "mishaps.cpp").read_text().splitlines()
    return f"mishaps.cpp:{1 + next(n for n, line in enumerate(lines) if line.endswith('// ' + remark))}"


class DiagnosisTest(CommandTest):
    wrapper: tuple[Word, ...] = ()

    def setUp(self) -> None:
        super().setUp()
        self.environment |= ON_LOOPBACK | {"SKUA_DEADLOCK_WAIT": "100"}

    def job(self, ranks: int, scenario: str, *options: Word, program: Path = MISHAPS) -> list[Word]:
        return [*self.wrapper, MPIRUN, *options, "-n", ranks, program, scenario]

    def assert_report(self, result: Result, status: int, *patterns: str) -> None:
        self.assertEqual(result.returncode, status, result)
        lines = [line.strip() for line in result.stderr.splitlines()]
        self.assertEqual(len(lines), len(patterns), result.stderr)
        for line, pattern in zip(lines, patterns, strict=True):
            if not HAS_LINES:
                pattern = re.sub(r": MPI_\w+ ", ": * ", pattern)
            self.assertRegex(line, "^" + re.escape(pattern).replace(r"\*", ".*") + "$")

    def assert_deadlock(self, scenario: str, *options: Word, program: Path = MISHAPS) -> Result:
        ranks, *lines = DEADLOCKS[scenario]
        result = self.run_command(*self.job(int(str(ranks)), scenario, *options, program=program))
        self.assert_report(result, 1, "mpirun: deadlock: *", *map(str, lines))
        return result

    def assert_all_go_on(self, scenarios: list[str]) -> None:
        for scenario, job in [(scenario, self.start(*self.job(2, scenario))) for scenario in scenarios]:
            with self.subTest(scenario):
                self.assert_report(self.finish(job), 0)

    def assert_stopped_rank_goes_on(self) -> None:
        job = self.start(*self.job(2, "stopped"))
        process = int(self.read_line(job))
        time.sleep(0.1)
        os.kill(process, signal.SIGSTOP)
        self.wait_until(lambda: state_of(process) == "T")
        assert job.stdin
        print(file=job.stdin, flush=True)
        time.sleep(1.5)
        os.kill(process, signal.SIGCONT)
        self.assert_report(self.finish(job), 0)

    def assert_limit_is_lifted(self) -> None:
        for scenario in ("flood", "flood_of_requests"):
            with self.subTest(scenario):
                result = self.run_command(*self.job(2, scenario, "--mca", "unexpected_limit", "100K"))
                self.assert_report(result, 0, "mpirun: * unexpected_limit *")

    def assert_view_on_sigquit(self) -> None:
        job = self.start(*self.job(3, "mixed"))
        self.read_line(job)
        job.send_signal(signal.SIGQUIT)
        self.assert_report(
            self.finish(job),
            131,
            "mpirun: the job was ended by signal 3 (Quit)",
            "rank 0*: computing or polling",
            "ranks 1-2: MPI_Recv at * waits for a message from rank 0 with tag 7 on MPI_COMM_WORLD",
        )


class Hangs(DiagnosisTest):
    def test_each_kind_of_deadlock(self) -> None:
        for scenario in DEADLOCKS:
            with self.subTest(scenario):
                self.assert_deadlock(scenario)

    def test_by_default(self) -> None:
        del self.environment["SKUA_DEADLOCK_WAIT"]
        self.assert_deadlock("ring")

    def test_with_check(self) -> None:
        self.assert_deadlock("ring", "--check")

    @unittest.skipUnless(HAS_LINES, "no libbacktrace")
    def test_every_abi_gives_the_source_line(self) -> None:
        for program in PROGRAMS.glob("mishaps_*"):
            with self.subTest(program.name):
                self.assertIn(place_of("the receive"), self.assert_deadlock("ring", program=program).stderr)

    @unittest.skipUnless(HAS_LINES and HAS_FORTRAN, "no libbacktrace or no Fortran")
    def test_fortran(self) -> None:
        self.output_of(BUILD / "bin/mpifort", "-g", *SANITIZE, SOURCES / "wait.f90", "-o", "wait")
        result = self.run_command(MPIRUN, "-n", 2, "./wait")
        self.assert_report(
            result, 1, "*deadlock*", "ranks 0-1: MPI_Recv* at wait.f90:7 * rank 0 with tag 3 *"
        )

    def test_a_long_ring_is_folded(self) -> None:
        shown = (f"rank {rank}: MPI_Recv * from rank {rank + 1} *" for rank in range(3))
        result = self.run_command(*self.job(20, "ring"))
        self.assert_report(result, 1, "*deadlock*", *shown, "ranks 3-19: the same, with other peers*")

    def test_jobs_that_can_go_on(self) -> None:
        self.assert_all_go_on(DELAYS)

    def test_a_stopped_rank(self) -> None:
        self.assert_stopped_rank_goes_on()

    def test_waiting_for_another_mpirun(self) -> None:
        server = self.start(*self.job(1, "accept"))
        self.assert_report(self.run_command(*self.job(1, "connect"), self.read_line(server).strip()), 0)
        self.assert_report(self.finish(server), 0)

    def test_the_limit_on_unexpected_messages_gives_way(self) -> None:
        self.assert_limit_is_lifted()

    def test_a_timeout_shows_the_ranks_even_if_the_search_is_off(self) -> None:
        result = self.run_command(*self.job(2, "ring", "--timeout", 3, "--mca", "deadlock_wait", 0))
        self.assert_report(
            result, 110, "mpirun: the job timed out after 3 s", *map(str, DEADLOCKS["ring"][1:])
        )

    def test_sigquit_shows_the_ranks(self) -> None:
        self.assert_view_on_sigquit()


@unittest.skipUnless(NETWORKS, "no network library")
class HangsOnHosts(DiagnosisTest):
    wrapper = ON_HOSTS

    def test_deadlocks_on_each_network(self) -> None:
        for network in NETWORKS:
            self.environment["SKUA_TRANSPORT"] = network
            for scenario in ("large_sends", "barrier", "others_finalize", "fence", "threads_joined"):
                with self.subTest(network=network, scenario=scenario):
                    self.assert_deadlock(scenario)

    def test_jobs_that_can_go_on(self) -> None:
        self.assert_all_go_on(["slow", "slow_turns", "threads_sleeping"])

    def test_a_stopped_rank(self) -> None:
        self.assert_stopped_rank_goes_on()

    def test_the_limit_on_unexpected_messages_gives_way(self) -> None:
        self.assert_limit_is_lifted()

    def test_sigquit_shows_the_ranks(self) -> None:
        self.assert_view_on_sigquit()

    @unittest.skipIf(SANITIZE, "a sanitizer handles the signal")
    def test_a_crash_names_its_host(self) -> None:
        result = self.run_command(*self.job(3, "one_segv"))
        self.assertEqual(result.returncode, 139, result)
        self.assertIn("stack of rank 1 on h2:", result.stderr)


@unittest.skipIf(SANITIZE, "a sanitizer handles the signals")
class Crashes(DiagnosisTest):
    def setUp(self) -> None:
        super().setUp()
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))

    def test_each_prints_one_trace_and_keeps_its_status(self) -> None:
        store = f"#0 store at {place_of('the crash')}"
        for scenario, number, frame in (
            ("segv", signal.SIGSEGV, store),
            ("one_segv", signal.SIGSEGV, store),
            ("segv_in_thread", signal.SIGSEGV, store),
            ("overflow", signal.SIGSEGV, "again and again"),
            ("wild_call", signal.SIGSEGV, "#0 ?? at 0x0"),
            ("abort", signal.SIGABRT, "std::function<void ()>::operator()() const"),
            ("in_malloc", signal.SIGABRT, "main at mishaps.cpp"),
            ("bus", signal.SIGBUS, "main at mishaps.cpp"),
            ("fpe", signal.SIGFPE, "main at mishaps.cpp"),
            ("ill", signal.SIGILL, "main at mishaps.cpp"),
        ):
            with self.subTest(scenario):
                result = self.run_command(*self.job(2, scenario))
                self.assertEqual(result.returncode, 128 + number, result)
                self.assertEqual(len(re.findall(r"stack of rank \d on \S+:", result.stderr)), 1, result)
                self.assertIn(frame if HAS_LINES else "#0", result.stderr)

    def test_without_mpirun(self) -> None:
        result = self.run_command(MISHAPS, "segv")
        self.assertEqual(result.returncode, -signal.SIGSEGV, result)
        self.assertRegex(result.stderr, r"^Skua MPI: signal 11 \(.*\), stack of rank 0 on \S+:\n  #0 ")

    def test_below_a_script(self) -> None:
        result = self.run_command(MPIRUN, "-n", 2, "sh", "-c", '"$0" segv; exit 5', MISHAPS)
        self.assertEqual((result.returncode, result.stderr.count("stack of rank")), (5, 1), result)

    def test_the_programs_handlers_stay(self) -> None:
        for scenario in ("handler_before", "handler_after"):
            with self.subTest(scenario):
                self.assert_fails(self.run_command(*self.job(2, scenario)), 42, "exited with status 42")

    def test_a_forked_child_is_not_the_rank(self) -> None:
        self.assert_fails(self.run_command(*self.job(1, "child_crashes")), 3, "exited with status 3")

    def test_it_can_be_turned_off(self) -> None:
        self.assert_fails(self.run_command(*self.job(2, "segv", "--mca", "crash_trace", 0)), 139, "signal 11")
