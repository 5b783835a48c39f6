"""The man pages, the shell completions and the parameter reference."""

import re
import shutil
import unittest

from manual import functions, roff, settings
from support import BUILD, MPIRUN, CommandTest

MAN = BUILD / "share/man"
DESCRIBE = BUILD / "wrappers/skua_describe"
PAGES = sorted(path for path in MAN.glob("man?/*") if not path.is_symlink())


def text_of(page: str) -> str:
    return re.sub(r"\\f.|\\:|\\(?=-)", "", (MAN / f"man{page[-1]}" / page).read_text())


class Pages(CommandTest):
    def test_every_command_and_function_has_one(self) -> None:
        declared = set(
            re.findall(r"^\w+ (MPIX?_\w+)\(.*\);", (BUILD / "include/mpi.h").read_text(), re.MULTILINE)
        )
        self.assertGreater(len(declared), 600)
        self.assertEqual({page.stem for page in MAN.glob("man3/*")}, declared)
        self.assertLessEqual(functions.read_groups().keys(), declared)
        commands = {command.name for command in BUILD.glob("bin/*")}
        self.assertLessEqual(commands, {page.stem for page in MAN.glob("man1/*")})

    def test_every_function_and_argument_is_described(self) -> None:
        lacking = [page.name for page in PAGES if functions.UNDESCRIBED in page.read_text().lower()]
        self.assertEqual(lacking, [], "add their text in packaging/manual/text")

    def test_synopses(self) -> None:
        page = " ".join(text_of("MPI_Ibcast_c.3").replace("&\n", "").split())
        self.assertIn(
            "int MPI_Ibcast_c(void* buffer, MPI_Count count, MPI_Datatype datatype, int root,", page
        )
        self.assertIn("subroutine MPI_Ibcast(buffer, count, datatype, root, comm, request, ierror)", page)
        self.assertIn("integer(MPI_COUNT_KIND), intent(in) :: count", page)
        self.assertIn("typedef void(MPI_User_function)(", text_of("MPI_Op_create.3"))
        self.assertNotIn("Fortran 2008", text_of("MPI_Attr_get.3") + text_of("MPI_T_finalize.3"))

    def test_references_lead_somewhere(self) -> None:
        pattern = r"\b((?:MPIX?_|skua-|mpi)[\w.-]+)\((\d)\)"
        for page in PAGES:
            for name, section in re.findall(pattern, text_of(page.name)):
                self.assertTrue((MAN / f"man{section}/{name}.{section}").exists(), f"{name} in {page}")

    def test_options_are_those_of_the_help(self) -> None:
        for command in ([MPIRUN], [BUILD / "bin/skua-info"], [BUILD / "bin/skua-bench"]):
            options = set(
                re.findall(r"(?:^ +|, )(--?\w[\w-]*)", self.output_of(*command, "--help"), re.MULTILINE)
            )
            self.assertGreater(len(options), 5)
            self.assertLessEqual(options, set(re.findall(r"--?[\w-]+", text_of(f"{command[0].name}.1"))))

    @unittest.skipUnless(shutil.which("groff"), "needs groff")
    def test_groff_has_no_warning(self) -> None:
        result = self.run_command("groff", "-man", "-Tutf8", "-ww", "-z", *PAGES)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    @unittest.skipUnless(shutil.which("groff"), "needs groff")
    def test_text_stays_text(self) -> None:
        lines = [".so missing", "'br", "| a", r"a\fB \n x-y ~^ µs"]
        page = roff.Page(
            ["a"], 1, "b", "## C\n\n" + "\n\n".join([*lines, "```\n" + "\n".join(lines) + "\n```"])
        )
        shown = self.output_of("groff", "-man", "-Tutf8", "-P-cbou", self.write("a.1", page.roff("1")))
        self.assertEqual([line.strip() for line in shown.splitlines() if line.strip() in lines], lines * 2)

    def test_the_parameter_reference_is_current(self) -> None:
        parameters = settings.read_parameters(DESCRIBE)
        self.assertTrue(
            (roff.DOCS / "parameter-reference.md").read_text() == settings.parameter_reference(parameters),
            "build the target parameter_reference, and commit docs/parameter-reference.md",
        )
        self.assertIn("Default: 64K", text_of("skua-params.conf.5"))
        self.assertEqual(next(p.default for p in parameters if p.name == "shm_prefer_ring"), "By machine")


BASH = """
source "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<<"$2"
[[ $2 == *" " ]] && COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
$(complete -p "${COMP_WORDS[0]}" | grep -o '_skua\\w*')
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only at a terminal, so these stand in for the functions that offer matches.
ZSH = """
compadd() { print -l -- ${(M)@:#$PREFIX*} }
_describe() { compadd ${${(P)2}%%:*} }
_files() { compadd * }
_directories() { compadd *(/) }
_command_names() { compadd ${(k)commands} }
_message() { }
words=("${(@s: :)2}") CURRENT=$#words PREFIX=$words[-1]
eval "complete() { $(<$1) }"
complete
true
"""
COMPLETIONS = {
    "mpiexec --map": ["--map-by"],
    "mpiexec -n 4 --mca eager": ["eager_limit"],
    "mpiexec -host a:4 -mca lanes 2 -gmca shm_huge": ["shm_huge_pages"],
    "mpiexec --mca check ": ["false", "true"],
    "mpiexec --mca lanes ": [],
    "mpiexec --bind-to so": ["socket"],
    "mpiexec --with-ft ": ["ulfm"],
    "mpiexec -n ": [],
    "mpiexec --hostfile in": ["input", "inside"],
    "mpiexec --wdir in": ["inside"],
    "mpiexec --profile --timel": ["--timeline"],
    "mpiexec -genv A=b skua-inf": ["skua-info"],
    "mpiexec ./a --map": [],
    "mpiexec ./a --mca inp": ["input"],
    "mpiexec ./a : --wdi": ["--wdir"],
}


class Completions(CommandTest):
    def assert_completes(self, shell: str, script: str, file: str) -> None:
        self.write("input", "")
        self.write("inside/file", "")
        self.environment["PATH"] = f"{BUILD}/bin:/usr/bin:/bin"
        for line, expected in COMPLETIONS.items():
            result = self.run_command(shell, "-c", script, shell, BUILD / "share" / file, line)
            self.assertEqual((sorted(set(result.stdout.split())), result.stderr), (expected, ""), line)

    def test_bash(self) -> None:
        self.assert_completes("bash", BASH, "bash-completion/completions/mpiexec")

    @unittest.skipUnless(shutil.which("zsh"), "needs zsh")
    def test_zsh(self) -> None:
        self.assert_completes("zsh", ZSH, "zsh/site-functions/_mpirun")
