"""Launching in a real Slurm. These run inside network.py, on 3 hosts."""

import socket

from cluster_support import ALLREDUCE, FIVE_RANKS, SOON, Launching, command_lines, cut_link, hide
from foreign import needs_other_abis
from support import BUILD, MPIRUN

ALLOCATE = ("salloc", "--quiet", "--nodes=3")

# Stands in for srun. It notes the secret and the daemons' greetings, and holds those back until told.
SLOW_SRUN = """
read -r secret
echo "$secret" >secret
echo "$secret" | srun "$@" | {
  head -n 4 >greetings.part
  mv greetings.part greetings
  until [ -e go ]; do sleep 0.05; done
  cat greetings -
}
"""


class InSlurm(Launching):
    def setUp(self) -> None:
        super().setUp()
        # No daemon may be started through a remote shell.
        self.environment["SKUA_LAUNCHER_AGENT"] = "false"


class Jobs(InSlurm):
    def test_by_srun(self) -> None:
        self.assertEqual(self.output_of("srun", "--mpi=pmix", "-N3", "-n5", ALLREDUCE), FIVE_RANKS)

    def test_by_mpirun_within_salloc(self) -> None:
        self.assertEqual(self.output_of(*ALLOCATE, "-n5", MPIRUN, ALLREDUCE), FIVE_RANKS)

    @needs_other_abis
    def test_prebuilt_programs_by_srun(self) -> None:
        script = 'eval "$("$0" --env)"; exec srun --mpi=pmix -N2 -n2 "$1"'
        self.check_that_prebuilt_programs_load_skua("sh", "-c", script, BUILD / "bin/skua-info")

    @needs_other_abis
    def test_prebuilt_programs_by_mpirun(self) -> None:
        self.check_that_prebuilt_programs_load_skua(*ALLOCATE, MPIRUN, "-n", 2, "-ppn", 1)

    def test_by_mpirun_in_a_batch_script(self) -> None:
        script = f"'{MPIRUN}' sh -c 'echo $PMI_RANK $SLURMD_NODENAME $(hostname)' >out 2>&1; touch done"
        self.output_of("sbatch", "-N3", "--ntasks-per-node=2", "-c2", "-o/dev/null", "--wrap", script)
        self.wait_until((self.folder / "done").exists)
        self.assertEqual(
            sorted((self.folder / "out").read_text().splitlines()),
            [f"{rank} h{rank // 2 + 1} h{rank // 2 + 1}" for rank in range(6)],
        )


class InAnAllocation(InSlurm):
    def setUp(self) -> None:
        super().setUp()
        holder = self.start(*ALLOCATE, "-n6", "sh", "-c", "env | grep ^SLURM; echo; cat")
        self.addCleanup(self.finish, holder, "")
        while line := self.read_line(holder).rstrip("\n"):
            name, _, value = line.partition("=")
            self.environment[name] = value

    def test_arguments_variables_and_folder_arrive_exactly(self) -> None:
        self.check_that_all_arrives_exactly()

    def test_daemons_admit_only_who_holds_the_secret(self) -> None:
        self.environment["SKUA_LAUNCHER_SRUN"] = f"sh {self.write('slow-srun', SLOW_SRUN)}"
        job = self.start(MPIRUN, "--mca", "launcher_fanout", 1, "-H", "h1,h2", "hostname")
        self.wait_until((self.folder / "greetings").exists)
        secret = (self.folder / "secret").read_bytes().strip()
        self.assertNotIn(secret, command_lines())
        address, port = (self.folder / "greetings").read_text().split()[-2:]
        with socket.create_connection((address, int(port))) as stranger:
            stranger.sendall(b"x" * len(secret))
            self.assertEqual(stranger.recv(100), b"")
        (self.folder / "go").touch()
        self.assertEqual(sorted(self.finish(job).stdout.split()), ["h1", "h2"])

    def test_a_host_without_skua(self) -> None:
        hide(self, "h2", BUILD / "bin")
        result = self.run_command(MPIRUN, "true")
        self.assert_fails(result, 1, "cannot start a daemon")
        self.assertIn("h2", result.stderr)

    def test_a_dead_daemon(self) -> None:
        self.check_a_dead_daemon("--mca", "launcher_fanout", 1)

    def test_a_killed_mpirun(self) -> None:
        self.check_a_killed_mpirun()


class Last(InSlurm):
    """Slurm takes a while to trust a node that was cut off."""

    def test_a_cut_link(self) -> None:
        self.mpirun = (*ALLOCATE, MPIRUN)
        job = self.start_family(*SOON)
        cut_link(self, "h2")
        self.assert_job_is_lost(job, "host h2: no answer for 3 s, so the link is cut")
