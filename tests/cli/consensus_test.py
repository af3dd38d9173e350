"""gbio consensus, simulate and compare, run as a user runs them."""

import gzip
import os
import pty
import re
import signal
import subprocess
import time
import unittest

from command_case import GBIO, SAVED_AS, CommandCase, backends, bgzip

A = b"ACGTACGTAC"
B = b"ACGTTCGTAC"


def record(name: bytes, bases: bytes, qualities: bytes) -> bytes:
    return b"@%s\n%s\n+\n%s\n" % (name, bases, qualities)


# One read of high quality outweighs two of low quality. Its qualities look like a header.
WINDOW = (
    record(b"w/0", A, b"#" * 10)
    + record(b"w/1 span=0-10", B, b"@IIII@IIII")
    + record(b"w/2", A, b"#" * 10)
)
CONSENSUS = b">w\n" + B + b"\n"


class Results(CommandCase):
    def test_real_windows_give_the_expected_file(self) -> None:
        expected = gzip.decompress(self.data("poa/lambda.expected.fa.gz").read_bytes())
        for backend in backends():
            result = self.succeed(
                GBIO, "consensus", "--backend", backend, self.data("poa/lambda.fq.gz")
            )
            self.assertEqual(result.stdout, expected)
            self.assert_says(result, "96 windows", f"{backend.upper()} 96,", "failed 0")

    def test_order_holds_across_chunks(self) -> None:
        names = [b"a/b%d" % index for index in range(20000)]
        text = b"".join(WINDOW.replace(b"@w", b"@" + name) for name in names)
        expected = b"".join(b">%s\n%s\n" % (name, B) for name in names)
        for backend in backends():
            self.assertEqual(
                self.gbio("consensus", "--backend", backend, "-", input=text), expected
            )

    def test_noisy_windows_give_one_result_on_any_threads_budget_and_backend(self) -> None:
        self.gbio("simulate", "windows", ".", "--count", 10_000, "--length", 24, "--depth", 3)
        expected = self.gbio("consensus", "--backend", "cpu", "-t", 1, "windows.fq")
        self.assertEqual(expected.count(b">"), 10_000)
        for backend in backends():
            for threads, memory in ((2, "0"), (3, "8M"), (7, "256M"), (16, "0")):
                options = ("--backend", backend, "-t", threads, "--memory", memory)
                self.assertTrue(self.gbio("consensus", *options, "windows.fq") == expected, options)

    def test_options_reach_the_algorithm(self) -> None:
        text = b">w/0\nGGGG%s\n" % A + b">w/1 span=4-14\n%s\n" % A * 4
        self.assertEqual(self.gbio("consensus", "-", input=text), b">w\nGGGG%s\n" % A)
        self.assertEqual(self.gbio("consensus", "--trim", "-", input=text), b">w\n%s\n" % A)
        self.assertEqual(self.gbio("consensus", "--max-depth", 1, "-", input=WINDOW)[3:-1], A)
        self.gbio("simulate", "windows", ".", "--count", 8, "--depth", 4, "--error", 0.3)
        scores: list[list[object]] = [[], ["-m", 1], ["-x", -1], ["-g", -1]]
        outputs = {self.gbio("consensus", *options, "windows.fq") for options in scores}
        self.assertEqual(len(outputs), len(scores))

    def test_a_band_is_reported_and_needs_global_mode(self) -> None:
        result = self.succeed(GBIO, "consensus", "--banded", "-", input=WINDOW)
        self.assertEqual(result.stdout, CONSENSUS)
        self.assert_says(result, "0 windows met its edge")
        refused = self.execute(GBIO, "consensus", "--banded", "-l", "local", "-", input=WINDOW)
        self.assert_refused(refused, "only global mode")

    def test_an_empty_file_has_no_windows(self) -> None:
        result = self.succeed(GBIO, "consensus", self.write("empty", b""))
        self.assertEqual(result.stdout, b"")
        self.assert_says(result, "warning: the input has no sequence")


