"""gbio polish against racon: results, options and resources."""

import os
import pty
import random
import re
import subprocess
import unittest

from command_case import GBIO, backends
from polish_case import FILES, PolishCase, bases, fasta, fastq, paf


class Results(PolishCase):
    def test_recorded_cases(self) -> None:
        for name, arguments, md5 in self.recorded_cases():
            for backend in backends():
                with self.subTest(name, backend=backend):
                    self.assert_md5(self.polish("--backend", backend, *arguments).stdout, md5)

    def test_simulated_sets_with_minimap2s_overlaps(self) -> None:
        sets = [
            ("--length 20k --contigs 3 --read-length 3k --coverage 20", "", "-u"),
            ("--length 6k --read-length 600 --read-error 0.02 --coverage 50", "", "-w 200"),
            ("--length 9k --read-length 2k --read-error 0.12", "-a", "-m 8 -x -6 -g -8 -q 18.6"),
            ("--length 9k --contigs 2 --read-length 2k --coverage 4", "", "-f -e 0.01 -w 77"),
        ]
        for seed, (model, mapping, options) in enumerate(sets):
            self.gbio("simulate", "genome", ".", "--seed", seed, *model.split())
            name = "mapped.sam" if mapping else "mapped.paf"
            self.write(name, self.map_reads(*mapping.split()))
            arguments = [*options.split(), "reads.fq", name, "draft.fa"]
            expected = self.racon(*arguments)
            self.assertIn(b">contig1", expected)
            for backend in backends():
                with self.subTest(model, backend=backend):
                    self.assertEqual(self.polish("--backend", backend, *arguments).stdout, expected)

    def test_repeated_uneven_and_unknown_overlaps(self) -> None:
        self.write_job()
        self.write("draft.fa", fastq({**self.draft, "idle": b"ACGT" * 50}))
        os.rename(self.folder / "draft.fa", self.folder / "draft.fq")
        lines = self.read("overlaps.paf").splitlines()
        for seed in range(6):
            seeded = random.Random(seed)
            text = b""
            for line in seeded.choices(lines, k=24):
                for _ in range(seeded.randint(1, 3)):
                    columns = line.split(b"\t")
                    for end in seeded.choice([[], [3], [8], [3, 8]]):
                        columns[end] = b"%d" % (int(columns[end]) - seeded.randrange(1500))
                    if seeded.random() < 0.2:
                        columns[seeded.choice([0, 5])] = b"unknown"
                    text += b"\t".join(columns) + b"\n"
            options = ["-u", "-f"] if seed % 3 == 0 else []
            arguments = [*options, "reads.fq", self.write("mixed.paf", text), "draft.fq"]
            self.assertEqual(self.polish(*arguments).stdout, self.racon(*arguments), seed)

    def test_trimming_shortens_poorly_covered_ends(self) -> None:
        draft = bases(random.Random(9), 3000)
        reads = {f"r{index}": draft[200:2800] for index in range(10)}
        self.write("draft.fa", fasta({"c": draft}))
        self.write("reads.fq", fastq(reads))
        self.write("overlaps.paf", b"".join(paf(name, 2600, "c", 3000, 200) for name in reads))
        self.assertEqual(self.polish(*FILES).stdout.split()[-1], draft[200:2800])
        self.assertEqual(self.polish("--no-trimming", *FILES).stdout.split()[-1], draft)

    def test_no_read_of_a_deep_window_is_dropped(self) -> None:
        truth = bases(random.Random(10), 1000)
        wrong = b"C" if truth[900:901] == b"A" else b"A"
        starts = {f"r{index}": index % 851 for index in range(3404)}
        self.write("draft.fa", fasta({"c": truth[:900] + wrong + truth[901:]}))
        self.write("reads.fq", fastq({name: truth[at : at + 150] for name, at in starts.items()}))
        self.write("overlaps.paf", b"".join(paf(r, 150, "c", 1000, at) for r, at in starts.items()))
        expected = b">c LN:i:1000 RC:i:3404 XC:f:1.000000\n%s\n" % truth
        for backend in backends():
            self.assertEqual(self.polish("--backend", backend, *FILES).stdout, expected)


