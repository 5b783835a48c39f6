"""Jobs in containers, under limits, and beside other jobs and users."""

import os
import subprocess
import sys
from pathlib import Path

from support import BUILD, MPIRUN, TENANT, CommandTest, Word

MIX = BUILD / "tests/programs/mix"
WORK = ("exchange", "window", "finalize", "print=done")
OWN_PIDS = ("unshare", "--pid", "--fork", "--mount-proc")
OWNER, STRANGER = (("setpriv", f"--reuid={id}", f"--regid={id}", "--clear-groups") for id in (61001, 61002))

# Prints the ways in which it has reached the memory or the job's secret of the process that it is given.
VISIT = """
import os, socket, sys
process = sys.argv[1]
for name in ["mem", "environ", *(f"fd/{number}" for number in range(3, 32))]:
    try:
        os.close(os.open(f"/proc/{process}/{name}", os.O_RDONLY | os.O_NONBLOCK))
        print("proc")
    except OSError:
        pass
for name in open("/proc/net/unix").read().split():
    if name.startswith(f"@skua-memory-{process}-"):
        with socket.socket(socket.AF_UNIX) as line:
            line.connect("\\0" + name[1:])
            print("socket" if socket.recv_fds(line, 1, 1)[1] else "refused")
"""


class Surroundings(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder.chmod(0o777)

    def require(self, *wrapper: Word) -> None:
        result = self.run_command(*wrapper, "test", "-x", TENANT, "-a", "-x", sys.executable)
        if result.returncode != 0:
            self.skipTest(f"cannot run this build's programs under {wrapper}: {result.stderr}")

    def assert_works(self, *command: Word, ranks: int = 3) -> None:
        result = self.run_command(*command, *WORK)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "done\n" * ranks, ""))


class Containers(Surroundings):
    def test_dev_shm_is_tiny_or_absent(self) -> None:
        self.require("unshare", "--mount")
        tiny = "mount -t tmpfs -o size=1m none /dev/shm"
        absent = "touch null && mount --bind /dev/null null && mount -t tmpfs none /dev"
        absent += " && touch /dev/null && mount --bind null /dev/null"
        for change in (tiny, absent):
            inside = ("unshare", "--mount", "sh", "-c", f'{change} && exec "$@"', "sh")
            self.assert_works(*inside, MPIRUN, "-n", 3, TENANT, "init")

    def test_each_rank_has_its_own_process_ids(self) -> None:
        self.require(*OWN_PIDS)
        self.assert_works(MPIRUN, "-n", 3, *OWN_PIDS, TENANT, "init", "fork")
        self.output_of(MPIRUN, "-n", 3, *OWN_PIDS, MIX, 3, 1)

    def test_one_rank_has(self) -> None:
        self.require(*OWN_PIDS)
        self.assert_works(MPIRUN, "-n", 2, TENANT, "init", *WORK, ":", *OWN_PIDS, TENANT, "init")

    def test_proc_shows_another_namespace(self) -> None:
        self.require(*OWN_PIDS)
        self.assert_works(MPIRUN, "-n", 3, "unshare", "--pid", "--fork", TENANT, "init")

    def test_each_rank_has_its_own_user_namespace(self) -> None:
        own_users = ("unshare", "--map-current-user")
        self.require(*OWNER, *own_users)
        self.assert_works(*OWNER, MPIRUN, "-n", 3, *own_users, TENANT, "init")

    def test_jobs_in_two_containers_meet(self) -> None:
        self.require(*OWN_PIDS)
        server = self.start(*OWN_PIDS, "--kill-child", MPIRUN, "-n", 1, TENANT, "init", "accept", "finalize")
        call = (TENANT, "init", f"connect={self.read_line(server).strip()}", "finalize")
        self.assertEqual(self.output_of(*OWN_PIDS, "--kill-child", MPIRUN, "-n", 2, *call), "met 1\n")
        self.assertEqual(self.finish(server).stdout, "met 2\n")

    def test_ranks_that_are_not_dumpable(self) -> None:
        self.require(*OWNER)
        job = (*OWNER, MPIRUN, "-n", 3, TENANT)
        self.assert_works(*job, "seal", "init")
        self.assert_fails(self.run_command(*job, "init", "seal", *WORK), 16, "non-dumpable after MPI_Init")


