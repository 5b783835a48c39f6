"""mpirun --check, what is caught without it, and programs under Valgrind and AddressSanitizer."""

import os
import shutil
import unittest
from pathlib import Path

from support import BUILD, HAS_LINES, MPIRUN, SANITIZE, CommandTest, Result, Word

SOURCES = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests/check"
SCENARIOS = PROGRAMS / "scenarios_mpi_abi"
VALGRIND = ("valgrind", "--quiet", "--error-exitcode=3", "--leak-check=full")

# For each scenario on two ranks, patterns for the finding and for its two sides. A star stands for the place.
REPORTS = {
    "function": (
        "the functions differ in collective call 1 on MPI_COMM_WORLD",
        "0: MPI_Allreduce",
        "1: MPI_Barrier",
    ),
    "form": ("the functions differ", "0: MPI_Barrier", "1: MPI_Ibarrier"),
    "root": ("the roots differ", "0: MPI_Bcast * has root 0", "1: MPI_Bcast * has root 1"),
    "operation": ("the operations differ", "0: * has MPI_SUM", "1: * has MPI_MAX"),
    "count": ("the amounts of data differ", "0: * has 3 MPI_INT", "1: * has 4 MPI_INT"),
    "no_room": ("amounts", "0: MPI_Bcast * has 1 MPI_INT", "1: MPI_Bcast * has 0 MPI_INT"),
    "no_data": ("amounts", "0: MPI_Bcast * has 0 MPI_INT", "1: MPI_Bcast * has 1 MPI_INT"),
    "type": ("the types differ", "0: MPI_Ibcast * has 2 MPI_INT", "1: * has 2 MPI_FLOAT"),
    "in_place": ("MPI_IN_PLACE differ", "0: * has a send buffer", "1: * has MPI_IN_PLACE"),
    "persistent": ("the roots differ", "0: MPI_Reduce_init", "1: MPI_Reduce_init"),
    "gatherv": ("amounts", "0: * receives 1 MPI_INT from rank 1", "1: * sends 2 MPI_INT to rank 0"),
    "scatter": ("amounts", "0: * sends 1 MPI_INT to rank 1", "1: * receives 2 MPI_INT from rank 0"),
    "allgatherv": ("arguments", r"0: * recvcounts\[0\] = 4", r"1: * recvcounts\[0\] = 8"),
    "alltoallv": ("amounts", "0: * receives 1 MPI_INT from rank 1", "1: * sends 0 MPI_INT to rank 0"),
    "reduce_scatter": ("arguments", r"0: * has recvcounts\[0\] = 1", r"1: * has recvcounts\[0\] = 2"),
    "neighbours": ("the types differ", "0: * receives 1 MPI_INT", "1: * sends 1 MPI_FLOAT"),
    "inter_root": ("on an intercommunicator of 2 ranks", "0: * has MPI_ROOT", "1: * has MPI_ROOT"),
    "constructor": ("the functions differ", "0: MPI_Comm_split", "1: MPI_Comm_dup"),
    "grid": ("arguments", r"0: * has dims\[0\] = 2", r"1: * has dims\[0\] = 1"),
    "group": ("arguments", r"0: * group\[0\] = 0", r"1: * group\[0\] = 1"),
    "window": ("the functions differ", "0: MPI_File_open", "1: MPI_Win_create_dynamic"),
    "alone": ("the functions differ", "0: MPI_Bcast", "1: MPI_Finalize"),
    "alone_in_copy": ("not called by all ranks", "0: MPI_Bcast", "1: MPI_Finalize"),
    "message": (r"tag 7 * \[types\]", "0: MPI_Send * sends 2 MPI_INT", "1: MPI_Recv * receives 4 MPI_FLOAT"),
    "bytes": (r"\[bytes\]", "0: * sends 2 MPI_INT", "1: * receives 8 MPI_BYTE"),
    "records": ("types", "0: * 2 of {1 MPI_INT, 1 MPI_DOUBLE}", "1: * 2 of {1 MPI_DOUBLE, 1 MPI_INT}"),
    "unexpected": ("types", "0: * sends 2 MPI_INT", "1: MPI_Recv * receives 1 MPI_DOUBLE"),
    "large": ("types", "0: * sends 100000 MPI_INT", "1: MPI_Irecv * receives 100000 MPI_FLOAT"),
    "change": ("a send buffer was changed", "MPI_Isend * sends 4 MPI_INT", "MPI_Waitall"),
    "change_in_collective": ("a send buffer was changed", "MPI_Iallreduce", "MPI_Waitall"),
    "overlap": ("two pending receives overlap", "MPI_Irecv * 4 MPI_INT", "MPI_Irecv * 2 MPI_INT"),
    "overlapping_blocks": ("two blocks of one receive buffer", "MPI_Allgatherv", "MPI_Allgatherv"),
    "type_in_loop": ("types differ in collective call 181 ", "0: * has 1 MPI_INT", "1: * has 1 MPI_FLOAT"),
    "function_in_loop": ("functions differ in collective call 181 ", "0: MPI_Allreduce", "1: MPI_Barrier"),
    "overlap_in_loop": ("two pending receives overlap", "MPI_Irecv", "MPI_Allreduce"),
    "send_in_loop": ("types", "0: MPI_Send * sends 1 MPI_FLOAT", "1: MPI_Recv * receives 1 MPI_INT"),
    "receive_in_loop": ("types", "0: MPI_Send * sends 1 MPI_INT", "1: MPI_Recv * receives 1 MPI_FLOAT"),
    "request": ("a request was never completed", "1: MPI_Irecv", "1: MPI_Finalize"),
}


