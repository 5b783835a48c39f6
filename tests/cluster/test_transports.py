"""How a job comes to its network, and what it says when it cannot."""

from cluster_support import ALLREDUCE
from support import ACTOR, LOCAL_SHELL, MPIRUN, ON_LOOPBACK, CommandTest, Word

NO_UCX = ("env", "UCX_TLS=none", "UCX_LOG_LEVEL=fatal")
NO_OFI = ("env", "FI_PROVIDER=none")


class Choice(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment |= ON_LOOPBACK | {"SKUA_LAUNCHER_AGENT": str(LOCAL_SHELL)}

    def job(self, *words: Word) -> list[str]:
        return self.lines_of(MPIRUN, *words)

    def assert_stops(self, cause: str, *words: Word) -> None:
        """The words are followed by a program."""
        result = self.run_command(MPIRUN, *words, ALLREDUCE)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, cause)

    def test_one_node_loads_no_network(self) -> None:
        self.assertEqual(self.job("-n", 2, ACTOR, "print=networks"), ["[]"] * 2)

    def test_several_hosts_load_one(self) -> None:
        self.assertEqual(self.job("-H", "h1:2,h2", ACTOR, "print=networks"), ["[ucx]"] * 3)

    def test_a_named_network_is_loaded_and_leaves_the_signal_handlers(self) -> None:
        (handlers,) = self.job("-n", 1, ACTOR, "print=handlers")
        for name in ("ucx", "ofi"):
            options = ("--mca", "transport", name, "-n", 1)
            self.assertCountEqual(
                self.job(*options, ACTOR, "print=networks", "print=handlers"), [f"[{name}]", handlers]
            )

    def test_all_change_to_the_network_that_one_rank_has(self) -> None:
        self.assertEqual(
            self.job("-H", "h1:2,h2", ALLREDUCE, ":", "-H", "h2", *NO_UCX, ALLREDUCE),
            ["4 ranks, sum 6, 2 nodes"],
        )

    def test_a_script_may_run_several_programs(self) -> None:
        self.assertEqual(
            self.job("-H", "h1:2,h2", "sh", "-c", '"$0" && "$0" && "$0"', ALLREDUCE),
            ["3 ranks, sum 3, 2 nodes"] * 3,
        )

    def test_a_job_on_one_node_loads_one_when_it_spawns_elsewhere(self) -> None:
        steps = ("print=networks", "spawn-on=h2", "merge", "print=networks", "--", "merge")
        self.assertEqual(self.job("-H", "h1:2", ACTOR, *steps), ["[]", "[]", "[ucx]", "[ucx]"])

    def test_an_unknown_name_stops_the_job(self) -> None:
        self.assert_stops(
            'transport is "verbs", but must be auto, shm, ucx or ofi', "--mca", "transport", "verbs"
        )

    def test_an_unusable_one_stops_it_with_the_reason(self) -> None:
        self.assert_stops("transport ucx: UCX does not start", "--mca", "transport", "ucx", *NO_UCX)
        self.assert_stops("transport ofi: .* among FI_PROVIDER=none", "--mca", "transport", "ofi", *NO_OFI)
        self.assert_stops("shm, which does not reach", "--mca", "transport", "shm", "-H", "h1,h2")
        self.assert_stops("no network can be used.* ucx: .*; ofi: ", "-H", "h1,h2", *NO_UCX, *NO_OFI)

    def test_ranks_that_cannot_agree_say_so(self) -> None:
        words = ("-H", "h1", *NO_UCX, ALLREDUCE, ":", "-H", "h2", *NO_OFI)
        self.assert_stops("only network that other hosts have, ofi", *words)
        words = ("-n", 1, ALLREDUCE, ":", "-n", 1, "env", "SKUA_TRANSPORT=ucx")
        self.assert_stops("auto on some ranks and ucx on others", *words)
