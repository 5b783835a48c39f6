"""Packs the existing build, installs it in each way, and builds and runs users' programs there."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from support import BUILD, HAS_FORTRAN, WHICH_LIBRARY, CommandTest, Word

SOURCE = Path(__file__).resolve().parents[2]
VERSION = os.environ["TEST_VERSION"]
HAS_DEBS = bool(shutil.which("dpkg-shlibdeps"))
MODULES = Path(os.environ.get("MODULESHOME", "/usr/share/modules"), "init/sh")
OPTIONAL_LIBRARY = r"cuda|hip|ucc|ucp|ucs|ucx|fabric"
# scripts/package's folder, to test its packages and not the build's.
READY = os.environ.get("TEST_PACKAGES")
PACKAGES = Path(READY or tempfile.mkdtemp())

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(User C)
find_package(MPI 5.0 REQUIRED)
add_executable(by_find_mpi main.c)
target_link_libraries(by_find_mpi MPI::MPI_C)
find_package(Skua 0.1 REQUIRED COMPONENTS OpenSHMEM)
add_executable(by_config main.c)
target_link_libraries(by_config Skua::MPI)
add_executable(pes pes.c)
target_link_libraries(pes Skua::OpenSHMEM)
enable_testing()
add_test(NAME pes COMMAND Skua::mpirun -n 2 $<TARGET_FILE:pes>)
if(Skua_Fortran_FOUND)
  enable_language(Fortran)
  add_executable(ranks ranks.f90)
  target_link_libraries(ranks Skua::Fortran)
  add_test(NAME ranks COMMAND Skua::mpirun -n 2 $<TARGET_FILE:ranks>)
endif()
"""
MESON_PROJECT = "project('a', 'c')\nexecutable('by_meson', 'main.c', dependencies: dependency('mpi'))\n"
USER_FILES = {
    "main.c": WHICH_LIBRARY.read_text(),
    "pes.c": "#include <shmem.h>\n"
    "int main(void) { shmem_init(); int pes = shmem_n_pes(); shmem_finalize(); return pes != 2; }\n",
    "ranks.f90": "use mpi_f08\ncall MPI_Init()\ncall MPI_Comm_size(MPI_COMM_WORLD, n)\ncall MPI_Finalize()\n"
    "if (n /= 2) error stop\nend\n",
}


def setUpModule() -> None:
    if not READY:
        unittest.addModuleCleanup(shutil.rmtree, PACKAGES)
        formats = "TGZ;DEB" if HAS_DEBS else "TGZ"
        quickly = ("-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
        command = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", formats, "-B", PACKAGES, *quickly]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def package(pattern: str) -> Path:
    (path,) = PACKAGES.glob(pattern)
    return path


def is_binary(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.read_bytes().startswith(b"\x7fELF")


class InstallTest(CommandTest):
    def assert_no_run_path_leads_to_the_current_folder(self, *folders: Path) -> None:
        binaries = [path for folder in folders for path in folder.rglob("*") if is_binary(path)]
        paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", self.output_of("readelf", "--dynamic", *binaries))
        self.assertTrue(paths)
        for path in paths:
            self.assertTrue(all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":")), path)

    def assert_users_build(self, prefix: Path, mpirun: str) -> None:
        for name, text in USER_FILES.items():
            self.write(name, text)
        self.build_with_cmake(CMAKE_PROJECT)
        self.assertIn(
            f"0 tests failed out of {1 + HAS_FORTRAN}", self.output_of("ctest", "--test-dir", "cmake")
        )
        flags = shlex.split(self.output_of("pkg-config", "--cflags", "--libs", "skua"))
        self.output_of("cc", "main.c", *flags, "-o", "by_pkg_config")
        programs = ["cmake/by_find_mpi", "cmake/by_config", "./by_pkg_config"]
        if shutil.which("meson"):
            self.build_with_meson(MESON_PROJECT)
            programs.append("meson/by_meson")
        for program in programs:
            self.assert_runs_on(prefix / "lib/libmpi_abi.so.1", mpirun, "--no-redirect", "-n", 2, program)


