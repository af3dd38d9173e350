"""The gbio command when its output fails, a signal comes, or its input has no end."""

import os
import resource
import signal
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from command_case import GBIO, CommandCase

WINDOWS = b"".join(b">w%d/0\n%s\n" % (index, b"ACGT" * 100) for index in range(30))
CPU = ("--backend", "cpu", "-t", "1")
POLISH_FILES = ("reads.fq", "overlaps.paf", "draft.fa")
# Each writes more than 2 kB.
WRITERS = (
    ("consensus", *CPU, "windows.fa"),
    ("spoa", *CPU, "-r", "1", "windows.fa"),
    ("polish", *CPU, *POLISH_FILES),
)


def capped(kind: int, limit: int) -> Callable[[], None]:
    def apply() -> None:
        resource.setrlimit(kind, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return apply


class Outputs(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.write("windows.fa", WINDOWS)
        self.gbio("simulate", "genome", ".", "--length", 4000, "--contigs", 1, "--coverage", 4)
        self.write("out", b"old")
        self.files = set(os.listdir(self.folder))

    def assert_nothing_changed(self) -> None:
        self.assertEqual(set(os.listdir(self.folder)), self.files)
        self.assertEqual(self.read("out"), b"old")

    def test_a_full_disk_or_closed_pipe_is_an_error_for_every_subcommand(self) -> None:
        reader, closed_pipe = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, closed_pipe)
        full_disk = self.enterContext(open("/dev/full", "wb")).fileno()
        others = (("compare", "truth.fa", "draft.fa"), ("info",), ("--help",), ("--version",))
        for arguments in (*WRITERS, *others):
            for output in (full_disk, closed_pipe):
                with self.subTest(arguments):
                    result = self.execute(GBIO, *arguments, stdout=output)
                    self.assert_refused(result, "cannot write standard output")

    def test_a_file_that_cannot_grow_leaves_the_old_one(self) -> None:
        small_files = capped(resource.RLIMIT_FSIZE, 2000)
        for arguments in WRITERS:
            with self.subTest(arguments):
                result = self.execute(GBIO, *arguments, "-o", "out", preexec_fn=small_files)
                self.assert_refused(result, "cannot write out: File too large")
                self.assert_nothing_changed()
        result = self.execute(GBIO, "simulate", "windows", ".", preexec_fn=small_files)
        self.assert_refused(result, "windows.fq: File too large")
        self.assert_nothing_changed()

    def test_a_signal_leaves_the_old_file(self) -> None:
        def stop(arguments: tuple[str, ...], number: signal.Signals) -> int:
            with subprocess.Popen(
                [GBIO, *arguments[:-1], "-", "-o", "out"],
                stdin=subprocess.PIPE,
                cwd=self.folder,
                preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
            ) as process:
                while set(os.listdir(self.folder)) == self.files and process.poll() is None:
                    time.sleep(0.002)
                process.send_signal(number)
                return process.wait(60)

        for arguments in WRITERS:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                with self.subTest(arguments, signal=number):
                    self.assertEqual(stop(arguments, number), -number)
                    self.assert_nothing_changed()

    def test_messages_stay_out_of_the_result_when_standard_error_is_closed(self) -> None:
        self.write("group.fa", b">a\nACGT\n>empty\n")
        self.gbio("spoa", *CPU, "group.fa", "-o", "out", preexec_fn=lambda: os.close(2))
        self.assertEqual(self.read("out"), b">Consensus LN:i:4\nACGT\n")

    def test_dev_stdout_appends_where_the_shell_does(self) -> None:
        with open(self.folder / "out", "ab") as log:
            self.gbio(*WRITERS[0], "-o", "/dev/stdout", stdout=log)
        self.assertEqual(self.read("out"), b"old" + WINDOWS.replace(b"/0", b""))


class EndlessInputs(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        if b"__asan_init" in Path(GBIO).read_bytes():
            self.skipTest("AddressSanitizer does not start under a cap on memory")

    def refuse(self, source: str, arguments: tuple[str, ...], phrase: str) -> None:
        """Pipes a shell command that never ends into gbio, under a cap on memory and time."""
        with (
            self.subTest(source, arguments=arguments),
            subprocess.Popen(["sh", "-c", source], stdout=subprocess.PIPE) as feeder,
        ):
            cap = capped(resource.RLIMIT_DATA, 1 << 30)
            result = self.execute(GBIO, *arguments, stdin=feeder.stdout, preexec_fn=cap)
            self.assert_refused(result, phrase)

    def test_a_sequence_or_line_past_its_limit(self) -> None:
        for subcommand in ("consensus", "spoa"):
            arguments = (subcommand, *CPU, "-")
            self.refuse("echo '>w/0'; yes ACGTACGT", arguments, "the limit is 4194304 bases")
            self.refuse("echo '@w/0'; yes ACGTACGT", arguments, "the limit is 4194304 bases")
            self.refuse("yes '>w/0' | tr -d '\\n'", arguments, "the limit is 8388608 bytes")

    def test_tuning_records_past_their_limit(self) -> None:
        self.refuse("yes", ("tuning", "import", "-"), "larger than 64 MiB")

    def test_a_file_that_ends_in_zeros(self) -> None:
        self.write("draft.fa", b">c\nACGT\n")
        self.write("reads.fa", b">r\nACGT\n")
        paf = r"r\t4\t0\t4\t+\tc\t4\t0\t4\t4\t4\t6"
        for text, arguments in (
            (r">w/0\nAC", ("consensus", *CPU, "-")),
            (r">c\nAC", ("compare", "-", "draft.fa")),
            (paf, ("polish", *CPU, "reads.fa", "-", "draft.fa")),
        ):
            with self.subTest(arguments):
                with open(self.folder / "crashed", "wb") as crashed:
                    self.succeed("printf", text, stdout=crashed)
                    crashed.truncate(4 << 30)
                result = self.execute(
                    GBIO,
                    *("crashed" if word == "-" else word for word in arguments),
                    preexec_fn=capped(resource.RLIMIT_DATA, 1 << 30),
                )
                self.assert_refused(result, "crashed: ", "zero bytes")


if __name__ == "__main__":
    unittest.main()