class Limits(Surroundings):
    def in_cgroup(self, controller: str, settings: dict[str, str]) -> tuple[Word, ...]:
        """Makes a group below this process's, and sets those of the files that its version has."""
        rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        parents = [f"{controller}{path}" for _, names, path in rows if controller in names.split(",")]
        parents += [f".{path}" for _, names, path in rows if not names]
        group = Path("/sys/fs/cgroup", parents[0], f"skua-test-{os.getpid()}")
        try:
            group.mkdir()
        except OSError as error:
            self.skipTest(f"cannot make a control group: {error}")
        self.addCleanup(group.rmdir)
        present = [name for name in settings if (group / name).exists()]
        if not present:
            self.skipTest(f"{group} has no {controller} controller")
        for name in present:
            (group / name).write_text(settings[name])
        return ("sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs")

    def test_a_cpu_set(self) -> None:
        cpu = max(os.sched_getaffinity(0))
        inside = self.in_cgroup("cpuset", {"cpuset.cpus": str(cpu), "cpuset.mems": "0"})
        self.assertEqual(self.lines_of(*inside, MPIRUN, TENANT, "cpus"), [str(cpu)])
        self.assert_works(*inside, MPIRUN, "-n", 3, TENANT, "init")

    def test_a_cpu_quota(self) -> None:
        inside = self.in_cgroup("cpu", {"cpu.cfs_quota_us": "25000", "cpu.max": "25000 100000"})
        self.assert_works(*inside, MPIRUN, "-n", 2, TENANT, "init", ranks=2)

    def test_ranks_need_few_descriptors(self) -> None:
        self.assert_works(MPIRUN, "-n", 20, "prlimit", "--nofile=20", TENANT, "init", ranks=20)

    def test_ranks_that_have_none_left_say_so(self) -> None:
        result = self.run_command(MPIRUN, "-n", 3, "prlimit", "--nofile=64", TENANT, "init", "hoard", *WORK)
        self.assert_fails(result, 16, "Too many open files")

    def test_a_low_limit_on_file_sizes(self) -> None:
        result = self.run_command(MPIRUN, "-n", 3, "prlimit", "--fsize=1000", TENANT, "init", *WORK)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("exceeds the file size limit (ulimit -f)", result.stderr)


class Company(Surroundings):
    def hold_job(self, *command: Word) -> tuple[subprocess.Popen[str], list[int]]:
        job = self.start(*command, "init", "exchange", "hold", *WORK)
        return job, [int(self.read_line(job)) for _ in range(2)]

    def release(self, job: subprocess.Popen[str]) -> None:
        result = self.finish(job, "\n")
        self.assertEqual((result.returncode, result.stdout), (0, "done\n" * 2), result)

    def test_ranks_start_children_while_messages_are_under_way(self) -> None:
        self.assert_works(MPIRUN, "-n", 3, TENANT, "init", "fork")

    def test_two_jobs_at_once(self) -> None:
        jobs = [self.hold_job(MPIRUN, "-n", 2, TENANT) for _ in range(2)]
        for job, ranks in jobs:
            self.assertEqual(set().union(*map(os.sched_getaffinity, ranks)), os.sched_getaffinity(0))
            self.release(job)

    def test_an_ordinary_user(self) -> None:
        self.require(*OWNER)
        self.assert_works(*OWNER, MPIRUN, "-n", 3, TENANT, "init")

    def test_only_its_owner_reaches_a_jobs_memory(self) -> None:
        self.require(*OWNER)
        for steps, owner_finds, stranger_finds in (
            ((), {"proc"}, set()),
            (("seal",), {"socket"}, {"refused"}),
        ):
            job, ranks = self.hold_job(*OWNER, MPIRUN, "-n", 2, TENANT, *steps)
            for user, expected in ((OWNER, owner_finds), (STRANGER, stranger_finds)):
                self.assertEqual(set(self.lines_of(*user, sys.executable, "-Sc", VISIT, ranks[0])), expected)
            self.assertEqual(list(self.folder.iterdir()), [])
            for process in (job.pid, *ranks):
                self.assertNotIn("secret", Path(f"/proc/{process}/cmdline").read_text())
            self.release(job)

    def test_only_its_owner_connects_to_a_job(self) -> None:
        self.require(*OWNER)
        server = self.start(*OWNER, MPIRUN, "-n", 1, TENANT, "init", "accept", "finalize")
        call = (TENANT, "init", f"connect={self.read_line(server).strip()}", "finalize")
        self.assertIn("belongs to another user", self.run_command(*STRANGER, *call).stderr)
        self.assertEqual(self.output_of(*OWNER, *call), "met 1\n")
        self.assertEqual(self.finish(server).returncode, 0)
