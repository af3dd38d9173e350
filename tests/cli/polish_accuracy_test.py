"""The accurate method of gbio polish, against known truths."""

import gzip
import random
import re
import unittest

from command_case import GBIO, backends, slow
from polish_case import FILES, PolishCase, bases, fasta, fastq, noisy, paf, records


class AccuracyCase(PolishCase):
    def errors(self, truth, result):
        """The edits between them and the bases left over, except where the truth is lower case."""
        self.write("true.fa", fasta({"true": truth}))
        self.write("result.fa", fasta({"result": result}))
        options = ("-c", "--eqx", "--end-bonus", 100, "true.fa", "result.fa")
        columns = self.succeed(self.program("minimap2"), *options).stdout.splitlines()[0].split()
        begin, end, at, true_end = (int(columns[index]) for index in (2, 3, 7, 8))
        count = begin + len(result) - end + at + len(truth) - true_end
        for length, kind in re.findall(rb"(\d+)([=XID])", columns[-1]):
            count += int(length) if kind != b"=" and not truth[at : at + 1].islower() else 0
            at += int(length) if kind != b"I" else 0
        return count

    def accurate(self, *arguments):
        return self.polish("--accurate", *arguments)


class RealReads(AccuracyCase):
    def errors_left(self, name, reads="reads*", draft="draft", options=()):
        folder = self.data("accuracy/polish/" + name)
        files = sorted(folder.glob(reads))
        draft, truth = (next(folder.glob(stem + ".fa*")) for stem in (draft, "truth"))
        preset = "map-hifi" if name.startswith("hifi") else "map-ont"
        mapped = self.succeed(self.program("minimap2"), "-x", preset, draft, *files)
        self.write("overlaps.paf", mapped.stdout)
        results = {
            self.accurate("--backend", backend, *options, *files, "overlaps.paf", draft).stdout
            for backend in backends()
        }
        self.assertEqual(len(results), 1)
        text = truth.read_bytes()
        (true,) = records(gzip.decompress(text) if truth.suffix == ".gz" else text).values()
        (result,) = records(results.pop()).values()
        return self.errors(true, result)

    @slow
    def test_drafts_lose_their_errors(self):
        for name, most in (
            ("r10-lambda", 1),
            ("r10-chr19", 4),
            ("r10-chr6", 21),
            ("r9-ecoli", 135),
        ):
            with self.subTest(name):
                self.assertLessEqual(self.errors_left(name), most)
        self.assertLessEqual(self.errors_left("hifi-hap1") + self.errors_left("hifi-hap2"), 6)
        lambdas = (self.errors_left("r10-lambda", f"reads-{file}.*") for file in range(1, 7))
        self.assertLessEqual(sum(lambdas), 10)

    def test_mates_with_one_name_leave_no_error(self):
        folder = self.data("accuracy/polish/illumina-ecoli")
        self.write("draft.fa", (folder / "draft.fa").read_bytes())
        mates = sorted(folder.glob("reads-*"))
        sam = self.succeed(self.program("minimap2"), "-ax", "sr", "draft.fa", *mates).stdout
        self.samtools("sort", "-o", "sorted.bam", self.write("mapped.sam", sam))
        (truth,) = records((folder / "truth.fa").read_bytes()).values()
        for file in ("mapped.sam", "sorted.bam"):
            for method in ("racon", "accurate"):
                run = self.polish("--draft", "draft.fa", "--alignments", file, "--method", method)
                self.assertEqual(list(records(run.stdout).values()), [truth.upper()])
                self.assertRegex(run.stderr, rb"reads: \d+ of 800 used")

    @slow
    def test_perfect_drafts_stay_so(self):
        jobs = [("r10-lambda", f"reads-{file}.*") for file in range(1, 7)]
        jobs += [(name, "reads*") for name in ("r10-chr19", "r10-chr6", "hifi-hap1", "hifi-hap2")]
        self.assertLessEqual(sum(self.errors_left(*job, "truth") for job in jobs), 3)

    def test_reads_that_share_their_slips_do_little_harm(self):
        self.assertLessEqual(self.errors_left("r9-ecoli", draft="truth"), 15)

    def test_short_windows_do_not_split_a_tandem_repeat(self):
        self.assertLessEqual(self.errors_left("hifi-hap1", options=("-w", 50)), 3)