class Tarballs(InstallTest):
    def unpack(self, *names: str) -> Path:
        for name in names:
            self.output_of("tar", "-xf", package(f"{name}-{VERSION}-linux-*.tar.gz"))
        (folder,) = self.folder.glob("skua-*")
        return folder.rename(self.folder / "moved here")

    def test_users_build_against_a_moved_one(self) -> None:
        prefix = self.unpack("skua")
        self.environment["PATH"] = f"{prefix}/bin:{self.environment['PATH']}"
        self.environment["PKG_CONFIG_PATH"] = f"{prefix}/lib/pkgconfig"
        self.assert_users_build(prefix, "mpirun")

    def test_the_base_has_no_optional_part(self) -> None:
        prefix = self.unpack("skua")
        self.assertEqual([*prefix.glob("lib/skua/components/*"), *prefix.glob("share/man/man3")], [])
        binaries = [path for path in prefix.rglob("*") if is_binary(path)]
        needed = re.findall(r"NEEDED.*\[(.*)\]", self.output_of("readelf", "--dynamic", *binaries))
        self.assertIn("libhwloc.so.15", needed)
        self.assertNotRegex(" ".join(needed), OPTIONAL_LIBRARY)

    def test_together_they_are_a_whole_install(self) -> None:
        prefix = self.unpack(
            *(path.name.partition(f"-{VERSION}")[0] for path in PACKAGES.glob("*-linux-*.tar.gz"))
        )
        self.environment["DESTDIR"] = str(self.folder / "stage")
        self.output_of("cmake", "--install", BUILD, "--prefix", "/no/such")
        staged = self.folder / "stage/no/such"
        files = [{path.relative_to(top) for path in top.rglob("*")} for top in (prefix, staged)]
        self.assertEqual(*files)
        self.assert_no_run_path_leads_to_the_current_folder(prefix)
        self.assertEqual(
            [path for path in staged.rglob("*") if not path.resolve().is_relative_to(staged)], []
        )
        self.assertEqual([path for path in staged.rglob("*") if not path.exists()], [])

    @unittest.skipUnless(MODULES.exists(), "needs Environment Modules")
    def test_the_module_finds_its_install_through_a_link(self) -> None:
        prefix = self.unpack("skua")
        (self.folder / "modules").mkdir()
        (self.folder / "modules/skua").symlink_to(prefix / "share/modulefiles/skua")
        self.environment["MODULEPATH"] = str(self.folder / "modules")
        show = 'command -v mpirun; echo "$PKG_CONFIG_PATH"'
        script = f'. {MODULES}; PATH=$1; module load skua; {show}; module unload skua; echo "$PATH"'
        self.assertEqual(
            self.output_of("sh", "-c", script, "sh", self.environment["PATH"]).splitlines(),
            [f"{prefix}/bin/mpirun", f"{prefix}/lib/pkgconfig", self.environment["PATH"]],
        )


class InstalledFiles(InstallTest):
    def setUp(self) -> None:
        super().setUp()
        self.output_of("cmake", "--install", BUILD, "--prefix", self.folder)

    @unittest.skipUnless(os.environ["TEST_CONFIG"] == "Release", "debugging information names the folders")
    def test_none_names_the_source_or_build_folder(self) -> None:
        folders = (f"--regexp={folder}/" for folder in (SOURCE, BUILD))
        result = self.run_command("grep", "--recursive", "--fixed-strings", "--files-with-matches", *folders)
        self.assertEqual((result.stdout, result.returncode), ("", 1))

    def test_none_looks_for_libraries_in_the_current_folder_nor_does_the_build(self) -> None:
        self.assert_no_run_path_leads_to_the_current_folder(self.folder, BUILD / "bin", BUILD / "lib")

    def test_none_links_to_a_library_that_it_does_not_use(self) -> None:
        for path in filter(is_binary, self.folder.rglob("*")):
            lines = self.run_command("ldd", "--unused", path).stdout.splitlines()
            # A library that is not found is listed too, without a path.
            unused = [line for line in lines if line.startswith("\t/") and "/libc.so" not in line]
            self.assertEqual(unused, [], path)


# Changes to the system stay in this namespace, where the checkout is gone too.
PRIVATE_SYSTEM = """
mount -t tmpfs tmpfs layers
for folder in etc usr var; do
  mkdir layers/$folder layers/$folder.work
  mount -t overlay overlay -o lowerdir=/$folder,upperdir=layers/$folder,workdir=layers/$folder.work /$folder
done
for folder; do [ ! -d "$folder" ] || mount -t tmpfs tmpfs "$folder"; done
echo ready
cat
"""


