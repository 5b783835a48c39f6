"""Jobs that spawn or meet others: their output, how their failures spread, and that nothing is left."""

import os
import signal
import subprocess

from support import ACTOR, MPIRUN, CommandTest, Word, is_running

LAUNCHERS: tuple[tuple[Word, ...], ...] = ((MPIRUN, "-n", 2), ())


class DynamicTest(CommandTest):
    def act(self, launcher: tuple[Word, ...], steps: str) -> subprocess.Popen[str]:
        return self.start(*launcher, ACTOR, *steps.split())


class Spawning(DynamicTest):
    def test_the_command_outlasts_the_children_and_forwards_their_output(self) -> None:
        for launcher in LAUNCHERS:
            (self.folder / "go").unlink(missing_ok=True)
            job = self.act(launcher, "spawn=1 disconnect -- print=parent disconnect print=parent await=go")
            self.assertEqual([self.read_line(job), self.read_line(job)], ["MPI_COMM_PARENT\n", "(none)\n"])
            self.assertRaises(subprocess.TimeoutExpired, job.wait, 0.2)
            self.write("go", "")
            result = self.finish(job)
            self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_freed_parent_is_gone(self) -> None:
        self.assertEqual(self.finish(self.act((), "spawn=1 -- free print=parent")).stdout, "(none)\n")

    def test_universe_size(self) -> None:
        self.assertEqual(self.output_of(ACTOR, "print=universe"), f"{len(os.sched_getaffinity(0))}\n")
        self.environment["MPIEXEC_UNIVERSE_SIZE"] = "30"
        steps = (ACTOR, "print=universe", "spawn=1", "--", "print=universe")
        self.assertEqual(self.lines_of(MPIRUN, "-n", 1, *steps), ["30", "30"])
        self.assertEqual(self.lines_of(MPIRUN, "-n", 1, "-usize", 9, *steps), ["9", "9"])

    def test_tags_name_the_job(self) -> None:
        job = self.act((MPIRUN, "-n", 1, "--tag-output"), "spawn=1 -- print=size")
        self.assertEqual(self.finish(job).stdout, "[2,0]<stdout>:1\n")

    def test_children_may_use_all_cpus(self) -> None:
        job = self.act(
            (MPIRUN, "-n", 1, "--bind-to", "hwthread"), "spawn=1 barrier -- print=pid await=go barrier"
        )
        self.assertEqual(os.sched_getaffinity(int(self.read_line(job))), os.sched_getaffinity(0))
        self.write("go", "")
        self.assertEqual(self.finish(job).returncode, 0)

    def test_a_failure_ends_connected_jobs_with_one_message(self) -> None:
        for steps, status, message in (
            ("spawn=1 barrier -- raise=9", 137, "actor_standard': rank 0 was killed by signal 9"),
            ("spawn=1 await=never -- exit=0", 1, "rank 0 exited without calling MPI_Finalize"),
            ("spawn=1 barrier -- spawn=1 barrier -- abort=7", 7, "MPI_Abort with error code 7"),
            ("spawn=2 abort=5 -- barrier", 5, "mpirun: rank"),
        ):
            self.assert_fails(self.finish(self.act(LAUNCHERS[0], steps)), status, message)
            self.assert_fails(self.finish(self.act((), steps)), 5 if status == 5 else 1, message)

    def test_a_disconnected_job_fails_alone(self) -> None:
        job = self.act((MPIRUN, "-n", 1), "spawn=1 disconnect await=go print=size -- disconnect abort=3")
        assert job.stderr
        self.assertIn("error code 3", job.stderr.readline())
        self.assertRaises(subprocess.TimeoutExpired, job.wait, 0.6)
        self.write("go", "")
        result = self.finish(job)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (3, "1\n", ""))

    def test_nothing_outlives_a_killed_command(self) -> None:
        for launcher in LAUNCHERS:
            for number in (signal.SIGTERM, signal.SIGKILL):
                job = self.act(launcher, "spawn=1 await=never -- print=pid await=never")
                child = int(self.read_line(job))
                job.send_signal(number)
                self.finish(job)
                self.assertFalse(is_running(child))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_singleton_shares_names_with_its_children(self) -> None:
        job = self.act((), "open publish=sea spawn=1 accept merge -- lookup=sea connect merge print=partners")
        self.assertEqual(self.finish(job).stdout, "1\n")


class SeparateJobs(DynamicTest):
    def serve(self, steps: str) -> tuple[subprocess.Popen[str], str]:
        server = self.act((), f"open publish=sea print=port {steps}")
        return server, self.read_line(server).strip()

    def test_they_meet_at_a_port(self) -> None:
        for servers in ((MPIRUN, "-n", 1), ()):
            server = self.act(servers, "open print=port" + " accept merge disconnect" * len(LAUNCHERS))
            port = self.read_line(server).strip()
            for launcher in LAUNCHERS:
                result = self.finish(self.act(launcher, f"connect={port} merge print=partners disconnect"))
                self.assertEqual((result.returncode, set(result.stdout.split())), (0, {"1"}), result)
            self.assertEqual(self.finish(server).returncode, 0)
            self.assert_fails(self.finish(self.act((), f"connect={port}")), 43, "the port is closed")

    def test_a_failure_ends_the_other_job(self) -> None:
        server, port = self.serve("accept raise=9")
        client = self.act(LAUNCHERS[0], f"connect={port} barrier")
        self.assert_fails(self.finish(client), 1, f"its rank 0 (process {server.pid}) ended without")

    def test_connecting_gives_up(self) -> None:
        _, port = self.serve("await=never")
        self.environment["SKUA_CONNECT_TIMEOUT"] = "0"
        self.assert_fails(self.finish(self.act((), f"connect={port}")), 43, "connect_timeout")

    def test_names_are_private_by_default(self) -> None:
        self.serve("await=never")
        for launcher in LAUNCHERS:
            self.assert_fails(self.finish(self.act(launcher, "lookup=sea")), 38, "name_scope")

    def test_a_scope_shares_names_while_their_publisher_lives(self) -> None:
        self.environment["SKUA_NAME_SCOPE"] = str(self.folder)
        server, port = self.serve("await=never")
        self.assertEqual(self.lines_of(*LAUNCHERS[0], ACTOR, "lookup=sea", "print=port"), [port, port])
        self.assert_fails(self.finish(self.act((), "open publish=sea")), 51, "published already")
        other_scope = (MPIRUN, "-n", 1, "--mca", "name_scope", self.folder / "other")
        self.assert_fails(self.finish(self.act(other_scope, "lookup=sea")), 38, "not published")
        server.kill()
        server.wait()
        self.assert_fails(self.finish(self.act((), "lookup=sea")), 38, "not published")
