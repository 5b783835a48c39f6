"""Whole OpenSHMEM programs, as oshcc builds them and oshrun runs them."""

import platform
import unittest
from collections.abc import Sequence
from pathlib import Path

from support import BUILD, CC, SANITIZE, CommandTest

OSHCC = BUILD / "bin/oshcc"
OSHRUN = BUILD / "bin/oshrun"
OPEN_MPI_LIBRARY = BUILD / "lib/skua/openmpi/liboshmem.so.40"
HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("assert", "mpp/shmem", "stdio", "stdlib", "sys/wait", "unistd")
)

# What PE 1 does, and what it is told.
MISUSES = {
    "shmem_long_p(&local, 1, 0)": "shmem_long_p: 0x.* is not a symmetric address",
    "shmem_long_g(&global, 2)": "shmem_long_g: pe is 2, but must be from 0 to 1",
    "shmem_long_atomic_inc(&global, -1)": "pe is -1, but must be from 0 to 1",
    "shmem_long_atomic_inc((long*)((char*)heap + 1), 0)": "is not aligned to its type's 8 bytes",
    "shmem_putmem(heap, &local, 1 << 30, 0)": "spans 1073741824 bytes .* the symmetric heap ends after",
    "shmem_long_put(heap, &local, (size_t)1 << 61, 0)": "do not fit in memory",
    "shmem_long_iput(heap, &local, 0, 1, 2, 0)": "dst is 0, but must be 1 or more",
    'shmem_char_p("text", 1, 0)': "is the address of a constant",
    "shmem_long_wait_until(&local, SHMEM_CMP_NE, 0)": "is not a symmetric address",
    "shmem_long_test(&global, 9, 0)": "cmp is 9",
    "shmem_free(heap + 1)": "is not a block of the symmetric heap",
    "shmem_clear_lock(&global)": "does not hold the lock",
    "shmem_set_lock(&global), shmem_set_lock(&global)": "holds the lock already",
    "shmem_team_sync((shmem_team_t)&local)": "is not a team",
    "shmem_ctx_long_p(SHMEM_CTX_INVALID, heap, 1, 0)": "ctx is SHMEM_CTX_INVALID",
    "shmem_barrier(0, 0, 1, &global)": "this PE is not in the active set of PE_start 0",
    "shmem_long_broadcast(SHMEM_TEAM_WORLD, heap, heap, 1, 5)": "PE_root is 5",
}


