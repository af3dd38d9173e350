"""The gbio command when its output fails, a signal comes, or its input has no end."""

import os
import resource
import signal
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from command_case import GBIO, UNDER_ASAN, CommandCase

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

    def test_a_full_disk_is_an_error_and_a_closed_pipe_ends_in_silence(self) -> None:
        reader, closed_pipe = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, closed_pipe)
        full_disk = self.enterContext(open("/dev/full", "wb")).fileno()
        others = (("compare", "truth.fa", "draft.fa"), ("info",), ("--help",), ("--version",))
        for arguments in (*WRITERS, *others):
            with self.subTest(arguments):
                result = self.execute(GBIO, *arguments, stdout=full_disk)
                self.assert_refused(result, "cannot write standard output")
                result = self.execute(GBIO, *arguments, stdout=closed_pipe)
                self.assertEqual((result.returncode, result.stderr), (-signal.SIGPIPE, b""))
        self.execute(GBIO, *WRITERS[1], "-r3", "-d", "out", stdout=closed_pipe)
        self.assert_nothing_changed()

    def test_an_output_that_is_an_input_or_another_output_is_refused(self) -> None:
        os.symlink("windows.fa", self.folder / "soft")
        os.link(self.folder / "windows.fa", self.folder / "hard")
        os.symlink("new", self.folder / "dangling")
        self.write("list", b"windows.fa\n")
        self.write("windows.fa.c", b">a\nACGT\n")

        def contents() -> dict[Path, bytes]:
            return {path: path.read_bytes() for path in self.folder.iterdir() if path.exists()}

        before = contents()
        for *arguments, phrase in (
            (*WRITERS[2], "-o", "reads.fq", "input reads.fq"),
            (*WRITERS[2], "-o", "./overlaps.paf", "input overlaps.paf"),
            ("polish", "-f", "reads.fq", "overlaps.paf", "reads.fq", "-o", "reads.fq", "input"),
            (*WRITERS[0], "-o", "soft", "input windows.fa"),
            (*WRITERS[1], "-o", "hard", "input windows.fa"),
            (*WRITERS[1], "-d", "windows.fa", "input windows.fa"),
            ("consensus", ".", "-o", "truth.fa", "input ./truth.fa"),
            ("spoa", "--list", "list", "-o", "list", "input list"),
            (*WRITERS[1], "windows.fa.c", "--suffix", ".c", "input windows.fa.c"),
            (*WRITERS[1], "-d", "out", "-o", "./out", "another output"),
            (*WRITERS[1], "-d", "new", "-o", "dangling", "another output"),
            (*WRITERS[1], "-d", "windows.fa.x", "--suffix", ".x", "another output"),
            (*WRITERS[1], "--suffix", ".x", "-o", "out", "left empty"),
        ):
            with self.subTest(arguments):
                self.assert_refused(self.execute(GBIO, *arguments), phrase)
        with open(self.folder / "windows.fa", "a+b") as file:
            self.assert_refused(self.execute(GBIO, *WRITERS[0], stdout=file), "standard output")
            result = self.execute(GBIO, "consensus", "-", "-o", "windows.fa", stdin=file)
            self.assert_refused(result, "standard input")
        self.assertEqual(contents(), before)

    def test_the_draft_may_be_replaced_unless_contigs_would_be_lost(self) -> None:
        draft = self.read("draft.fa") + b">idle\nACGT\n"
        self.write("draft.fa", draft)
        self.assert_refused(self.execute(GBIO, *WRITERS[2], "-o", "draft.fa"), "1 contig", "-u")
        self.assertEqual(self.read("draft.fa"), draft)
        expected = self.gbio(*WRITERS[2], "-u")
        self.gbio(*WRITERS[2], "-u", "-o", "draft.fa")
        self.assertEqual(self.read("draft.fa"), expected)

    def test_a_read_only_file_is_refused(self) -> None:
        for name in ("out", "truth.fa"):
            os.chmod(self.folder / name, 0o444)
        for arguments in WRITERS:
            self.assert_refused(self.execute(GBIO, *arguments, "-o", "out"), "out", "read-only")
        self.assert_refused(self.execute(GBIO, "simulate", "windows", "."), "truth.fa", "read-only")
        self.assert_nothing_changed()

    def test_outputs_that_a_shell_could_write(self) -> None:
        expected = self.gbio(*WRITERS[0])
        os.symlink("target", self.folder / "link")
        for name, written in (("link", "target"), ("名" * 85, "名" * 85)):
            self.gbio(*WRITERS[0], "-o", name)
            self.assertEqual(self.read(written), expected)
        self.assertTrue((self.folder / "link").is_symlink())

    def test_a_writable_file_in_a_read_only_folder(self) -> None:
        os.chmod(self.folder / "out", 0o666)
        os.chmod(self.folder, 0o555)
        user = {"user": 65534} if os.geteuid() == 0 else {}  # Nothing is read-only for root.
        try:
            result = self.execute(GBIO, "consensus", "-", "-o", "out", input=b"@cut", **user)
        except PermissionError:
            self.skipTest("only root may run this build")
        self.assert_refused(result, "truncated")
        self.assert_nothing_changed()
        self.gbio(*WRITERS[0], "-o", "out", **user)
        self.assertEqual(self.read("out"), WINDOWS.replace(b"/0", b""))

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
                preexec_fn=lambda: (
                    signal.signal(number, signal.SIG_DFL),
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
                ),
            ) as process:
                while set(os.listdir(self.folder)) == self.files and process.poll() is None:
                    time.sleep(0.002)
                process.send_signal(number)
                return process.wait(60)

        for arguments in WRITERS:
            for name in ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "XCPU", "ALRM"):
                number = signal.Signals["SIG" + name]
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
        if UNDER_ASAN:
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

    def test_a_graph_is_whole_or_an_error_under_any_cap(self) -> None:
        self.write("long.fa", b">a\n" + b"ACGT" * 25_000)
        arguments = ("spoa", *CPU, "-r3", "long.fa", "-o", "out", "-d", "dot")
        self.gbio(*arguments)
        expected = self.read("out"), self.read("dot")
        statuses = set()
        for mib in range(8, 48, 3):
            result = self.execute(
                GBIO, *arguments, preexec_fn=capped(resource.RLIMIT_DATA, mib << 20)
            )
            self.assertTrue((self.read("out"), self.read("dot")) == expected, mib)
            statuses.add(result.returncode)
        self.assertEqual(statuses, {0, 1})

    def test_polishing_keeps_within_a_limit_on_address_space(self) -> None:
        model = "--length 1M --coverage 25 --read-length 2k --read-error 0.01"
        self.gbio("simulate", "genome", ".", *model.split())
        # No layer passes -q, so that the job needs its memory but little time.
        job = (GBIO, "polish", "--backend", "cpu", "-t", 2, "-q", 90, "-u", "-", *POLISH_FILES[1:])
        cap = capped(resource.RLIMIT_AS, 130 << 20)
        result = self.succeed(*job, input=self.read("reads.fq"), preexec_fn=cap)
        self.assertEqual(result.stdout.split()[-1], self.read("draft.fa").split()[-1])
        self.assert_says(result, "MiB spooled")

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
