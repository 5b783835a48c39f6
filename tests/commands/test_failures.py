"""How a job ends, and that nothing of it is left."""

import os
import signal
import subprocess

from support import MPIRUN, RANK, CommandTest, Word, is_running, state_of

# Prints the ids of the supervisor, the rank, a child, and a daemon that has left the rank's session.
FAMILY = """
trap '' TERM
sleep 600 & child=$!
daemon=$(setsid sleep 600 >/dev/null & echo $!)
echo $PPID $$ $child $daemon
read -r status && exit $status
wait
"""


class FailedRanks(CommandTest):
    def assert_job_fails(self, steps: str, status: int, message: str) -> None:
        self.assert_fails(self.run_command(MPIRUN, "-n", 3, RANK, *steps.split()), status, message)

    def test_exit_status(self) -> None:
        self.assert_job_fails("exchange 1:exit=3 hang", 3, "rank 1 exited with status 3")

    def test_signal(self) -> None:
        self.assert_job_fails("exchange 2:raise=9 hang", 137, "rank 2 was killed by signal 9")

    def test_exit_without_finalize(self) -> None:
        self.assert_job_fails("exchange 1:exit=0 hang", 1, "rank 1 exited without calling MPI_Finalize")

    def test_exit_while_others_wait_in_init(self) -> None:
        self.assert_job_fails("1:exit=0 exchange", 1, "rank 1 exited without calling MPI_Init")

    def test_a_rank_that_begins_another_session_waits_for_nobody(self) -> None:
        self.output_of(MPIRUN, "-n", 2, RANK, "exchange", "leave", "0:join", "0:leave")

    def test_abort_at_any_time(self) -> None:
        for steps in ("1:abort=7 exchange", "exchange 1:abort=7 hang", "exchange leave 1:abort=7 hang"):
            self.assert_job_fails(steps, 7, "the probe gives up")

    def test_all_ranks_abort_with_one_message(self) -> None:
        self.assert_job_fails("exchange abort=7", 7, "the probe gives up")

    def test_abort_codes(self) -> None:
        for code, status in ((0, 0), (256, 1), (-1, 255)):
            self.assert_job_fails(f"exchange 0:abort={code} hang", status, "the probe gives up")
            self.assert_fails(self.run_command(RANK, f"abort={code}"), status, "the probe gives up")

    def test_others_finish_after_a_finalized_rank_fails(self) -> None:
        result = self.run_command(
            MPIRUN, "-n", 2, RANK, "exchange", "leave", "1:exit=4", "run=sleep 1", "print=saved"
        )
        self.assert_fails(result, 4, "rank 1 exited with status 4")
        self.assertIn("saved\n", result.stdout)

    def test_lines_printed_before_a_crash_are_kept(self) -> None:
        self.assertEqual(
            self.run_command(MPIRUN, "-n", 1, RANK, "join", "print=last", "raise=9").stdout, "last\n"
        )


class BadRequests(CommandTest):
    def test_each_gives_one_line_and_starts_nothing(self) -> None:
        self.write("plain", "")
        self.write("orphan", "#!/no/such/shell\n").chmod(0o755)
        self.write("hosts", "localhost\nfar slots=two\n")
        self.write("crowd", "localhost\n" * 65537)
        self.write("endless", "a" * (2**20 + 1))
        cases: list[tuple[tuple[Word, ...], int, str]] = [
            (("--frob", "echo"), 1, "unknown option --frob"),
            (("-n", 2, "echo", ":", "./missing"), 127, "cannot find the program './missing'"),
            (("-n", 2, "./plain"), 126, "is not an executable file"),
            (("-n", 2, "./orphan"), 127, "cannot find the interpreter"),
            (("--wdir", "nowhere", "echo"), 1, "cannot start in nowhere"),
            (("--hostfile", "hosts", "echo"), 1, "hosts:2: slots is 'two'"),
            (("--hostfile", "absent", "echo"), 1, "cannot read absent"),
            (("-n", 10**12, "echo"), 1, "from 1 to 1048576"),
            (("-n", 65536, "echo"), 1, "a host runs at most 65535 ranks"),
            (("--hostfile", "crowd", "echo"), 1, "crowd:65537: a hostfile has at most 65536 hosts"),
            (("--hostfile", "endless", "echo"), 1, "endless:1: the line is longer than 1 MiB"),
            (("--bind-to", "user:" + "0-65535," * 10000, "echo"), 1, "a list has more than 65536 CPUs"),
        ]
        for words, status, message in cases:
            with self.subTest(words=words):
                result = self.run_command(MPIRUN, *words)
                self.assert_fails(result, status, message)
                self.assertEqual(result.stdout, "")

    def test_a_bad_parameter_is_reported_once(self) -> None:
        self.environment["SKUA_LANES"] = "many"
        self.assert_fails(self.run_command(MPIRUN, "-n", 3, RANK, "join"), 1, "SKUA_LANES: lanes is 'many'")


