"""Standard input, output and error."""

import os
import pty
import sys
from collections import Counter

from support import MPIRUN, PATIENCE, CommandTest, is_running

# Writes 20 lines, each longer than a pipe and in many pieces.
LONG_LINES = """
import os
for _ in range(20):
    for _ in range(10):
        os.write(1, os.environ["PMI_RANK"].encode() * 9000)
    os.write(1, b"\\n")
"""


class Input(CommandTest):
    def test_large_input_reaches_rank_0_alone(self) -> None:
        job = self.start(MPIRUN, "-l", "-n", 2, "wc", "-c")
        self.assertCountEqual(
            self.finish(job, "x" * 50_000_000).stdout.splitlines(), ["[0] 50000000", "[1] 0"]
        )

    def test_input_that_no_rank_reads_is_not_taken(self) -> None:
        job = self.start("sh", "-c", '"$0" -n 2 true; cat', MPIRUN)
        self.assertEqual(self.finish(job, "kept\n").stdout, "kept\n")

    def test_another_rank_gets_it(self) -> None:
        self.assertEqual(
            self.finish(self.start(MPIRUN, "--stdin", 1, "-l", "-n", 2, "cat"), "a\n").stdout, "[1] a\n"
        )

    def test_closed_standard_files(self) -> None:
        self.assertEqual(
            self.output_of("sh", "-c", '"$0" -n 2 sh -c "cat; echo x" <&- >&-; echo $?', MPIRUN), "0\n"
        )


class Output(CommandTest):
    def test_lines_stay_whole(self) -> None:
        lines = self.lines_of(MPIRUN, "-n", 4, sys.executable, "-Sc", LONG_LINES)
        shapes = Counter(("".join(set(line)), len(line)) for line in lines)
        self.assertEqual(shapes, {(rank, 90000): 20 for rank in "0123"})

    def test_binary_output_is_unchanged(self) -> None:
        data = bytes(range(256)) * 4000 + bytes(9_000_000)
        (self.folder / "in").write_bytes(data)
        with open(self.folder / "out", "wb") as output:
            self.output_of(MPIRUN, "-n", 1, "cat", "in", stdout=output)
        self.assertTrue((self.folder / "out").read_bytes() == data)

    def test_a_prompt_shows_before_its_answer(self) -> None:
        job = self.start(MPIRUN, "-l", "-n", 1, "sh", "-c", "printf 'Name? '; read -r name; echo $name")
        assert job.stdout
        self.assertEqual(job.stdout.read(10), "[0] Name? ")
        self.assertEqual(self.finish(job, "Ada\n").stdout, "Ada\n")

    def test_tags(self) -> None:
        script = ("-n", 1, "sh", "-c", "printf 'a\\n\\nb'; echo c >&2")
        result = self.run_command(MPIRUN, "--tag-output", *script)
        self.assertEqual(result.stdout, "[1,0]<stdout>:a\n[1,0]<stdout>:\n[1,0]<stdout>:b")
        self.assertEqual(result.stderr, "[1,0]<stderr>:c\n")
        self.assertEqual(
            self.lines_of(MPIRUN, "-l", "--merge-stderr-to-stdout", *script),
            ["[0] ", "[0] a", "[0] b", "[0] c"],
        )

    def test_ranks_have_a_terminal_only_if_mpirun_has(self) -> None:
        job = (MPIRUN, "-n", 2, "sh", "-c", "test -t 1 && echo yes || echo no")
        self.assertEqual(self.lines_of(*job), ["no", "no"])
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.output_of(*job, stdout=terminal)
        with open(screen, "rb", closefd=False) as shown:
            self.assertEqual(shown.read(10), b"yes\r\nyes\r\n")

    def test_a_closed_reader_ends_the_job_in_silence(self) -> None:
        result = self.run_command("sh", "-c", '("$0" -n 2 yes; echo $? >&2) | head -1', MPIRUN)
        self.assertEqual((result.stdout, result.stderr), ("y\n", "141\n"))

    def test_a_full_disk_fails_the_job_but_lets_it_finish(self) -> None:
        with open("/dev/full", "w") as full:
            result = self.run_command(MPIRUN, "-n", 1, "sh", "-c", "seq 100000; touch done", stdout=full)
        self.assert_fails(result, 1, "No space left on device")
        self.assertTrue((self.folder / "done").exists())

    def test_a_stalled_reader_does_not_keep_a_failed_job_alive(self) -> None:
        writer = ("sh", "-c", "echo $$ >id; exec yes")
        job = self.start(
            MPIRUN, "-n", 1, *writer, ":", "sh", "-c", "until [ -s id ]; do :; done; sleep 0.2; exit 3"
        )
        mark = self.folder / "id"
        self.wait_until(
            lambda: mark.exists() and mark.stat().st_size > 0 and not is_running(int(mark.read_text()))
        )
        result = self.finish(job)
        self.assert_fails(result, 3, "rank 1 exited with status 3")
        self.assertLess(len(result.stdout), 1_000_000, "the writer was not held back")

    def test_a_stalled_reader_does_not_outlast_the_timeout(self) -> None:
        self.assertEqual(self.start(MPIRUN, "--timeout", 1, "-n", 1, "yes").wait(PATIENCE), 110)
