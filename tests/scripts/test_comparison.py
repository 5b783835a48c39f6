import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from comparison.contenders import ComparisonError, Contender
from comparison.gpu import GPU_HEADLINE, run_gpu_cases
from comparison.jobs import Job, Samples
from comparison.outside import read_imb, read_osu
from comparison.report import markdown
from comparison.results import Results, Row, Sample
from comparison.rounds import Rounds

PINGPONG = Row("point-to-point", "pingpong", 4096, 2, "us")
BARRIER = Row("collectives", "barrier", None, 2, "us")


def steady(*values: float) -> list[Sample]:
    return [Sample(value) for value in values]


def close(value: float) -> Sample:
    return Sample(value, 0.04, 0.04)


def far(value: float) -> Sample:
    return Sample(value, 0.2, 0.2)


def example() -> Results:
    samples = {
        Row("machine", "floor", None, 2, "us"): {"Skua": steady(0.1), "A": steady(0.01)},
        PINGPONG: {"Skua": steady(1, 90, 0.5), "A": steady(8), "B": steady(9)},
        BARRIER: {"Skua": steady(2), "A": steady(3), "B": steady(1)},
        Row("job", "whole-job", None, 2, "ms"): {"Skua": steady(10), "A": steady(1234)},
    }
    return Results("reused malloc buffers", samples)


def barrier_rows(**samples: list[Sample]) -> list[str]:
    lines = markdown(Results("", {BARRIER: samples})).splitlines()
    return [line for line in lines if line.startswith("| barrier")]


class Placement(unittest.TestCase):
    def test_each_placement_is_compared_with_itself_and_moves_are_dropped(self) -> None:
        self.assertEqual(
            barrier_rows(Skua=[close(1), far(5), Sample(99, 0.04, 0.2)], A=[far(6), close(2)]),
            [
                "| barrier, close | 2 | us | 1.00 | 2.00 | A | 2.00 |",
                "| barrier, far | 2 | us | 5.00 | 6.00 | A | 1.20 |",
            ],
        )

    def test_a_steady_machine_keeps_every_sample(self) -> None:
        self.assertEqual(
            barrier_rows(Skua=[Sample(1, 0.1, 0.13), Sample(3, 0.15, 0.09)], A=[Sample(4, 0.1, 0.1)]),
            ["| barrier | 2 | us | 2.00 | 4.00 | A | 2.00 |"],
        )

    def test_only_a_peer_that_cannot_be_the_best_may_be_missing(self) -> None:
        self.assertEqual(barrier_rows(Skua=[far(5)], A=[far(6)], B=[close(2)]), [])
        self.assertEqual(barrier_rows(Skua=[close(1)], A=[close(2)], B=[far(9)]), [])
        self.assertEqual(len(barrier_rows(Skua=[far(5)], A=[far(6)], B=[close(7)])), 1)
        self.assertEqual(len(barrier_rows(Skua=[close(1)], A=[close(2)], B=[far(11)])), 1)

    def test_retries_take_only_what_the_present_placement_lacks(self) -> None:
        script = {
            ("Skua", PINGPONG): [close(1)],
            ("A", PINGPONG): [close(2)],
            ("B", PINGPONG): [close(3)],
            ("Skua", BARRIER): [far(5), close(1)],
            ("A", BARRIER): [close(2)],
            ("B", BARRIER): [close(50)],
        }

        def run(contender: Contender, rows: list[Row]) -> Samples:
            return ((row, script[contender.name, row].pop(0)) for row in rows)

        contenders = [Contender(name, name, [], Path()) for name in ("Skua", "A", "B")]
        job = Job(run, dict.fromkeys([PINGPONG, BARRIER]))
        with contextlib.redirect_stderr(io.StringIO()):
            self.assertEqual(len(list(Rounds([job], contenders, Results("")).run(1, 5))), 2)
        self.assertFalse(any(script.values()))