class Warnings(CommandCase):
    def test_simulated_windows_have_none(self) -> None:
        self.gbio("simulate", "windows", ".", "--count", 300, "--length", 60, "--depth", 4)
        for options in ((), ("--plain",)):
            self.assert_no_warning(self.succeed(GBIO, "consensus", *options, "windows.fq"))

    def test_a_plain_file_of_reads(self) -> None:
        result = self.succeed(GBIO, "consensus", self.data("reports/reads.fq"))
        self.assert_says(result, "warning: 6 of 6 windows", "no layer", "--by file")

    def test_the_gaps_of_an_alignment(self) -> None:
        for gap in (b"-", b"."):
            text = b">w/0\nACGTAC\n>w/1\nACGTAC\n>w/2\nAC%bTAC\n" % gap
            self.assert_says(self.succeed(GBIO, "consensus", "-", input=text), "hold the gaps")

    def test_windows_whose_records_are_apart(self) -> None:
        text = WINDOW + WINDOW.replace(b"@w", b"@v") + WINDOW
        self.assert_says(self.succeed(GBIO, "consensus", "-", input=text), "1 time", "'w'", "sort")

    def test_an_output_named_as_another_format(self) -> None:
        result = self.succeed(GBIO, "consensus", "-", "-o", "x.fastq.gz", input=WINDOW)
        self.assert_says(result, "warning: x.fastq.gz is named as .fastq")
        for options in (("-o", "x.fasta"), ("-r3", "-o", "x.gfa"), ("-o", "x.txt")):
            self.assert_no_warning(self.succeed(GBIO, "consensus", "-", *options, input=WINDOW))


class Files(CommandCase):
    def test_however_it_is_saved(self) -> None:
        self.program("bgzip")
        wrapped = re.sub(rb"(?m)^([ACGT#@I]{5})([ACGT#@I]{5})$", rb"\1\n\2", WINDOW)
        for text in (WINDOW, wrapped, WINDOW + record(b"w/3", b"", b"")):
            for way, save in SAVED_AS.items():
                with self.subTest(way):
                    name = self.write("fenêtres.txt", save(text))
                    self.assertEqual(self.gbio("consensus", name), CONSENSUS)
                    self.assertEqual(self.gbio("consensus", "-", input=save(text)), CONSENSUS)

    def test_names_keep_their_bytes(self) -> None:
        for name in ("à名Å".encode(), "é".encode("latin-1")):
            text = WINDOW.replace(b"@w", b"@" + name)
            self.assertEqual(self.gbio("consensus", "-", input=text), b">%s\n%s\n" % (name, B))

    def test_a_path_is_never_a_url(self) -> None:
        self.assertEqual(self.gbio("consensus", self.write("data:,x", WINDOW)), CONSENSUS)

    def test_malformed_records_are_named(self) -> None:
        for tail, problem in [
            (b"@w/3\nACGT\n+\nIII\n", "4 bases but 3 qualities"),
            (b"@w/3\nACGT\n+\nIII\n@w/4\nA\n+\nI\n", "4 bases but 3 qualities"),
            (b"@w/3\nACGT\n+\nIIIII\n", "4 bases but 5 qualities"),
            (b"@w/3\nACGT\n+\nI II\n", "a quality is outside"),
            (b"@w/3\nACGT\n", "truncated"),
            (b"@w/3\nACGT\n@w/4\n", "before the '+' line"),
            (b">w/3\nAC\0T\n", "byte 0 is not a base"),
            (b">w/3\nACGT>w/4\nACGT\n", "line break missing"),
            (b"ACGT\n", "expected a FASTA or FASTQ header"),
            (b">w/3 span=2-11\nACGT\n", "which has 10 bases"),
            (b">w/3 span=4-4\nACGT\n", "'span=4-4'"),
            (b">w/3 span=4\nACGT\n", "span=BEGIN-END"),
            (b">w/3 span=0-99999999999\nACGT\n", "span=BEGIN-END"),
            (b">v/0\n>v/1\nACGT\n", "backbone"),
            (b">v/0\n" + b"A" * (2**22 + 1), "the limit is 4194304"),
        ]:
            with self.subTest(problem):
                result = self.execute(GBIO, "consensus", self.write("bad.fq", WINDOW + tail))
                self.assert_refused(result, "bad.fq: record 4", problem)

    def test_unreadable_files_are_named(self) -> None:
        self.program("bgzip")
        for content, problem in [
            (gzip.compress(WINDOW * 9)[:-20], "truncated"),
            (bgzip(WINDOW)[:-29], "truncated"),
            (WINDOW.decode().encode("utf-16"), "UTF-16"),
        ]:
            for threads in (1, 2):
                result = self.execute(GBIO, "consensus", "-t", threads, self.write("bad", content))
                self.assert_refused(result, "bad: record", problem)
        self.assert_refused(self.execute(GBIO, "consensus", "absent.fq"), "absent.fq: No such file")