class NothingIsLeft(CommandTest):
    def start_family(self, *options: Word) -> subprocess.Popen[str]:
        job = self.start(MPIRUN, *options, "-n", 2, "sh", "-c", FAMILY, start_new_session=True)
        self.family = [int(word) for _ in range(2) for word in self.read_line(job).split()]
        self.assertEqual(len(self.family), 8)
        return job

    def assert_nothing_left(self) -> None:
        self.assertEqual([process for process in self.family if is_running(process)], [])
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_after_a_rank_fails(self) -> None:
        self.assert_fails(self.finish(self.start_family(), "5\n"), 5, "rank 0 exited with status 5")
        self.assert_nothing_left()

    def test_after_a_timeout(self) -> None:
        self.assert_fails(self.finish(self.start_family("--timeout", 2)), 110, "timed out after 2 s")
        self.assert_nothing_left()

    def test_after_a_signal_that_ranks_ignore(self) -> None:
        job = self.start_family()
        job.terminate()
        self.assert_fails(self.finish(job), 143, "ended by signal 15")
        self.assert_nothing_left()

    def test_after_mpirun_and_its_group_are_killed(self) -> None:
        os.killpg(self.start_family().pid, signal.SIGKILL)
        self.wait_until(lambda: not any(map(is_running, self.family)))
        self.assert_nothing_left()

    def test_after_the_supervisor_is_killed(self) -> None:
        job = self.start_family()
        os.kill(self.family[0], signal.SIGKILL)
        self.assert_fails(self.finish(job), 137, "supervisor was killed")
        self.assert_nothing_left()

    def test_after_success(self) -> None:
        result = self.run_command(
            MPIRUN, "--mca", "launcher_linger", 0, "-n", 1, "sh", "-c", "sleep 600 & echo $!"
        )
        self.assert_fails(result, 0, "killed background processes")
        self.assertFalse(is_running(int(result.stdout)))

    def test_background_work_gets_time_to_finish(self) -> None:
        script = "(sleep 0.2; echo late) &"
        self.assertEqual(
            self.lines_of(MPIRUN, "--mca", "launcher_linger", 50000, "-n", 1, "sh", "-c", script), ["late"]
        )


class Signals(CommandTest):
    def test_ranks_get_them(self) -> None:
        script = """trap 'echo usr1' USR1; trap 'echo saved; exit' INT
            echo ready; while :; do sleep 0.05; done 2>&-"""
        job = self.start(MPIRUN, "--mca", "launcher_kill_delay", 50000, "-n", 2, "sh", "-c", script)
        for expected, reply in (("ready\n", signal.SIGUSR1), ("usr1\n", signal.SIGINT), ("saved\n", 0)):
            self.assertEqual([self.read_line(job), self.read_line(job)], [expected] * 2)
            job.send_signal(reply)
        self.assert_fails(self.finish(job), 130, "ended by signal 2")

    def test_a_job_stops_and_continues(self) -> None:
        job = self.start(MPIRUN, "-n", 1, "sh", "-c", "echo $$; read -r word; echo $word")
        rank = int(self.read_line(job))
        job.send_signal(signal.SIGTSTP)
        self.wait_until(lambda: state_of(rank) == state_of(job.pid) == "T")
        job.send_signal(signal.SIGCONT)
        self.assertEqual(self.finish(job, "on\n").stdout, "on\n")

    def test_a_job_under_nohup_outlives_the_terminal(self) -> None:
        job = self.start("nohup", MPIRUN, "-n", 1, "sh", "-c", "echo ready; read -r word; sleep 0.2")
        self.read_line(job)
        job.send_signal(signal.SIGHUP)
        self.assertEqual(self.finish(job, "\n").returncode, 0)