class Options(PolishCase):
    def setUp(self) -> None:
        super().setUp()
        self.expected = self.write_job()

    def test_threads_and_racons_cuda_flags_change_nothing(self) -> None:
        for options in (
            "-t 1",
            "-t7",
            "-c -b",
            "-bc4 --threads=3",
            "--cudapoa-batches 2 --cuda-banded-alignment",
            "--cudaaligner-batches 4 --cudaaligner-band-width 256",
        ):
            self.assertEqual(self.polish(*options.split(), *FILES).stdout, self.expected, options)
        self.assertEqual(self.polish(*FILES, "-c").stdout, self.expected)

    def test_a_link_named_racon_takes_racons_spellings(self) -> None:
        link = self.folder / "racon"
        link.symlink_to(GBIO)
        for arguments in (
            FILES,
            ("-m8", "-x-6", "--gap=-8", "-uq", "-1", *FILES, "ignored"),
            ("reads.fq", "--window", "300", "overlaps.paf", "--no-trim", "draft.fa", "--thr=2"),
            ("-w", "0500", "-m", "010", "-x", "-010", "-t", "08", *FILES),
            ("-w", "300.0", "-m", "4.00", *FILES),
            ("--vers",),
        ):
            expected = self.racon(*arguments)
            self.assertEqual(self.succeed(link, *arguments).stdout, expected)
            self.assertEqual(self.polish(*arguments).stdout, expected)

    def test_a_link_named_racon_prints_its_usage_without_files(self) -> None:
        link = self.folder / "racon"
        link.symlink_to(GBIO)
        for arguments, status in (((), 1), (FILES[:2], 1), (("-h",), 0)):
            result = self.execute(link, *arguments)
            self.assertEqual(result.returncode, status)
            self.assertIn(b"usage: racon [options]", result.stdout.lower())

    def test_a_size_may_have_a_fraction(self) -> None:
        self.assertEqual(self.polish("--memory", "1.5G", *FILES).stdout, self.expected)
        self.refuse(("--memory", "0.0078125GiB", *FILES), "budget is 8 MiB")
        for size in ("1.5X", "1.2.3G", "0.1", "1e30"):
            self.refuse(("--memory", size, *FILES), "--memory", size)

    def test_bad_options_are_named(self) -> None:
        for option, value in (("-m", 200), ("-x", -129), ("-g", 1), ("-w", 0), ("-q", "high")):
            self.refuse((option, value, *FILES), str(value))
        for option, value in (("-w", "0x100"), ("--memory", "-1")):
            self.refuse((option, value, *FILES), option, value)
        self.refuse(FILES[:2], "DRAFT")
        self.refuse(("--backend", "cpu", "--devices", 0, *FILES), "--devices")

    def test_a_missing_gpu_is_named_before_any_input_is_read(self) -> None:
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        result = self.execute(GBIO, "polish", "--backend", "gpu", "a", "b", "c", env=hidden)
        self.assert_refused(result, "a GPU is required")
        self.refuse(("--devices", 99, "a", "b", "c"), "GPU 99" if "gpu" in backends() else "GPU")

    def test_two_devices_share_the_windows(self) -> None:
        if "gpu" not in backends():
            self.skipTest("no GPU")
        result = self.polish("--devices", "0,0", *FILES)
        self.assertEqual(result.stdout, self.expected)
        counts = [int(n) for n in re.findall(rb"(\d+) windows? on GPU 0", result.stderr)]
        self.assertEqual((len(counts), sum(counts)), (2, -(-len(self.draft["contig"]) // 500)))
        self.assertGreater(min(counts), 0)

    def test_any_list_of_two_gpus_gives_one_result(self) -> None:
        if b"\nGPU 1: " not in self.gbio("info"):
            self.skipTest("no second GPU")
        for devices in ("0", "1", "0,1"):
            result = self.polish("--devices", devices, *FILES)
            self.assertEqual(result.stdout, self.expected)
            used = re.findall(r"windows? on GPU (\d+)", result.stderr.decode())
            self.assertEqual(",".join(used), devices)

    def test_the_output_file_appears_only_when_complete(self) -> None:
        self.write("out.fa", b"older")
        self.refuse(("-o", "out.fa", "reads.fq", os.devnull, "draft.fa"))
        self.assertEqual([path.read_bytes() for path in self.folder.glob("out.*")], [b"older"])
        self.assertEqual(self.polish("-o", "out.fa", *FILES).stdout, b"")
        self.assertEqual([path.read_bytes() for path in self.folder.glob("out.*")], [self.expected])
        self.refuse(("-o", "/dev/full", *FILES), "/dev/full")

    def test_progress_is_for_terminals_only(self) -> None:
        result = self.polish(*FILES)
        self.assertNotIn(b"\r", result.stderr)
        self.assert_says(result, "30 of 30 used", "loading:", "align", "consensus", "windows on")
        ours, theirs = pty.openpty()
        self.succeed(GBIO, "polish", *FILES, stderr=theirs)
        self.assertRegex(os.read(ours, 4096), rb"\r0 of \d windows")
        os.close(ours)
        os.close(theirs)


class Memory(PolishCase):
    def measure(self, *arguments: object) -> tuple[bytes, int]:
        """The output, and the peak in MiB. A child of this process would inherit its peak."""
        command = [self.program("time"), "-f%M", GBIO, "polish", "--backend", "cpu", "-t", 2]
        result = self.succeed(*command, *arguments)
        return result.stdout, int(result.stderr.split()[-1]) >> 10

    def test_reads_that_no_overlap_names_are_not_kept(self) -> None:
        self.gbio("simulate", "genome", ".", "--length", "30k")
        reads = self.read("reads.fq")
        self.write("more.fq", reads + reads.replace(b"@read", b"@idle") * 10)
        subprocess.run(["gzip", "-1k", "reads.fq", "more.fq"], cwd=self.folder, check=True)
        for suffix in ("", ".gz"):
            expected, peak = self.measure("reads.fq" + suffix, *FILES[1:])
            output, peak_with_more = self.measure("more.fq" + suffix, *FILES[1:])
            self.assertEqual(output, expected)
            self.assertLess(peak_with_more, 1.1 * peak + 1)

    def test_a_cap_holds_and_changes_nothing(self) -> None:
        model = "--length 1M --contigs 2 --coverage 10 --read-length 2k --read-error 0.01"
        self.gbio("simulate", "genome", ".", *model.split())
        expected, peak = self.measure("-w", 100, *FILES)
        self.assertGreater(peak, 48)
        output, peak = self.measure("-w", 100, "--memory", "48M", *FILES)
        self.assertEqual(output, expected)
        self.assertLessEqual(peak, 48)

        options = ("--backend", "cpu", "-t", 2, "-w", 100, "--memory", "48M")
        result = self.succeed(GBIO, "polish", *options, "-", *FILES[1:], input=self.read(FILES[0]))
        self.assertEqual(result.stdout, expected)
        self.assert_says(result, "MiB spooled")
        self.refuse(("--memory", "4M", *FILES), "4 MiB", "needs at least")

    def test_the_size_that_a_refusal_names_is_enough_for_the_deepest_window(self) -> None:
        self.gbio("simulate", "genome", ".", "--length", "40k", "--coverage", 200)
        job = (GBIO, "polish", "--backend", "cpu", "-t", 2, "-w", 100, *FILES, "--memory")
        result = self.execute(*job, "29M")
        self.assert_refused(result, "deepest window")
        needed = int(re.findall(rb"at least (\d+) MiB", result.stderr)[0])
        self.assert_refused(self.execute(*job, f"{needed - 2}M"), f"at least {needed} MiB")
        self.assert_says(self.succeed(*job, f"{needed}M"), "windows: 401 of 401 polished")

    def test_the_first_size_that_a_refusal_names_is_enough_for_the_index(self) -> None:
        model = "--length 200k --contigs 20 --read-length 60 --read-error 0.01 --coverage 15"
        self.gbio("simulate", "genome", ".", *model.split())
        job = (GBIO, "polish", "--backend", "cpu", "-t", 2, "-w", 100, *FILES, "--memory")
        sizes = []
        for cap, stage in (("1M", "its threads"), ("30M", "the index of the overlaps")):
            result = self.execute(*job, cap)
            self.assert_refused(result, stage)
            sizes += map(int, re.findall(rb"at least (\d+) MiB", result.stderr))
        self.assertLess(max(sizes), 60)
        self.assert_says(self.succeed(*job, f"{min(sizes)}M"), "contigs: 20 of 20 polished")

    def test_a_window_too_long_for_the_cap_is_named_with_its_size(self) -> None:
        self.gbio("simulate", "genome", ".", "--length", "20k", "--coverage", 5)
        options = ("--backend", "cpu", "-t", 1, "-w", 10000, *FILES, "--memory")
        result = self.execute(GBIO, "polish", *options, "40M")
        self.assert_refused(result, "window 0 of", "matrices of")
        self.polish(*options, re.findall(r"at least (\d+) MiB", result.stderr.decode())[0] + "M")


if __name__ == "__main__":
    unittest.main()
