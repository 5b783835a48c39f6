"""How a job comes to its network, and what it says when it cannot."""

from pathlib import Path

from support import BUILD, MPIRUN, CommandTest, Word

ACTOR = BUILD / "tests/conformance/actor_standard"
ALLREDUCE = BUILD / "tests/cluster/allreduce"
NO_UCX = ("env", "UCX_TLS=none", "UCX_LOG_LEVEL=fatal")
NO_OFI = ("env", "FI_PROVIDER=none")


class Choice(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment |= {
            "SKUA_LAUNCHER_AGENT": str(Path(__file__).resolve().with_name("local-shell")),
            "UCX_TLS": "tcp",
            "UCX_NET_DEVICES": "lo",
            "FI_TCP_IFACE": "lo",
            "FI_NET_IFACE": "lo",
        }

    def job(self, *words: Word):
        return self.lines_of(MPIRUN, *words)

    def assert_stops(self, cause, *words):
        result = self.run_command(MPIRUN, *words)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, cause)

    def test_one_node_loads_no_network(self):
        self.assertEqual(self.job("-n", 2, ACTOR, "print=networks"), ["[]"] * 2)

    def test_several_hosts_load_one(self):
        self.assertEqual(self.job("-H", "h1:2,h2", ACTOR, "print=networks"), ["[ucx]"] * 3)

    def test_a_named_network_is_loaded_and_leaves_the_signal_handlers(self):
        (handlers,) = self.job("-n", 1, ACTOR, "print=handlers")
        for name in ("ucx", "ofi"):
            options = ("--mca", "transport", name, "-n", 1)
            self.assertCountEqual(
                self.job(*options, ACTOR, "print=networks", "print=handlers"), [f"[{name}]", handlers]
            )

    def test_all_change_to_the_network_that_one_rank_has(self):
        self.assertEqual(
            self.job("-H", "h1:2,h2", ALLREDUCE, ":", "-H", "h2", *NO_UCX, ALLREDUCE),
            ["4 ranks, sum 6, 2 nodes"],
        )

    def test_a_script_may_run_several_programs(self):
        self.assertEqual(
            self.job("-H", "h1:2,h2", "sh", "-c", '"$0" && "$0" && "$0"', ALLREDUCE),
            ["3 ranks, sum 3, 2 nodes"] * 3,
        )

    def test_a_job_on_one_node_loads_one_when_it_spawns_elsewhere(self):
        steps = ("print=networks", "spawn-on=h2", "merge", "print=networks", "--", "merge")
        self.assertEqual(self.job("-H", "h1:2", ACTOR, *steps), ["[]", "[]", "[ucx]", "[ucx]"])

    def test_an_unknown_name_stops_the_job(self):
        self.assert_stops(
            'transport is "verbs", but must be auto, shm, ucx or ofi',
            "--mca",
            "transport",
            "verbs",
            ALLREDUCE,
        )

    def test_an_unusable_one_stops_it_with_the_reason(self):
        self.assert_stops(
            "transport ucx: UCX does not start", "--mca", "transport", "ucx", *NO_UCX, ALLREDUCE
        )
        self.assert_stops(
            "transport ofi: .* among FI_PROVIDER=none", "--mca", "transport", "ofi", *NO_OFI, ALLREDUCE
        )
        self.assert_stops("shm, which does not reach", "--mca", "transport", "shm", "-H", "h1,h2", ALLREDUCE)
        self.assert_stops(
            "no network can be used.* ucx: .*; ofi: ", "-H", "h1,h2", *NO_UCX, *NO_OFI, ALLREDUCE
        )

    def test_ranks_that_cannot_agree_say_so(self):
        self.assert_stops(
            "only network that other hosts have, ofi",
            "-H",
            "h1",
            *NO_UCX,
            ALLREDUCE,
            ":",
            "-H",
            "h2",
            *NO_OFI,
            ALLREDUCE,
        )
        self.assert_stops(
            "auto on some ranks and ucx on others",
            "-n",
            1,
            ALLREDUCE,
            ":",
            "-n",
            1,
            "env",
            "SKUA_TRANSPORT=ucx",
            ALLREDUCE,
        )