class CheckTest(CommandTest):
    def checked(self, *words: Word, ranks: int = 2) -> Result:
        return self.run_command(MPIRUN, "-n", ranks, "--check", *words)

    def assert_reports(self, result: Result, *patterns: str) -> None:
        """Standard error has a line for each pattern, and no more."""
        lines = result.stderr.splitlines()
        self.assertEqual(len(lines), len(patterns), result)
        for line, pattern in zip(lines, patterns, strict=True):
            self.assertRegex(line, pattern.replace("*", ".*"))

    def assert_finds(self, result: Result, *patterns: str) -> None:
        self.assertEqual(result.returncode, 1, result)
        self.assert_reports(result, *patterns)

    def assert_clean(self, result: Result) -> None:
        self.assertEqual((result.returncode, result.stderr), (0, ""))


class Findings(CheckTest):
    def test_each_error(self) -> None:
        for scenario, patterns in REPORTS.items():
            with self.subTest(scenario):
                self.assert_finds(self.checked(SCENARIOS, scenario), *patterns)

    def test_one_report_among_many_ranks(self) -> None:
        self.assert_finds(self.checked(SCENARIOS, "count", ranks=5), "amounts", "MPI_INT", "MPI_INT")

    def test_one_rank_of_many_leaves_a_loop(self) -> None:
        result = self.checked(SCENARIOS, "type_in_loop", ranks=5)
        self.assert_finds(result, "call 181 ", "1: * has 1 MPI_FLOAT", "2: * has 1 MPI_INT")

    def test_survivors_may_go_different_ways(self) -> None:
        for ranks in (2, 4):
            result = self.checked("--with-ft", "ulfm", SCENARIOS, "death", ranks=ranks)
            self.assertEqual(result.returncode, 0, result)
            self.assert_reports(result, "the others go on")
        self.assert_clean(self.checked(SCENARIOS, "revocation"))

    def test_a_first_message_may_be_an_empty_answer(self) -> None:
        self.assert_clean(self.checked(SCENARIOS, "empty_answer"))

    def test_a_shrunk_communicator_is_checked(self) -> None:
        result = self.checked("--with-ft", "ulfm", SCENARIOS, "root_after_death", ranks=3)
        self.assert_finds(result, "the others go on", "the roots differ", "has root 0", "has root 1")

    def test_device_buffer(self) -> None:
        self.environment["SKUA_TEST_MEMORY"] = "test"
        self.assert_finds(self.checked(SCENARIOS, "change_on_device"), *REPORTS["change"])

    def test_every_abi(self) -> None:
        for program in PROGRAMS.glob("scenarios_mpi_*"):
            with self.subTest(program.name):
                self.assert_finds(self.checked(program, "message"), *REPORTS["message"])
                self.assert_finds(self.checked(program, "inter_root"), *REPORTS["inter_root"])
                self.assert_clean(self.checked(program, "correct", ranks=3))

    @unittest.skipUnless(HAS_LINES, "needs libbacktrace")
    def test_source_line(self) -> None:
        source = (SOURCES / "scenarios.cpp").read_text().splitlines()
        line = next(number for number, text in enumerate(source, 1) if '{"root",' in text)
        place = f"MPI_Bcast at scenarios.cpp:{line} has"
        self.assert_finds(self.checked(SCENARIOS, "root"), "roots", place, place)

    @unittest.skipUnless(
        HAS_LINES and (BUILD / "include/mpi_f08.mod").exists(), "needs Fortran and libbacktrace"
    )
    def test_fortran(self) -> None:
        self.output_of(BUILD / "bin/mpifort", "-g", *SANITIZE, SOURCES / "mismatch.f90", "-o", "mismatch")
        sides = (
            "MPI_Send at mismatch.f90:7 sends 4 MPI_INTEGER",
            "MPI_Recv at mismatch.f90:8 receives 4 MPI_REAL",
        )
        self.assert_finds(self.checked("./mismatch"), "types", *sides)

    def test_unfreed_handles_are_listed_once_and_are_no_error(self) -> None:
        result = self.checked(SCENARIOS, "handles", ranks=3)
        self.assertEqual(result.returncode, 0, result)
        lines = ("0 and 2 more: MPI_Comm_dup * made 3 communicators", "MPI_Type_vector * made 6 datatypes")
        self.assert_reports(result, "never freed", *lines)

    def test_skipping(self) -> None:
        self.environment["SKUA_CHECK_SKIP"] = "Bytes, changes,handles"
        for scenario in ("bytes", "change", "handles"):
            self.assert_clean(self.checked(SCENARIOS, scenario))
        self.assert_finds(self.checked(SCENARIOS, "message"), *REPORTS["message"])
        self.environment["SKUA_CHECK_SKIP"] = "typos"
        self.assertIn("'typos', but takes only collectives, types", self.checked(SCENARIOS, "bytes").stderr)

    def test_parameter(self) -> None:
        self.assert_clean(self.run_command(SCENARIOS, "change"))
        self.environment["SKUA_CHECK"] = "1"
        self.assert_finds(self.run_command(SCENARIOS, "change"), *REPORTS["change"])

    def test_reductions_that_differ_fail_without_it(self) -> None:
        for scenario in ("count", "short_operand", "count_on_board", "operation_on_board"):
            result = self.run_command(MPIRUN, "-n", 2, SCENARIOS, scenario)
            self.assertNotEqual(result.returncode, 0, result)
            self.assert_reports(result, "MPI_(Allr|R)educe: *(bytes|operation)")

    def test_counts_of_which_one_is_zero_end_the_job_without_it(self) -> None:
        for scenario, report in (("no_room", "rank 0 has sent data in an earlier"), ("no_data", "MPI_Bcast")):
            result = self.run_command(MPIRUN, "-n", 2, SCENARIOS, scenario)
            self.assertNotEqual(result.returncode, 0, result)
            self.assertIn(report, result.stderr)


