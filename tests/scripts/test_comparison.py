import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from comparison.contenders import ComparisonError, Contender
from comparison.gpu import GPU_HEADLINE, run_gpu_cases
from comparison.report import markdown
from comparison.results import Results, Row

PINGPONG = Row("pingpong", 4096, 2, "us")
BARRIER = Row("barrier", None, 2, "us")


def example() -> Results:
    samples = {
        Row("floor", None, 2, "us"): {"Skua": [0.1], "A": [0.01]},
        PINGPONG: {"Skua": [1.0, 90.0, 0.5], "A": [8.0], "B": [9.0]},
        BARRIER: {"Skua": [2.0], "A": [3.0], "B": [1.0]},
        Row("whole-job", None, 2, "ms"): {"Skua": [10.0], "A": [1234.0]},
    }
    return Results("reused malloc buffers", samples)


class Comparison(unittest.TestCase):
    def test_each_row_is_judged_against_its_own_best_peer(self) -> None:
        lines = markdown(example()).splitlines()
        self.assertIn("| pingpong 4 KiB | 2 | us | 1.00 | 8.00 | 9.00 | A | 8.00 |", lines)
        self.assertIn("| barrier | 2 | us | 2.00 | 3.00 | 1.00 | B | 0.50 |", lines)
        self.assertIn("| floor | 2 | us | 0.100 | 0.0100 |  |  |  |", lines)

    def test_only_headline_cases_count_in_the_mean(self) -> None:
        self.assertEqual(
            markdown(example()).splitlines()[-1],
            "Headline cases, 2 of 2 rows compared: geometric mean 2.00x, minimum 0.50x (barrier).",
        )

    def test_strided_cases_have_a_mean_of_their_own(self) -> None:
        results = example()
        results.samples[Row("strided", 4096, 2, "us")] = {"Skua": [1.0], "A": [500.0]}
        text = markdown(results, GPU_HEADLINE)
        self.assertIn("Headline cases, 1 of 1 rows compared: geometric mean 8.00x", text)
        self.assertIn("Strided cases, 1 of 1 rows compared: geometric mean 500.00x", text)

    def test_on_a_gpu_only_a_peer_may_fail(self) -> None:
        def rows(name: str) -> list[tuple[Row, float]]:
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
            saved = Results.load(Path(folder, "saved.json"))
        self.assertEqual(saved, example())
        results = Results(saved.conditions, {BARRIER: {"Skua": [0.25]}, PINGPONG: {"A": [7.0]}})
        results.complete_from(saved, but="Skua")
        self.assertEqual(
            results.samples,
            {BARRIER: {"Skua": [0.25], "A": [3.0], "B": [1.0]}, PINGPONG: {"A": [7.0], "B": [9.0]}},
        )

    def test_a_job_on_the_wrong_library_is_refused(self) -> None:
        stock, ours = "MPICH Version: 5.0.2", "MPICH Version: 5.0.1 (Skua MPI 0.1)"
        for name, right, wrong in (("Skua", ours, stock), ("MPICH", stock, ours), ("MPICH", stock, "Intel")):
            contender = Contender(name, "MPICH", ["mpirun"], Path("skua-bench"))
            contender.check_library(right)
            self.assertRaises(ComparisonError, contender.check_library, wrong)


if __name__ == "__main__":
    unittest.main()