@unittest.skipUnless(HAS_DEBS, "needs dpkg-dev")
class Debs(InstallTest):
    entry: tuple[Word, ...] = ()

    def start(self, *words: Word, **options: Any) -> subprocess.Popen[str]:
        return super().start(*self.entry, *words, **options)

    def test_dependencies(self) -> None:
        def depends(path: Path) -> str:
            return self.output_of("dpkg-deb", "--field", path, "Depends")

        self.assertRegex(depends(package("skua_*.deb")), r"libhwloc15.*libpmix2.*libstdc\+\+6")
        self.assertNotRegex(depends(package("skua_*.deb")), OPTIONAL_LIBRARY)
        for name, library in (("ucx", "libucx0"), ("ofi", "libfabric1"), ("cuda", "libc6"), ("ucc", "")):
            for path in PACKAGES.glob(f"skua-{name}_*.deb"):
                self.assertIn(f"skua (= {VERSION})", depends(path))
                self.assertIn(library, depends(path))

    def test_every_file_has_a_name_that_no_other_mpi_has(self) -> None:
        for path in PACKAGES.glob("*.deb"):
            entries = self.output_of("dpkg-deb", "--contents", path).splitlines()
            files = [entry.split()[5] for entry in entries if not entry.startswith("d")]
            self.assertEqual([file for file in files if "skua" not in file.lower()], [])

    def test_install_use_and_purge(self) -> None:
        (self.folder / "layers").mkdir()
        holder = self.start("unshare", "--mount", "sh", "-ec", PRIVATE_SYSTEM, "sh", BUILD, SOURCE)
        if self.read_line(holder) != "ready\n":
            self.skipTest("needs root, for a mount namespace with overlays")
        self.entry = ("nsenter", f"--target={holder.pid}", "--mount", "--wd")
        self.environment["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
        prefix = Path("/usr/lib/skua")
        others = self.run_command("update-alternatives", "--query", "mpirun").stdout
        default = self.run_command("readlink", "-e", "/usr/bin/mpirun").stdout

        self.output_of("dpkg", "--install", "--no-triggers", *PACKAGES.glob("*.deb"))
        self.assertEqual(
            self.output_of("readlink", "-e", "/usr/bin/mpirun"), default or f"{prefix}/bin/mpirun\n"
        )
        self.write("main.c", USER_FILES["main.c"])
        self.output_of("mpicc.skua", "main.c")
        self.assert_runs_on(prefix / "lib/libmpi_abi.so.1", "mpirun.skua", "-n", 2, "./a.out")

        self.output_of("update-alternatives", "--set", "mpi", "/usr/bin/mpicc.skua")
        self.output_of("update-alternatives", "--set", "mpirun", "/usr/bin/mpirun.skua")
        # Meson asks for Open MPI's pkg-config file first, and that is no alternative.
        if self.run_command("pkg-config", "--exists", "ompi-c").returncode == 0:
            self.environment["PKG_CONFIG_PATH"] = f"{prefix}/lib/pkgconfig"
        self.assert_users_build(prefix, "mpiexec")
        for page in ("man1/mpiexec.1", "man3/MPI_Send_c.3skua", "man5/skua-params.conf.5"):
            self.assertIn("Skua MPI", self.output_of("zcat", f"/usr/share/man/{page}.gz"))
        self.output_of("sh", "-c", "echo lanes = 3 >>/etc/skua/params.conf")
        self.assertIn("lanes = 3 ", self.output_of("skua-info", "--params"))

        names = [path.name.partition("_")[0] for path in PACKAGES.glob("*.deb")]
        self.output_of("dpkg", "--purge", "--no-triggers", *names)
        self.assertEqual(self.run_command("readlink", "-e", "/usr/bin/mpirun").stdout, default)
        self.assertEqual(self.run_command("update-alternatives", "--query", "mpirun").stdout, others)
        self.assertEqual(self.output_of("find", "layers/etc", "layers/usr", "-ipath", "*skua*"), "")


class Recipes(unittest.TestCase):
    def test_they_have_this_version(self) -> None:
        self.assertIn(f"\npkgver={VERSION}\n", (SOURCE / "packaging/arch/PKGBUILD").read_text())
        (easyconfig,) = SOURCE.glob(f"packaging/easybuild/Skua-{VERSION}-*.eb")
        self.assertIn(f"\nversion = '{VERSION}'\n", easyconfig.read_text())

    def test_they_set_only_options_that_exist(self) -> None:
        known = re.findall(r"^(SKUA_\w+):", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
        for recipe in (*SOURCE.glob("packaging/*/PKGBUILD"), *SOURCE.glob("packaging/*/*.eb")):
            self.assertLessEqual(set(re.findall(r"-D(SKUA_\w+)", recipe.read_text())), set(known))
