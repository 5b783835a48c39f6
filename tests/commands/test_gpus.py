"""What mpirun, skua-info and mpi-ext.h say of GPUs, with the test accelerator's two and with none."""

from pathlib import Path

from support import BUILD, CC, INFO, MPIRUN, SANITIZE, CommandTest

QUERIES = Path(__file__).resolve().with_name("gpu_queries.c")
ABIS = {"include": "lib/libmpi_abi.so.1", "include/skua/mpich": "lib/skua/mpich/libmpi.so.12"}


def show(variable: str) -> tuple[str, ...]:
    return ("sh", "-c", f"echo ${{{variable}-unset}}")


class WithGpus(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment["SKUA_ACCELERATOR"] = "test"

    def test_ranks_are_bound_only_on_request(self) -> None:
        job = ("-n", 2, *show("CUDA_VISIBLE_DEVICES"))
        self.assertEqual(self.lines_of(MPIRUN, *job), ["unset", "unset"])
        self.assertEqual(self.lines_of(MPIRUN, "--gpu-bind", *job), ["0,1", "1,0"])
        self.environment["CUDA_VISIBLE_DEVICES"] = "5,GPU-a1"
        self.assertEqual(self.lines_of(MPIRUN, "--gpu-isolate", *job), ["5", "GPU-a1"])
        report = self.run_command(MPIRUN, "--gpu-bind", "--report-bindings", *job).stderr
        self.assertIn(", with CUDA_VISIBLE_DEVICES=GPU-a1,5\n", report)

    def test_mpich_programs_are_told_only_the_truth(self) -> None:
        job = ("-n", 1, *show("MPICH_GPU_SUPPORT_ENABLED"))
        self.assertEqual(self.lines_of(MPIRUN, *job), ["1"])
        self.assertEqual(self.lines_of(MPIRUN, "-x", "MPICH_GPU_SUPPORT_ENABLED=0", *job), ["0"])
        self.assertEqual(self.lines_of(MPIRUN, "-x", "SKUA_ACCELERATOR=none", *job), ["unset"])
        for choice in ("none", "missing"):
            self.assertEqual(self.lines_of(MPIRUN, "--mca", "accelerator", choice, *job), ["unset"])

    def paths(self) -> list[str]:
        return [line.split(": ")[1] for line in self.lines_of(INFO, "--gpu") if line[3:7] == " to "]

    def test_the_report_follows_sharing_peer_access_and_parameters(self) -> None:
        report = self.output_of(INFO, "--gpu")
        self.assertIn("0: Test GPU at 0000:01:00.0; ranks that share it take turns\n", report)
        self.assertIn("1: Test GPU at 0000:02:00.0; ranks that share it run side by side\n", report)
        apart = "staged (no peer access)"
        self.environment["SKUA_DEVICE_HOST_LIMIT"] = "1M"
        self.assertEqual(self.paths(), ["staged up to 1M, then mapped", apart, "mapped", "mapped"])
        self.environment["SKUA_DEVICE_TIME_SLICED"] = "0"
        self.assertEqual(self.paths(), ["mapped", apart, "mapped", "mapped"])
        self.environment["SKUA_DEVICE_IPC"] = "0"
        self.assertEqual(self.paths(), ["staged", apart, "staged", "staged"])


class WithoutGpus(CommandTest):
    def test_the_commands_say_why(self) -> None:
        self.environment |= {"CUDA_VISIBLE_DEVICES": "-1", "ROCR_VISIBLE_DEVICES": "-1"}
        for command in ((MPIRUN, "--gpu-bind", "echo"), (INFO, "--gpu")):
            result = self.run_command(*command)
            self.assert_fails(result, 1, "found no GPU (cuda: ")
            self.assertIn("; rocm: ", result.stderr)
            self.assertEqual(result.stdout, "")


class Queries(CommandTest):
    def test_macros_say_what_was_built_and_functions_what_loads(self) -> None:
        components = self.output_of(INFO)
        built = [int(f"accelerator_{vendor}: " in components) for vendor in ("cuda", "rocm")]
        cuda, rocm = (int(f"accelerator_{vendor}: loads" in components) for vendor in ("cuda", "rocm"))
        for include, name in ABIS.items():
            library = BUILD / name
            if not library.exists():
                continue
            flags = ["-std=c99", "-Wall", "-Wundef", "-Werror", *SANITIZE, f"-I{BUILD / include}"]
            self.output_of(CC, *flags, QUERIES, library, f"-Wl,-rpath,{library.parent}", "-o", "queries")
            for choice, answers in (("auto", [cuda, rocm, rocm, 0] * 2), ("none", [0] * 8)):
                output = self.output_of(MPIRUN, "--mca", "accelerator", choice, "-n", 1, "./queries")
                self.assertEqual([int(word) for word in output.split()], built + answers, (name, choice))
