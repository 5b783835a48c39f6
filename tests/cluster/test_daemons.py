"""A job on several hosts that are all this machine, which takes no privilege."""

import os
import pty
import signal
import sys
from collections import Counter

from cluster_support import HOSTS, PROBE, SOON, Launching
from support import BUILD, LOCAL_SHELL, MPIRUN, PATIENCE, RANK, Word, is_running, state_of
from test_output import LONG_LINES

ONE_HOST_OF = BUILD / "tests/cluster/one_host_of"
WHERE = ("sh", "-c", "echo $PMI_RANK $PMIX_HOSTNAME $MPI_LOCALRANKID/$MPI_LOCALNRANKS")


class InAChain(Launching):
    """mpirun starts h1, that starts h2, and so on, so every message has to be routed."""

    mpirun = (MPIRUN, "--mca", "launcher_fanout", 1)

    def setUp(self) -> None:
        super().setUp()
        self.use_agent("")

    def use_agent(self, cases: str) -> None:
        agent = self.write("agent", f'#!/bin/sh\ncase $1 in {cases} esac\nexec "{LOCAL_SHELL}" "$@"\n')
        agent.chmod(0o755)
        self.environment["SKUA_LAUNCHER_AGENT"] = str(agent)

    def job(self, *words: Word) -> list[str]:
        return self.lines_of(*self.mpirun, *words)