class Comparison(unittest.TestCase):
    def test_each_row_is_judged_against_its_own_best_peer(self) -> None:
        lines = markdown(example()).splitlines()
        self.assertIn("| pingpong 4 KiB | 2 | us | 1.00 | 8.00 | 9.00 | A | 8.00 |", lines)
        self.assertIn("| barrier | 2 | us | 2.00 | 3.00 | 1.00 | B | 0.50 |", lines)
        self.assertIn("| floor | 2 | us | 0.100 | 0.0100 |  |  |  |", lines)

    def test_families_losses_and_headline_cases_are_summed_up(self) -> None:
        lines = markdown(example()).splitlines()
        self.assertIn("| point-to-point | 1 | 8.00 | 8.00 (pingpong 4 KiB) |", lines)
        self.assertIn("| all | 2 | 2.00 | 0.50 (barrier) |", lines)
        self.assertIn("1 losses, worst first: barrier 0.50.", lines)
        self.assertEqual(
            lines[-1], "Headline cases, 2 of 2 rows compared: geometric mean 2.00x, minimum 0.50x (barrier)."
        )

    def test_steps_are_per_byte_and_growth_is_per_unit(self) -> None:
        results = Results("")
        for size, time in ((0, 1), (8, 1), (16, 6), (32, 7)):
            results.add("Skua", PINGPONG._replace(size=size), Sample(time))
        for factor, time in ((1, 2), (10, 3)):
            results.add("Skua", Row("scaling", "queue", factor, 2, "us"), Sample(time))
        lines = markdown(results, "steps").splitlines()
        self.assertIn("| pingpong | 3.00 (8 B to 16 B) |", lines)
        self.assertIn("| queue | 1.50 |", lines)

    def test_the_judges_figures_become_microseconds(self) -> None:
        self.assertEqual(list(read_osu("bw", "# Size MB/s\n4  1.00\n1024  512.00\n")), [("bw", 1024, 2)])
        self.assertEqual(list(read_osu("barrier", "# Latency(us)\n    0.25\n")), [("barrier", None, 0.25)])
        imb = "# Benchmarking Bcast\n#bytes #repetitions t_min[usec] t_max[usec]\n 8 1000 0.10 0.30\n"
        self.assertEqual(list(read_imb(imb)), [("Bcast", 8, 0.3)])

    def test_strided_cases_have_a_mean_of_their_own(self) -> None:
        results = example()
        results.samples[Row("datatypes", "strided", 4096, 2, "us")] = {"Skua": steady(1), "A": steady(500)}
        text = markdown(results, "times", GPU_HEADLINE)
        self.assertIn("Headline cases, 1 of 1 rows compared: geometric mean 8.00x", text)
        self.assertIn("Strided cases, 1 of 1 rows compared: geometric mean 500.00x", text)

    def test_on_a_gpu_only_a_peer_may_fail(self) -> None:
        def rows(name: str) -> list[tuple[Row, Sample]]:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "halo_cuda").touch()
                contender = Contender(name, name, ["/bin/false"], Path(folder, "skua-bench"))
                return list(run_gpu_cases(contender, "cuda", None, None))

        self.assertRaises(ComparisonError, rows, "Skua")
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            self.assertEqual(rows("A"), [])
        self.assertEqual(errors.getvalue().count("A is left out of a job"), 7)

    def test_saved_results_supply_peers_but_never_skua(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            example().save(Path(folder, "saved.json"))
            saved = Results.load([Path(folder, "saved.json")])
        self.assertEqual(saved, example())
        results = Results(saved.conditions, {BARRIER: {"Skua": steady(0.25)}, PINGPONG: {"A": steady(7)}})
        results.complete_from(saved, but="Skua")
        self.assertEqual(
            results.samples,
            {
                BARRIER: {"Skua": steady(0.25), "A": steady(3), "B": steady(1)},
                PINGPONG: {"A": steady(7), "B": steady(9)},
            },
        )

    def test_a_job_on_the_wrong_library_is_refused(self) -> None:
        stock, ours = "MPICH Version: 5.0.2", "MPICH Version: 5.0.1 (Skua MPI 0.1)"
        for name, right, wrong in (("Skua", ours, stock), ("MPICH", stock, ours), ("MPICH", stock, "Intel")):
            contender = Contender(name, "MPICH", ["mpirun"], Path("skua-bench"))
            contender.check_library(right)
            self.assertRaises(ComparisonError, contender.check_library, wrong)


if __name__ == "__main__":
    unittest.main()
