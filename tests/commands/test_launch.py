"""What ranks are given, and how they find each other."""

import os
import resource
import signal
import sys

from support import BUILD, MPIRUN, RANK, CommandTest

SHOW_CPUS = (
    sys.executable,
    "-Sc",
    "import os; print(os.environ['PMI_RANK'], sorted(os.sched_getaffinity(0)))",
)


class Ranks(CommandTest):
    def test_every_rank_gets_every_card(self) -> None:
        rows = [line.split() for line in self.lines_of(MPIRUN, "-n", 9, RANK, "exchange", "leave")]
        self.assertEqual([row[0] for row in rows], [str(rank) for rank in range(9)])
        for row in rows:
            self.assertEqual(row[2:], [other[1] for other in rows])

    def test_programs_share_one_job(self) -> None:
        steps = (RANK, "describe", "leave")
        self.assertEqual(
            self.lines_of(BUILD / "bin/mpiexec", "-n", 1, *steps, ":", "-np", 2, *steps),
            [f"rank {rank} of 3, 3 local, app {app}" for rank, app in enumerate([0, 1, 1])],
        )

    def test_a_script_runs_programs_one_after_the_other(self) -> None:
        lines = self.lines_of(MPIRUN, "-n", 2, "sh", "-c", '"$0" exchange leave; "$0" exchange leave', RANK)
        for rank, own, *cards in (line.split() for line in lines):
            self.assertEqual(cards[int(rank)], own)
        self.assertEqual(len({line.split(maxsplit=2)[2] for line in lines}), 2)

    def test_rank_variables_of_other_launchers(self) -> None:
        ranks = "OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_LOCAL_RANK PMI_RANK MPI_LOCALRANKID"
        ranks += " MV2_COMM_WORLD_LOCAL_RANK"
        sizes = "OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_SIZE PMI_SIZE MPI_LOCALNRANKS"
        self.assertEqual(self.lines_of(MPIRUN, "-n", 3, "printenv", *ranks.split()), sorted("012" * 5))
        self.assertEqual(self.lines_of(MPIRUN, "-n", 3, "printenv", *sizes.split()), ["3"] * 12)

    def test_arguments_variables_and_folder_arrive_exactly(self) -> None:
        odd = "a b\t'\"$x;*=\\"
        self.write("sub/show", '#!/bin/sh\nprintf "%s|" "$1" "$A" "$B" "$C" "$SKUA_LANES" "$PWD"').chmod(
            0o755
        )
        options = ("-x", f"A={odd}", "-genv", "B", odd, "-env", "C", "", "--mca", "lanes", 2, "--wdir", "sub")
        self.assertEqual(
            self.output_of(MPIRUN, "-n", 1, *options, "--mca", "btl", "self,sm", "show", odd),
            f"{odd}|{odd}|{odd}||2|{self.folder}/sub|",
        )

    def test_ranks_inherit_nothing_of_the_launchers_own(self) -> None:
        probe = (
            "sh",
            "-c",
            "ls /proc/$$/fd; grep '^Sig[BI]' /proc/self/status; ulimit -n; env | grep -c 'HWLOC\\|_MCA_'; :",
        )
        with open(os.devnull) as extra:
            alone = self.output_of(*probe, pass_fds=[extra.fileno()])
            self.assertEqual(self.output_of(MPIRUN, "-n", 1, *probe, pass_fds=[extra.fileno()]), alone)

    def test_the_thread_of_pmix_takes_no_signal(self) -> None:
        self.assertEqual(
            self.lines_of(MPIRUN, "-n", 1, RANK, "join", "sigwait", "leave"), [f"got {signal.SIGUSR1}"]
        )

    def test_a_low_file_limit_is_raised_or_reported(self) -> None:
        job = (MPIRUN, "-n", 20, RANK, "exchange", "leave")
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        self.assertEqual(len(self.lines_of("prlimit", f"--nofile=32:{hard}", *job)), 20)
        self.assert_fails(self.run_command("prlimit", "--nofile=32", *job), 1, "`ulimit -Hn` is 32")

    def test_help_and_version(self) -> None:
        self.assertIn("-n, -np, -c N", self.output_of(MPIRUN, "--help"))
        self.assertRegex(self.output_of(MPIRUN, "--version"), r"^mpirun \(Skua MPI\) \d+\.\d+\.\d+\n")


class Binding(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.cpus = sorted(os.sched_getaffinity(0))[-2:]
        if len(self.cpus) < 2:
            self.skipTest("needs two CPUs")
        self.mpirun = ("taskset", "-c", ",".join(map(str, self.cpus)), MPIRUN)

    def test_ranks_split_the_allowed_cpus(self) -> None:
        self.assertEqual(self.lines_of(*self.mpirun, "-n", 1, *SHOW_CPUS), [f"0 {self.cpus}"])
        shares = [line[2:] for line in self.lines_of(*self.mpirun, "-n", 2, *SHOW_CPUS)]
        self.assertCountEqual(shares, [f"[{cpu}]" for cpu in self.cpus])

    def test_more_ranks_than_cpus_run_unbound(self) -> None:
        self.assertEqual(
            self.lines_of(*self.mpirun, "-n", 3, *SHOW_CPUS), [f"{rank} {self.cpus}" for rank in range(3)]
        )

    def test_bindings_are_reported(self) -> None:
        result = self.run_command("taskset", "-c", self.cpus[1], MPIRUN, "--report-bindings", "true")
        self.assertRegex(result.stderr, rf"^mpirun: rank 0 on \S+ is bound to CPUs {self.cpus[1]} \[B\]\n$")


class OtherOrigins(CommandTest):
    ALONE = "rank 0 of 1, 1 local, app 0"

    def test_without_a_launcher_a_program_is_one_rank(self) -> None:
        self.assertEqual(self.lines_of(RANK, "describe", "leave"), [self.ALONE])
        self.assertNotEqual(self.output_of(RANK, "name"), self.output_of(RANK, "name"))

    def test_a_launcher_without_pmix_is_refused(self) -> None:
        for variable in ("PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"):
            self.assert_fails(
                self.run_command("env", f"{variable}=4", RANK, "join"), 1, f"without PMIx ({variable}=4)"
            )
            self.assertEqual(self.lines_of("env", f"{variable}=1", RANK, "describe"), [self.ALONE])
            self.assertEqual(
                self.lines_of("env", f"{variable}=4", "SKUA_SINGLETON=1", RANK, "describe"), [self.ALONE]
            )

    def test_a_ranks_child_is_a_job_of_its_own(self) -> None:
        lines = self.lines_of(MPIRUN, "-n", 2, RANK, "join", f"run='{RANK}' describe leave", "leave")
        self.assertEqual(lines, [self.ALONE] * 2)

    def test_a_rank_starts_another_job(self) -> None:
        inner = f"0:run='{MPIRUN}' -n 3 '{RANK}' describe leave"
        self.assertEqual(
            self.lines_of(MPIRUN, "-n", 2, RANK, "join", inner, "leave"),
            [f"rank {rank} of 3, 3 local, app 0" for rank in range(3)],
        )

    def test_the_jobs_public_name_does_not_admit_a_client(self) -> None:
        script = 'PMIX_NAMESPACE=$("$0" name leave) "$0" describe leave 2>&1; echo "status $?"'
        output = self.output_of(MPIRUN, "-n", 1, "sh", "-c", script, RANK)
        self.assertIn("cannot reach the launcher", output)
        self.assertTrue(output.endswith("status 1\n"), output)