class Start(InAChain):
    def test_ranks_run_where_they_are_placed(self) -> None:
        self.assertEqual(
            self.job("-H", "h1:2,localhost", *WHERE, ":", "-H", "h2,H1", *WHERE),
            ["0 h1 0/3", "1 h1 1/3", f"2 {os.uname().nodename} 0/1", "3 h2 0/1", "4 h1 2/3"],
        )

    def test_arguments_variables_and_folder_arrive_exactly(self) -> None:
        self.check_that_all_arrives_exactly()

    def test_daemons_form_a_tree(self) -> None:
        self.use_agent(f'*) echo $PPID >>"{self.folder}/starters";;')
        hosts = ",".join(f"h{number}" for number in range(7))
        self.assertEqual(len(self.job("--mca", "launcher_fanout", 2, "-H", hosts, *WHERE)), 7)
        starters = Counter((self.folder / "starters").read_text().split())
        self.assertEqual(sorted(starters.values()), [1, 2, 2, 2])

    def test_a_host_without_ranks_is_left_alone(self) -> None:
        self.use_agent("h2) exit 255;;")
        self.assertEqual(self.job("-H", "h1:2,h2:2", "-n", 1, *WHERE), ["0 h1 0/1"])

    def test_a_talkative_login_does_no_harm(self) -> None:
        self.use_agent("*) seq 50000; printf Welcome; echo Warning >&2;;")
        result = self.run_command(*self.mpirun, "-H", "h1", *WHERE)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "0 h1 0/1\n", ""))

    def test_each_host_counts_and_binds_its_own_cpus(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(cpus) < 2:
            self.skipTest("needs two CPUs")
        pin = "taskset -pc {} $$ >/dev/null".format
        self.use_agent(f"h1) {pin(cpus[1])};; h2) {pin(f'{cpus[0]},{cpus[1]}')};;")
        options = ("--hostfile", self.write("hosts", "h1\nh2\n"), "--use-hwthread-cpus", "--report-bindings")
        report = self.run_command(*self.mpirun, *options, "true").stderr
        self.assertEqual(
            [line.partition(" [")[0] for line in report.splitlines()],
            [
                f"mpirun: rank {rank} on {host} is bound to CPUs {cpu}"
                for rank, (host, cpu) in enumerate([("h1", cpus[1]), ("h2", cpus[0]), ("h2", cpus[1])])
            ],
        )

    def test_each_host_deals_its_own_gpus(self) -> None:
        self.environment["SKUA_ACCELERATOR"] = "test"
        options = ("-H", "h1,h2:2", "--gpu-isolate", "-l")
        self.assertEqual(self.job(*options, "printenv", "CUDA_VISIBLE_DEVICES"), ["[0] 0", "[1] 0", "[2] 1"])

    def test_libraries_are_redirected(self) -> None:
        self.assertEqual(
            self.job("-H", "h1,h2", "printenv", "LD_AUDIT"), [f"{BUILD}/lib/skua/redirect.so"] * 2
        )


class Services(InAChain):
    def assert_all_print(self, steps: str, *lines: str) -> None:
        expected = sorted(f"{rank}: {line}" for rank in range(5) for line in lines)
        self.assertEqual(self.job(*HOSTS, PROBE, *steps.split()), expected)

    def test_job_data_tells_where_every_rank_is(self) -> None:
        self.assertEqual(self.job("-H", "h1:2,h2,h1,h3", RANK, "hosts", "leave"), ["h1 h1 h2 h1 h3"] * 5)
        self.assertEqual(self.job("-H", "h1,h2,h1", PROBE, "peers"), ["0: 0,2", "1: 1", "2: 0,2"])

    def test_a_rank_of_a_huge_job_takes_little_more_memory(self) -> None:
        def last_host_and_kibibytes(ranks: int) -> list[str]:
            return self.output_of(ONE_HOST_OF, ranks, RANK, f"host={ranks - 1}", "memory", "leave").split()

        small, huge = last_host_and_kibibytes(128), last_host_and_kibibytes(2**20)
        self.assertEqual((small[0], huge[0]), ("node0", "node8191"))
        self.assertLess(int(huge[1]) - int(small[1]), 8192)

    def test_a_fence_collects_data_only_if_asked(self) -> None:
        self.assert_all_print("put=a collect known=a", "a0 a1 a2 a3 a4")
        self.assertEqual(self.job("-H", "h1,h2", PROBE, "put=a", "fence", "0:known=a"), ["0: a0 NOT-FOUND"])

    def test_a_fence_waits_for_all_its_ranks_and_no_others(self) -> None:
        late = "4:run=sleep 0.2; touch {}".format
        steps = (late("a"), "fence", "run=test -e a", late("b"), "fence=2,4", "2:run=test -e b", "fence=0,1")
        self.job(*HOSTS, PROBE, *steps)

    def test_a_value_is_awaited_and_outlasts_its_rank(self) -> None:
        steps = ("put=a", "2:run=sleep 0.3", "put=b", "0:get=b", "put=c", "0:run=sleep 0.3", "0:get=c")
        self.assertEqual(self.job("-H", "h1,h2,h3", PROBE, *steps), ["0: b0 b1 b2", "0: c0 c1 c2"])

    def test_names_are_shared(self) -> None:
        steps = "0:publish=a fence 1:publish=a 1:lookup=a 1:unpublish=a fence 0:lookup=a"
        self.assertEqual(
            self.job("-H", "h1,h2", PROBE, *steps.split()),
            [
                "lookup NOT-FOUND",
                "lookup from 0",
                "publish DUPLICATE KEY",
                "publish SUCCESS",
                "unpublish SUCCESS",
            ],
        )

    def test_spawned_ranks_take_free_slots_or_named_hosts(self) -> None:
        for step, hosts in (("spawn", "h1 h2 h1"), ("spawn=h3,h4:2", "h3 h4 h4")):
            self.assertEqual(
                self.job("-H", "h1:2,h2", "-n", 1, PROBE, step),
                [f"child {rank} on {host}" for rank, host in enumerate(hosts.split())],
            )

    def test_a_spawn_onto_a_bad_host_fails_alone(self) -> None:
        self.use_agent("bad) exit 255;;")
        self.assertEqual(
            self.job("-H", "h1", PROBE, "spawn=bad", "spawn=h2"),
            [*(f"child {rank} on h2" for rank in range(3)), "no children"],
        )


class Streams(InAChain):
    def test_input_reaches_its_rank(self) -> None:
        text = "".join(f"{number}\n" for number in range(500_000))
        job = self.start(*self.mpirun, *HOSTS, "--stdin", 3, "cat")
        self.assertTrue(self.finish(job, text).stdout == text)

    def test_endless_input_that_is_not_read(self) -> None:
        with open("/dev/zero") as zeros:
            self.output_of(*self.mpirun, *HOSTS, "sleep", "0.2", stdin=zeros)

    def test_a_prompt_shows_before_its_answer(self) -> None:
        job = self.start(
            *self.mpirun, "-l", "-H", "h1", "sh", "-c", "printf 'Name? '; read -r name; echo $name >&2"
        )
        assert job.stdout
        self.assertEqual(job.stdout.read(10), "[0] Name? ")
        self.assertEqual(self.finish(job, "Ada\n").stderr, "[0] Ada\n")

    def test_lines_stay_whole(self) -> None:
        lines = self.job(*HOSTS, sys.executable, "-Sc", LONG_LINES)
        self.assertEqual(Counter(lines), {rank * 90000: 20 for rank in "01234"})

    def test_ranks_have_a_terminal_if_mpirun_has(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.output_of(*self.mpirun, "-H", "h1", "test", "-t", 1, stdout=terminal)

    def test_a_stalled_reader_holds_back_output_but_not_failures(self) -> None:
        failing = ("sh", "-c", "until [ -s id ]; do sleep 0.05; done; sleep 0.3; exit 3")
        job = self.start(
            *self.mpirun, "-H", "h1", "sh", "-c", "echo $$ >id; exec yes", ":", "-H", "h2", *failing
        )
        mark = self.folder / "id"
        self.wait_until(lambda: mark.exists() and mark.stat().st_size > 0)
        self.wait_until(lambda: not is_running(int(mark.read_text())))
        result = self.finish(job)
        self.assert_fails(result, 3, "rank 1 on h2 exited with status 3")
        self.assertLess(len(result.stdout), 1_000_000, "the writer was not held back")

    def test_a_stalled_reader_does_not_outlast_the_timeout(self) -> None:
        self.assertEqual(self.start(*self.mpirun, "--timeout", 1, *HOSTS, "yes").wait(PATIENCE), 110)


class Ends(InAChain):
    def test_failed_ranks(self) -> None:
        for steps, status, message in (
            ("join 2:exit=3 hang", 3, "rank 2 on h2 exited with status 3"),
            ("join 4:raise=9 hang", 137, "rank 4 on h3 was killed by signal 9"),
            ("join 3:exit=0 hang", 1, "rank 3 on h3 exited without calling MPI_Finalize"),
            ("2:exit=0 join hang", 1, "rank 2 on h2 exited without calling MPI_Init"),
            ("join 4:abort=7 hang", 7, "the probe gives up"),
        ):
            self.assert_fails(self.run_command(*self.mpirun, *HOSTS, RANK, *steps.split()), status, message)

    def test_signals_reach_the_ranks(self) -> None:
        job = self.start_family()
        rank = self.family["h3"][2]
        job.send_signal(signal.SIGTSTP)
        self.wait_until(lambda: state_of(rank) == state_of(job.pid) == "T")
        job.send_signal(signal.SIGCONT)
        self.wait_until(lambda: state_of(rank) != "T")
        job.terminate()
        self.assert_fails(self.finish(job), 143, "ended by signal 15")
        self.assertFalse(self.family_runs())

    def test_a_killed_mpirun(self) -> None:
        self.check_a_killed_mpirun()

    def test_a_dead_daemon(self) -> None:
        self.check_a_dead_daemon()

    def test_a_daemon_that_is_told_to_end(self) -> None:
        job = self.start_family()
        os.kill(self.family["h3"][0], signal.SIGTERM)
        self.assert_job_is_lost(job, "host h3: its daemon got signal 15")

    def test_a_host_that_stops(self) -> None:
        job = self.start_family(*SOON)
        os.kill(self.family["h2"][1], signal.SIGSTOP)
        self.assert_job_is_lost(job, "host h2 (reached from h1): no answer for 3 s")

    def test_hosts_that_cannot_start(self) -> None:
        self.use_agent(
            "shut) echo Go away. >&2; exit 255;; mute) exec sleep 600;; old) printf '\\nskua-daemon 0.0\\n';;"
        )
        cases: list[tuple[tuple[Word, ...], int, str]] = [
            (("-H", "h1,shut"), 1, "host shut (reached from h1): cannot start its daemon: Go away."),
            (
                ("-H", "mute", "--mca", "launcher_host_timeout", 1),
                1,
                "cannot start its daemon: no answer for 1 s",
            ),
            (("-H", "old"), 1, "host old: cannot start its daemon: Skua's version is 0.0 there"),
            (("-H", "h1", "-launcher-exec", "absent"), 1, "cannot find the program 'absent'"),
            (("-H", "h1", "./absent", ":", "-H", "h2"), 127, "host h1: cannot find the program './absent'"),
            (("-H", "h1", "--cpu-set", 60000), 1, "host h1: the slot is '60000'"),
        ]
        for words, status, message in cases:
            result = self.run_command(*self.mpirun, *words, "echo", "started")
            self.assert_fails(result, status, message)
            self.assertEqual(result.stdout, "")