class SimulatedReads(AccuracyCase):
    def simulate(self, *options):
        self.gbio("simulate", "genome", ".", "--read-length", 3000, *options)
        return records(self.read("truth.fa"))

    @slow
    def test_a_good_draft_gets_no_worse_from_reads_that_slip_in_homopolymers(self):
        model = ("--draft-error", 0.0002, "--read-error", 0.02, "--homopolymer-error", 0.02)
        (truth,) = self.simulate("--length", "60k", "--coverage", 12, *model).values()
        draft, racon, accurate = (
            self.errors(truth, records(text)["contig1"])
            for text in (
                self.read("draft.fa"),
                self.gbio("polish", *FILES),
                self.accurate(*FILES).stdout,
            )
        )
        self.assertGreater(racon, draft)
        self.assertLess(accurate, draft / 2)

    def test_repeats_are_joined_in_phase(self):
        model = ("--repeats", "--read-error", 0.03, "--coverage", 15)
        (truth,) = self.simulate("--length", "60k", *model).values()
        words = {truth[at : at + 16] for at in range(len(truth) - 15)}
        self.assertLess(len(words), 0.95 * len(truth))
        self.assertLessEqual(
            self.errors(truth, records(self.accurate(*FILES).stdout)["contig1"]), 3
        )

    @slow
    def test_the_bytes_do_not_depend_on_threads_memory_or_back_end(self):
        self.simulate("--length", "280k", "--contigs", 2, "--coverage", 8, "--read-error", 0.03)
        ways = [("--backend", "cpu", "-t", 1), ("--backend", "cpu", "-t", 3, "--memory", "96M")]
        ways += [("--backend", backend) for backend in backends()[1:]]
        results = {
            (
                self.accurate("--fastq", "--vcf", "changes.vcf", *way, *FILES).stdout,
                self.read("changes.vcf"),
            )
            for way in ways
        }
        self.assertEqual(len(results), 1)

    def test_the_changes_turn_the_draft_into_the_result(self):
        truths = self.simulate("--length", "30k", "--contigs", 2, "--coverage", 25)
        run = self.accurate("--vcf", "changes.vcf", *FILES)
        self.assert_no_warning(run)
        self.assertRegex(run.stderr, rb"\b[5-6]\d\d bases changed")
        contigs = records(self.read("draft.fa"))
        lines = self.read("changes.vcf").splitlines()
        self.assertIn(b"##contig=<ID=contig2,length=%d>" % len(contigs["contig2"]), lines)
        for line in reversed([line for line in lines if not line.startswith(b"#")]):
            name, position, _, old, new, quality, *_ = line.split(b"\t")
            text, at = contigs[name.decode()], int(position) - 1
            self.assertEqual(text[at : at + len(old)], old)
            self.assertGreaterEqual(int(quality), 3)
            contigs[name.decode()] = text[:at] + new + text[at + len(old) :]
        self.assertEqual(contigs, records(run.stdout))
        self.assertLessEqual(sum(self.errors(truths[name], contigs[name]) for name in truths), 2)

    @slow
    def test_qualities_predict_the_errors(self):
        (truth,) = self.simulate("--length", "40k", "--coverage", 6).values()
        _, result, _, qualities = self.accurate("--fastq", *FILES).stdout.splitlines()
        self.assertEqual(len(result), len(qualities))
        predicted = sum(10 ** ((33 - byte) / 10) for byte in qualities if byte > 33)
        self.assertTrue(0.2 < self.errors(truth, result) / predicted < 3, predicted)

    def test_what_no_read_covers_and_runs_of_n_stay_as_they_were(self):
        seeded = random.Random(2)
        truth = bases(seeded, 4000)
        wrong = bytearray(truth)
        for at in (100, 1500, 2600, 3900):
            wrong[at] = ord("A" if truth[at] != ord("A") else "C")
        wrong[2000:2040] = b"N" * 40
        reads = {f"r{index}": noisy(seeded, truth[800:3200], 0.03) for index in range(15)}
        self.write("draft.fa", fasta({"contig": wrong, "idle": truth[::-1]}))
        self.write("reads.fq", fastq(reads, b"5?I"))
        self.write("overlaps.paf", self.map_reads())
        lines = self.accurate("--fastq", *FILES).stdout.splitlines()
        wrong[1500], wrong[2600] = truth[1500], truth[2600]
        self.assertEqual([lines[1], lines[5]], [wrong, truth[::-1]])
        self.assertEqual(set(lines[3][:790] + lines[3][2000:2040] + lines[7]), set(b"!"))
        self.assertGreater(min(lines[3][1000:1100]), 33 + 20)

    def test_one_read_changes_nothing(self):
        seeded = random.Random(3)
        draft = bases(seeded, 900)
        self.write("draft.fa", fasta({"contig": draft}))
        self.write("reads.fq", fastq({"r": draft[:400] + draft[410:]}, b"I"))
        self.write("overlaps.paf", paf("r", 890, "contig", 900, 0))
        self.assertEqual(records(self.accurate(*FILES).stdout), {"contig": draft})

    def test_outputs_that_would_lose_data_are_refused(self):
        self.simulate("--length", "2k")
        self.refuse(("--fastq", *FILES), "--fastq", "accurate")
        self.refuse(("--accurate", "--vcf", "draft.fa", *FILES), "draft.fa")
        self.refuse(("--accurate", "--vcf", "out", "-o", "out", *FILES), "out")
        self.assertEqual(self.execute(GBIO, "polish", "--method", "best", *FILES).stdout, b"")


if __name__ == "__main__":
    unittest.main()
