"""What mpirun says and returns when ranks or hosts die, with the example as the program."""

import os
import signal
import unittest

from support import BUILD, LOCAL_SHELL, MPIRUN, NETWORKS, ON_LOOPBACK, RANK, CommandTest, Result, Word

SOLVER = BUILD / "examples/ulfm_solver"
TOLERANT = (MPIRUN, "--with-ft", "ulfm")
# Kills its host's daemon once the solver has died, and then stays, so that only the host's loss is told.
TAKES_ITS_HOST_ALONG = '"$@"; kill -KILL $PPID; exec sleep 600'


class Deaths(CommandTest):
    def solve(self, ranks: int, *deaths: Word) -> Result:
        return self.run_command(*TOLERANT, "-n", ranks, SOLVER, *deaths)

    def test_each_is_told_in_a_line_and_the_job_succeeds(self) -> None:
        result = self.solve(4, "0:3", "2:9")
        self.assertEqual(result.returncode, 0, result)
        self.assertIn("Solved on 2 ranks", result.stdout)
        first, second = result.stderr.splitlines()
        self.assertRegex(first, r"rank 0 .*killed by .*; the others go on$")
        self.assertRegex(second, r"rank 2 .*killed by .*; the others go on$")

    def test_a_job_without_survivors_fails(self) -> None:
        self.assertEqual(self.solve(2, "0:1", "1:2").returncode, 128 + signal.SIGKILL)

    def test_without_the_option_one_ends_the_job(self) -> None:
        self.assertIn("Solved on 2 ranks", self.output_of(MPIRUN, "-n", 2, SOLVER))
        self.assert_fails(self.run_command(MPIRUN, "-n", 2, SOLVER, "1:1"), 128 + signal.SIGKILL, "rank 1")

    def test_one_before_init_ends_the_job(self) -> None:
        result = self.run_command(*TOLERANT, "-n", 1, SOLVER, ":", "-n", 1, "sh", "-c", "exit 7")
        self.assert_fails(result, 7, "rank 1")

    def test_a_script_runs_one_program_after_another(self) -> None:
        program = BUILD / "tests/check/scenarios_mpi_abi"
        self.output_of(
            *TOLERANT, "-n", 2, "sh", "-ec", 'for turn in 1 2 3; do "$0" revocation; done', program
        )

    def test_one_between_two_programs_ends_the_job(self) -> None:
        script = '"$0"; if [ $PMI_RANK = 1 ]; then sleep 0.2; kill -KILL $$; fi; "$0"'
        result = self.run_command(*TOLERANT, "-n", 2, "sh", "-c", script, SOLVER)
        self.assertNotEqual(result.returncode, os.EX_OK, result)
        self.assertIn("rank 1", result.stderr)

    def test_one_inside_the_init_of_a_later_program_ends_the_job(self) -> None:
        script = '"$0"; if [ $PMI_RANK = 1 ]; then exec "$1" join raise=9; fi; "$0"'
        result = self.run_command(*TOLERANT, "-n", 6, "sh", "-c", script, SOLVER, RANK)
        self.assert_fails(result, 128 + signal.SIGKILL, "rank 1 was killed")

    def test_one_past_the_init_of_a_later_program_is_outlived(self) -> None:
        output = self.output_of(*TOLERANT, "-n", 3, "sh", "-c", '"$0"; exec "$0" 1:3', SOLVER)
        self.assertRegex(output, "(?s)Solved on 3 ranks.*Solved on 2 ranks")

    def test_an_unknown_kind_is_refused(self) -> None:
        result = self.run_command(MPIRUN, "--with-ft", "cr", "true")
        self.assertNotEqual(result.returncode, os.EX_OK)
        self.assertIn("'cr' is not one of ulfm", result.stderr)

    @unittest.skipUnless(NETWORKS, "needs UCX or libfabric")
    def test_a_lost_host_takes_only_its_own_ranks(self) -> None:
        self.environment |= ON_LOOPBACK
        result = self.run_command(
            *(*TOLERANT, "--launcher-exec", LOCAL_SHELL, "--bind-to", "none"),
            *("--host", "h1:2", "-n", 2, SOLVER, ":", "--host", "h2:2", "-n", 1, SOLVER, ":"),
            *("--host", "h2:2", "-n", 1, "sh", "-c", TAKES_ITS_HOST_ALONG, "sh", SOLVER, "3:0"),
        )
        self.assertEqual(result.returncode, 0, result)
        self.assertIn("Solved on 2 ranks", result.stdout)
        for rank in (2, 3):
            self.assertRegex(result.stderr, rf"rank {rank} .*is lost with host h2: .*; the others go on")