@unittest.skipIf(SANITIZE, "needs the ordinary library")
class MemoryCheckers(CheckTest):
    needs_valgrind = unittest.skipUnless(
        shutil.which("valgrind") and os.environ["TEST_MEMCHECK"] == "1", "needs Valgrind"
    )

    @needs_valgrind
    def test_correct_program_under_valgrind(self) -> None:
        self.assert_clean(self.run_command(MPIRUN, "-n", 2, *VALGRIND, SCENARIOS, "correct"))
        self.assert_clean(self.checked(*VALGRIND, SCENARIOS, "correct"))

    @needs_valgrind
    def test_valgrind_finds_misused_buffers(self) -> None:
        for scenario, error in (
            ("undefined", "Uninitialised byte"),
            ("early_read", "Invalid read of size 4"),
        ):
            result = self.checked(*VALGRIND, SCENARIOS, scenario, ranks=1)
            self.assertEqual(result.returncode, 3, result)
            self.assertEqual(result.stderr.count(error), 1, result)
            self.assertIn("scenarios.cpp", result.stderr)

    @needs_valgrind
    def test_heap_profilers(self) -> None:
        for tool in ("massif", "dhat"):
            self.output_of(MPIRUN, "-n", 1, "valgrind", f"--tool={tool}", "true")

    def test_correct_program_with_address_sanitizer(self) -> None:
        for option in ((), ("--check",)):
            self.assert_clean(
                self.run_command(MPIRUN, "-n", 2, *option, PROGRAMS / "scenarios_asan", "correct")
            )
