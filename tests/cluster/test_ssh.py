"""Launching through a real sshd. These run inside network.py, on 16 hosts."""

import os
from pathlib import Path

from cluster_support import ALLREDUCE, FIVE_RANKS, HOSTS, SOON, Launching, cut_link, hide
from foreign import needs_other_abis
from support import BUILD, MPIRUN

PRTERUN = Path(__file__).resolve().parents[2] / ".tools/peers/openmpi/bin/prterun"


class Jobs(Launching):
    def test_an_mpi_job(self) -> None:
        hostfile = self.write("hosts", "h1 slots=2\nroot@h2:1\n10.77.0.3 port=22 slots=2\n")
        self.assertEqual(self.output_of(MPIRUN, "--hostfile", hostfile, ALLREDUCE), FIVE_RANKS)

    def test_128_ranks_on_16_hosts(self) -> None:
        hosts = [f"h{number}" for number in range(1, 17)]
        options = ("--mca", "launcher_fanout", 3, "--bind-to", "none", "-ppn", 8, "-hosts", ",".join(hosts))
        result = self.run_command(MPIRUN, *options, ALLREDUCE)
        self.assertEqual(
            (result.returncode, result.stdout, result.stderr), (0, "128 ranks, sum 8128, 16 nodes\n", "")
        )
        # Only each host's sshd is left.
        self.wait_until(lambda: all(len(self.lines_of("ip", "netns", "pids", host)) == 1 for host in hosts))

    def test_by_prterun(self) -> None:
        if not os.access(PRTERUN, os.X_OK):
            self.skipTest(f"`scripts/setup ci` has not installed {PRTERUN}")
        self.environment["HWLOC_COMPONENTS"] = "-gl"
        options = ("--allow-run-as-root", "--bind-to", "none", "-x", "HWLOC_COMPONENTS", "-n", 5)
        self.assertEqual(self.output_of(PRTERUN, *options, *HOSTS, ALLREDUCE), FIVE_RANKS)

    def test_arguments_variables_and_folder_arrive_exactly(self) -> None:
        self.check_that_all_arrives_exactly()

    @needs_other_abis
    def test_prebuilt_programs(self) -> None:
        self.check_that_prebuilt_programs_load_skua(MPIRUN, "-H", "h1,h2")

    def test_daemons_listen_only_for_their_own_ranks(self) -> None:
        sockets = self.lines_of(MPIRUN, "-H", "h1", "ss", "-Hltun")
        addresses = [line.split()[4] for line in sockets]
        self.assertEqual([one for one in addresses if not one.startswith("127.")], ["10.77.0.1:22"])


class Failures(Launching):
    def test_an_unreachable_host(self) -> None:
        result = self.run_command(MPIRUN, "-H", "h1,10.77.0.200", "echo", "started")
        self.assert_fails(result, 1, "host 10.77.0.200: cannot start its daemon: ssh: connect to host")
        self.assertEqual(result.stdout, "")

    def test_a_program_or_folder_that_one_host_lacks(self) -> None:
        program = self.write("sub/program", "#!/bin/sh\necho started")
        program.chmod(0o755)
        hide(self, "h2", program.parent)
        result = self.run_command(MPIRUN, *HOSTS, program)
        self.assert_fails(result, 127, f"host h2: cannot find the program '{program}'")
        self.assertEqual(result.stdout, "")

        folder = self.write("sub/work/file", "").parent
        inside = ("env", "-C", folder, MPIRUN, "-H", "h2")
        self.assert_fails(self.run_command(*inside, "pwd"), 1, f"host h2: cannot start in {folder}")
        self.assertEqual(self.output_of(*inside, "--wdir", "/usr", "pwd"), "/usr\n")

    def test_a_host_without_skua(self) -> None:
        hide(self, "h2", BUILD / "bin")
        result = self.run_command(MPIRUN, *HOSTS, "true")
        self.assert_fails(result, 1, "host h2: cannot start its daemon")
        self.assertIn(str(MPIRUN), result.stderr)

    def test_a_dead_daemon(self) -> None:
        self.check_a_dead_daemon()

    def test_a_killed_mpirun(self) -> None:
        self.check_a_killed_mpirun()


class Last(Launching):
    """An sshd that was cut off keeps its session for a while."""

    def test_a_cut_link(self) -> None:
        job = self.start_family(*SOON)
        cut_link(self, "h2")
        self.assert_job_is_lost(job, "host h2: no answer for 3 s, so the link is cut")
