"""What users of Open MPI and MPICH bring along: their programs' needs, and their job scripts' settings."""

from foreign import OPEN_MPI_LIBRARY, ForeignProgramTest, needs_other_abis
from support import BUILD, CC, INFO, MPIRUN, SANITIZE, CommandTest


@needs_other_abis
class Programs(ForeignProgramTest):
    def test_env_redirects_without_mpirun(self) -> None:
        self.build_program("libmpi.so.40", "include/skua/openmpi")
        self.environment["GLIBC_TUNABLES"] = 'odd=$(it\'s) "kept"'
        script = 'eval "$("$0" --env)"; eval "$("$0" --env)"; ./program; echo "$LD_AUDIT $GLIBC_TUNABLES"'
        answer, settings = self.output_of("sh", "-c", script, INFO).splitlines()
        self.assertEqual(answer, f"1 {OPEN_MPI_LIBRARY}")
        self.assertIn(f"{BUILD}/lib/skua/redirect.so {self.environment['GLIBC_TUNABLES']}:", settings)

    def test_check_names_the_abi(self) -> None:
        for soname, folder, abi in (
            ("libmpi.so.40", "include/skua/openmpi", "Open MPI"),
            ("libmpich.so.12", "include/skua/mpich", "MPICH"),
            ("libmpi_abi.so.1", "include", "standard"),
        ):
            self.build_program(soname, folder)
            (self.folder / soname).unlink()
            self.assertRegex(
                self.output_of(INFO, "--check", "program"), f"(?s)needs the {abi} ABI.*everything"
            )

    def test_check_finds_what_a_library_lacks_and_runs_nothing(self) -> None:
        other = self.build_library("libmpi.so.12", "int MPIX_Frob() { return 0; }")
        old = self.build_library("libmpi.so.20", "int old() { return 0; }")
        source = """int MPIX_Frob(), old(), creat(), PyFoo();
            __attribute__((constructor)) void start() { creat("ran", 0); MPIX_Frob(); old(); PyFoo(); }"""
        solver = self.build_library("libsolver.so", source, other, old, f"-Wl,-rpath,{self.folder}")
        main = self.write("main.c", "void start(); int main() { start(); }")
        link = f"-Wl,-rpath,{self.folder},--allow-shlib-undefined"
        self.output_of(CC, main, solver, link, "-o", "odd $name;")
        result = self.run_command(INFO, "--check", "./odd $name;")
        self.assertEqual(result.returncode, 1, result)
        self.assertTrue(result.stdout.endswith(f"Symbols that Skua lacks:\n  MPIX_Frob ({solver})\n"), result)
        self.assertIn(f"cannot replace:\n  libmpi.so.20 => {old}\n", result.stdout)
        self.assertFalse((self.folder / "ran").exists())

    def test_check_passes_over_a_folder_with_the_name_of_the_program(self) -> None:
        (self.folder / "sh").mkdir()
        self.environment["PATH"] = f"{self.folder}:{self.environment['PATH']}"
        self.assertIn("links to no MPI", self.output_of(INFO, "--check", "sh"))

    def test_check_explains_what_it_cannot_check(self) -> None:
        self.assertIn("links to no MPI", self.output_of(INFO, "--check", "sh"))
        self.assert_fails(
            self.run_command(INFO, "--check", self.write("job", "#!/bin/sh\n")), 1, "is a script"
        )
        self.assert_fails(self.run_command(INFO, "--check", "nothing"), 1, "cannot read nothing")
        self.assert_fails(self.run_command(INFO, "--check"), 1, "needs a program")


class Settings(CommandTest):
    def setting(self, name: str, *options: str) -> str:
        lines = self.lines_of(MPIRUN, "-n", 1, *options, INFO, "--params")
        return next(line for line in lines if line.startswith(f"{name} = ")).partition(" = ")[2]

    def build_program(self) -> None:
        source = (
            "#include <mpi.h>\nint main() { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); }"
        )
        self.output_of(BUILD / "bin/mpicc", *SANITIZE, self.write("main.c", source))

    def test_limits_are_only_raised(self) -> None:
        default = self.setting("eager_limit")
        for value in ("4096", "lots", ""):
            self.assertEqual(self.setting("eager_limit", "--mca", "btl_vader_eager_limit", value), default)
        self.environment["MV2_SMP_EAGERSIZE"] = "1M"
        self.assertEqual(self.setting("eager_limit"), "1M  # MV2_SMP_EAGERSIZE")
        self.assertEqual(self.setting("eager_limit", "--mca", "eager_limit", "1K"), "1K  # SKUA_EAGER_LIMIT")

    def test_the_remote_shell(self) -> None:
        found = self.setting("launcher_agent", "--prtemca", "plm_ssh_agent", "oarsh -q : rsh")
        self.assertEqual(found, "oarsh -q  # OMPI_MCA_plm_ssh_agent")
        self.environment["I_MPI_HYDRA_BOOTSTRAP_EXEC"] = "blaunch"
        self.assertTrue(self.setting("launcher_agent").startswith("blaunch "))

    def test_settings_that_stand_for_options(self) -> None:
        def binding(*options: str) -> str:
            return self.run_command(MPIRUN, "-n", 1, *options, "true").stderr

        self.environment |= {"OMPI_MCA_hwloc_base_report_bindings": "1", "HYDRA_BINDING": "core"}
        self.assertIn("is bound", binding())
        for options in ("--bind-to none", "--mca hwloc_base_binding_policy none", "-genv I_MPI_PIN off"):
            self.assertIn("not bound", binding(*options.split()))
        output = self.output_of(
            MPIRUN, "-n", 1, "--mca", "mca_base_env_list", "A=1;B=2", "printenv", "A", "B"
        )
        self.assertEqual(output, "1\n2\n")
        self.environment["HYDRA_HOST_FILE"] = "absent"
        self.assert_fails(self.run_command(MPIRUN, "true"), 1, "HYDRA_HOST_FILE")

    def test_the_rest_do_no_harm(self) -> None:
        self.build_program()
        self.environment |= {
            "OMPI_MCA_rmaps_base_mapping_policy": "dist:span",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
            "I_MPI_FABRICS": "shm:ofi",
            "I_MPI_PERHOST": "allcores",
            "MPIR_CVAR_CH4_NUM_VCIS": "64",
            "MV2_USE_CUDA": "1",
            "SKUA_HOME": "/",
        }
        choices = (
            "pml=ucx btl=self,vader,tcp coll=^hcoll coll=ucc,basic fcoll=vulcan accelerator=^cuda mtl=ofi"
        )
        options = [word for choice in choices.split() for word in ("--mca", *choice.split("="))]
        result = self.run_command(MPIRUN, "-n", 2, *options, "./a.out")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(self.setting("transport", *options), "auto  # default")

    def test_a_misspelt_parameter_is_reported_once_with_the_nearest(self) -> None:
        self.build_program()
        job = (MPIRUN, "-n", 2)
        self.assert_fails(
            self.run_command(*job, "--mca", "eager-limt", "1", "./a.out"), 0, "mean eager_limit?"
        )
        self.assert_fails(self.run_command(*job, "-x", "SKUA_LANSE=2", "./a.out"), 0, "mean SKUA_LANES?")
        self.write(".config/skua/params.conf", "Transprot = shm\n")
        self.assert_fails(self.run_command(*job, "./a.out"), 1, "'Transprot'; did you mean transport?")
