import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check-includes"


class CheckIncludes(unittest.TestCase):
    def faults(self, name: str, text: str) -> list[str]:
        with tempfile.TemporaryDirectory() as root:
            path = Path(root, name)
            path.parent.mkdir(parents=True)
            path.write_text(text)
            result = subprocess.run(
                [sys.executable, SCRIPT, root], capture_output=True, text=True, check=False
            )
        *faults, total = result.stdout.splitlines()
        self.assertEqual(total, f"check-includes: {len(faults)} faults in 1 files")
        self.assertEqual(result.returncode, 1 if faults else 0)
        return faults

    def test_includes_may_point_down(self) -> None:
        text = '#include "mpi/p2p/a.hpp"\n#include "transport/shm/b.hpp"\n#include <pmix.h>\n'
        self.assertEqual(self.faults("mpi/p2p/a.cpp", text), [])

    def test_includes_may_not_point_up_or_across(self) -> None:
        for path, header, fault in [
            ("mpi/core/a.cpp", '"mpi/p2p/b.hpp"', "mpi/core may not include from mpi/p2p"),
            ("mpi/core/a.cpp", "<mpi/p2p/b.hpp>", "mpi/core may not include from mpi/p2p"),
            ("mpi/core/a.cpp", '"../coll/b.hpp"', "mpi/core may not include from mpi/coll"),
            ("pmix/client/a.cpp", '"accelerator/b.hpp"', "pmix/client may not include from accelerator"),
            ("mpi/bindings/a.cpp", '"tests/b.hpp"', "mpi/bindings may not include from tests"),
            ("bench/a.cpp", '"mpi/base/b.hpp"', "bench may not include from mpi/base"),
        ]:
            self.assertEqual(self.faults(path, f"\n#  include {header}\n"), [f"{path}:2: {fault}"])

    def test_mpi_is_for_the_bindings_and_users(self) -> None:
        text = "#include <mpi.h>\n/* a\n comment */ int a = PMPI_Barrier (comm);\n"
        for folder in ("mpi/bindings/c", "tests", "bench", "examples/halo"):
            self.assertEqual(self.faults(f"{folder}/a.cpp", text), [])
        header, call = self.faults("mpi/coll/a.cpp", text)
        self.assertIn("a.cpp:1: mpi.h is only for", header)
        self.assertEqual(call, "mpi/coll/a.cpp:3: internal code may not call PMPI_Barrier")

    def test_names_in_comments_and_messages_are_not_calls(self) -> None:
        text = """// MPI_Send()\nf('"', "MPI_Init() \\" MPI_Recv(", R"(\nMPI_Wait(x) )");\n"""
        self.assertEqual(self.faults("mpi/core/a.cpp", text), [])

    def test_a_new_folder_needs_a_layer(self) -> None:
        self.assertIn("has no place", self.faults("mpi/novel/a.cpp", "")[0])


if __name__ == "__main__":
    unittest.main()