class Programs(CommandTest):
    def build(self, body: str, before: str = "", flags: Sequence[str] = ()) -> Path:
        source = self.write("program.c", f"{HEADERS}{before}\nint main(int argc, char** argv) {{ {body} }}\n")
        self.output_of(OSHCC, *SANITIZE, "-std=gnu11", *flags, source, "-o", "program")
        return self.folder / "program"

    def test_misuse_is_named(self) -> None:
        cases = "".join(f"case {number}: {call}; break;\n" for number, call in enumerate(MISUSES))
        program = self.build(
            f"""static long global; long local = 0;
            if (argc == 1) shmem_barrier_all();
            shmem_init();
            long* heap = shmem_malloc(16);
            if (shmem_my_pe() == 1) switch (atoi(argv[1])) {{ {cases} }}
            shmem_finalize();"""
        )
        for number, (call, message) in enumerate(MISUSES.items()):
            with self.subTest(call):
                result = self.run_command(OSHRUN, "-n", 2, program, number)
                self.assert_fails(result, 1, "PE 1: shmem_")
                self.assertRegex(result.stderr, message)
        self.assert_fails(self.run_command(program), 1, "shmem_barrier_all: called before shmem_init")

    def test_the_size_of_the_heap(self) -> None:
        program = self.build('start_pes(0); printf("%d\\n", shmem_malloc(5 << 20) != NULL);')
        for variable, size in (("SHMEM_SYMMETRIC_SIZE", " .005g"), ("SMA_SYMMETRIC_SIZE", "5120KB")):
            self.assertEqual(self.output_of(OSHRUN, "-n", 2, "-x", f"{variable}={size}", program), "1\n1\n")
        self.environment |= {"SHMEM_SYMMETRIC_SIZE": "2.5M", "SHMEM_INFO": ""}
        result = self.run_command(OSHRUN, "-n", 2, program)
        self.assert_fails(result, 0, "the symmetric heap has no room for 5242880 bytes")
        self.assertEqual(result.stdout.splitlines().count("0"), 2)
        self.assertRegex(result.stdout, r"OpenSHMEM 1\.5\n(0\n)?SHMEM_SYMMETRIC_SIZE .* 2621440 bytes")
        for size in ("lots", "-1", "1x", "nan", "1e30"):
            self.environment["SHMEM_SYMMETRIC_SIZE"] = size
            self.assert_fails(self.run_command(program), 1, f"SHMEM_SYMMETRIC_SIZE is '{size}'")

    def test_global_exit(self) -> None:
        program = self.build(
            'shmem_init(); if (shmem_my_pe() == 1) printf("last"), shmem_global_exit(7); shmem_barrier_all();'
        )
        result = self.run_command(OSHRUN, "-n", 3, program)
        self.assertEqual((result.returncode, result.stdout.strip()), (7, "last"))

    def test_beside_mpi_in_every_order(self) -> None:
        program = self.build(
            """static int rank, sum, flag;
            MPI_Request request;
            for (const char* step = argv[1]; *step; ++step) switch (*step) {
              case 'M': MPI_Init(0, 0); break;
              case 'S': shmem_init(); break;
              case 'm': MPI_Barrier(MPI_COMM_WORLD); assert(barriers == 1); MPI_Finalize(); break;
              case 's': shmem_barrier_all(); shmem_finalize(); break;
              default:  /* Waiting in OpenSHMEM must move MPI's messages. */
                MPI_Comm_rank(MPI_COMM_WORLD, &rank);
                MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
                if (rank != 0) shmem_wait_until(&flag, SHMEM_CMP_EQ, 1);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
                for (int pe = 1; rank == 0 && pe < 3; ++pe) shmem_p(&flag, 1, pe);
                assert(rank == shmem_my_pe() && sum == 3);
            }""",
            """#include <mpi.h>
            static int barriers;
            int MPI_Barrier(MPI_Comm comm) { return ++barriers, PMPI_Barrier(comm); }""",
        )
        for order in ("MS-sm", "SM-ms", "MS-ms", "SM-sm", "MSsS-sm"):
            with self.subTest(order):
                self.output_of(OSHRUN, "-n", 3, program, order)

    def test_a_forked_child_can_be_the_pe(self) -> None:
        program = self.build(
            """static int own = -1; int status;
            if (fork() != 0) return wait(&status), status != 0 || own != -1;
            shmem_init(); own = shmem_my_pe(); shmem_barrier_all();
            printf("%d\\n", *(int*)shmem_ptr(&own, 1 - own));"""
        )
        self.assertEqual(self.lines_of(OSHRUN, "-n", 2, program), ["0", "1"])

    def test_static_data_however_it_is_linked(self) -> None:
        body = """static long large[1 << 20], small = 5;
            shmem_init(); shmem_atomic_add(&small, 1, 0); shmem_atomic_add(&large[77777], 1, 0);
            shmem_barrier_all();
            printf("%ld %ld\\n", *(long*)shmem_ptr(&small, 0), *(long*)shmem_ptr(&large[77777], 0));"""
        medium = ["-mcmodel=medium"] if platform.machine() == "x86_64" else []
        for flags in (["-no-pie", *medium], ["-Wl,-z,norelro"], ["-Wl,-z,now"]):
            with self.subTest(flags):
                self.assertEqual(self.output_of(OSHRUN, "-n", 2, self.build(body, flags=flags)), "7 2\n" * 2)

    def test_loaded_after_a_thread_has_started(self) -> None:
        source = """#include <dlfcn.h>
            #include <pthread.h>
            #include <stdio.h>
            #define CALL(result, name, ...) ((result (*)())dlsym(library, "shmem_" #name))(__VA_ARGS__)
            static int counted;
            static void* idle(void* nothing) { return nothing; }
            int main(int argc, char** argv) {
              pthread_t thread;
              pthread_create(&thread, NULL, idle, NULL);
              void* library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
              CALL(void, init), CALL(void, int_atomic_inc, &counted, 0), CALL(void, barrier_all);
              printf("%d %d\\n", CALL(int, int_g, &counted, 0), CALL(void*, ptr, &counted, 0) != NULL);
              return pthread_join(thread, NULL);
            }"""
        self.output_of(CC, *SANITIZE, "-std=gnu11", "-pthread", self.write("program.c", source))
        lines = self.lines_of(OSHRUN, "-n", 2, "./a.out", BUILD / "lib/liboshmem.so")
        self.assertEqual(lines, ["2 0", "2 1"])

    def test_cxx_with_std_complex(self) -> None:
        source = """#include <shmem.h>
            std::complex<double> value(1, 2);
            int main() {
              shmem_init();
              shmem_complexd_sum_reduce(SHMEM_TEAM_WORLD, &value, &value, 1);
              shmem_complexd_sum_reduce(SHMEM_TEAM_WORLD, nullptr, nullptr, 0);
              shmem_finalize();
              return value != std::complex<double>(2, 4);
            }"""
        self.output_of(BUILD / "bin/oshcxx", *SANITIZE, self.write("program.cpp", source), "-o", "program")
        self.output_of(OSHRUN, "-n", 2, "./program")

    @unittest.skipUnless(OPEN_MPI_LIBRARY.exists(), "SKUA_OPENMPI_ABI is off")
    def test_a_program_built_with_open_mpi(self) -> None:
        other = """void* oshmem_ctx_default;
            void shmem_init() {} void shmem_ctx_int_p() {} void shmem_finalize() {}"""
        source = """extern void* oshmem_ctx_default; int flag;
            void shmem_init(void), shmem_finalize(void), shmem_ctx_int_p(void*, int*, int, int);
            int main() {
              shmem_init(); shmem_ctx_int_p(oshmem_ctx_default, &flag, 1, 0); shmem_finalize();
              __builtin_printf("%d\\n", flag);
            }"""
        library = self.folder / OPEN_MPI_LIBRARY.name
        self.output_of(
            CC, "-shared", f"-Wl,-soname,{library.name}", self.write("other.c", other), "-o", library
        )
        self.output_of(CC, *SANITIZE, self.write("program.c", source), library, f"-Wl,-rpath,{self.folder}")
        self.assertEqual(self.lines_of(OSHRUN, "-n", 2, "./a.out"), ["0", "1"])