class Failures(CommandCase):
    def test_a_missing_gpu_is_reported_before_any_input(self) -> None:
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        result = self.execute(GBIO, "consensus", "--backend", "gpu", "absent.fq", env=hidden)
        self.assert_refused(result, "a GPU is required")
        self.assert_says(self.succeed(GBIO, "consensus", "-", input=WINDOW, env=hidden), "no GPU")

    def test_bad_arguments(self) -> None:
        self.assert_refused(self.execute(GBIO, "consensus", "-m", 200, "-"), "--match", "127")
        self.assert_refused(self.execute(GBIO, "consensus", "-g", 1, "-"), "--gap")
        self.assert_refused(self.execute(GBIO, "consensus"), "FILES")
        self.assert_refused(self.execute(GBIO), "consensus")
        self.assert_refused(self.execute(GBIO, "simulate"), "windows")

    def test_full_disk(self) -> None:
        with open("/dev/full", "wb") as full:
            result = self.execute(GBIO, "consensus", "-", input=WINDOW, stdout=full)
        self.assert_refused(result, "standard output: No space left")

    def test_the_output_file_appears_only_when_complete(self) -> None:
        self.write("out.fa", b"old")
        result = self.execute(GBIO, "consensus", "-o", "out.fa", "-", input=WINDOW + b"@cut")
        self.assert_refused(result, "standard input")
        command = [GBIO, "consensus", "-o", "out.fa", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=self.folder) as process:
            while len(os.listdir(self.folder)) == 1 and process.poll() is None:
                time.sleep(0.01)
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(os.listdir(self.folder), ["out.fa"])
        self.assertEqual(self.read("out.fa"), b"old")
        self.succeed(*command, input=WINDOW)
        self.assertEqual(self.read("out.fa"), CONSENSUS)

    def test_progress_is_for_terminals_alone(self) -> None:
        self.assertNotIn(b"\r", self.succeed(GBIO, "consensus", "-", input=WINDOW).stderr)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.gbio("consensus", "-", input=WINDOW, stderr=terminal)
        self.assertIn(b"\rreading", os.read(screen, 4096))


class Simulation(CommandCase):
    def test_the_seed_decides_the_bytes(self) -> None:
        for folder, seed in (("a", 5), ("b", 5), ("c", 6)):
            self.gbio("simulate", "windows", folder, "--count", 100, "--seed", seed)
        self.assertEqual(self.read("a/windows.fq"), self.read("b/windows.fq"))
        self.assertNotEqual(self.read("a/windows.fq"), self.read("c/windows.fq"))
        self.assertEqual(self.read("a/windows.fq").count(b"\n"), 100 * 31 * 4)

    def test_consensus_removes_the_simulated_errors(self) -> None:
        errors = []
        for depth in (0, 30):
            self.gbio("simulate", "windows", ".", "--count", 20, "--depth", depth)
            self.gbio("consensus", "windows.fq", "-o", "out.fa")
            errors.append(
                int(self.gbio("compare", "truth.fa", "out.fa").split()[1].replace(b",", b""))
            )
        self.assertAlmostEqual(errors[0], 1000, delta=100)
        self.assertLess(errors[1], errors[0] / 20)


if __name__ == "__main__":
    unittest.main()
