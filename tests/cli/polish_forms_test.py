"""gbio polish with --reads and with --alignments."""

import gzip
import os
import random
import re
import subprocess
import unittest

from command_case import GBIO, backends
from polish_case import (
    FILES,
    PolishCase,
    bases,
    fasta,
    fastq,
    noisy,
    records,
    reverse_complement,
    row,
)

DRAFT = ("--draft", "draft.fa")
READS = (*DRAFT, "--reads", "reads.fq")
RACON = ("--method", "racon")


def ways():
    """Options that must not change the result."""
    gpus = [("--backend", "gpu"), ("--devices", "0,0")] if "gpu" in backends() else []
    return [("--backend", "cpu", "-t", 3), *gpus]


class OwnMapping(PolishCase):
    def simulate(self, *options):
        self.gbio("simulate", "genome", ".", "--read-length", 2500, "--contigs", 2, *options)

    def test_rounds_of_racons_method_are_those_of_minimap2_and_racon(self):
        self.simulate("--length", "30k", "--coverage", 12, "--repeats")
        idle = fasta({"idle": bases(random.Random(1), 700)})
        self.write("draft.fa", idle + self.read("draft.fa"))
        self.write("first.gz", gzip.compress(self.read("draft.fa")))
        lines = self.read("reads.fq").splitlines(keepends=True)
        self.write("a.fq.gz", gzip.compress(b"".join(lines[:200]), 1))
        for _ in range(2):
            self.write("overlaps.paf", self.map_reads())
            self.write("draft.fa", self.racon(*FILES))
        job = ("--draft", "first.gz", "--reads", "a.fq.gz", "-", "--rounds", 2, *RACON)
        for way in ways():
            run = self.succeed(GBIO, "polish", *job, *way, input=b"".join(lines[200:]))
            self.assertEqual(run.stdout, self.read("draft.fa"))
            self.assert_says(run, "preset: map-ont, by", "contigs: 2 of 3", "the first 'idle'")
            first, second = map(int, re.findall(rb"round \d: (\d+) bases? changed", run.stderr))
            self.assertTrue(second < 400 < first < 1000, run.stderr)

    def test_the_changes_of_all_rounds_refer_to_the_first_draft(self):
        self.simulate("--length", "24k", "--coverage", 7, "--draft-error", 0.06)
        job = (*READS, "--fastq", "--vcf", "changes.vcf")
        self.write("once.fq", self.polish(*job).stdout)
        for way in ways():
            run = self.polish(*job, "--rounds", 3, *way)
            self.assertNotIn(b"round 2: 0 bases", run.stderr)
            lines = run.stdout.splitlines()
            contigs = records(self.read("draft.fa"))
            vcf = self.read("changes.vcf").splitlines()
            self.assertIn(b"##contig=<ID=contig2,length=%d>" % len(contigs["contig2"]), vcf)
            for line in reversed([line for line in vcf if not line.startswith(b"#")]):
                name, position, _, old, new, *_ = line.split(b"\t")
                text, at = contigs[name.decode()], int(position) - 1
                self.assertEqual(text[at : at + len(old)], old)
                self.assertTrue(old and new and (old[-1] != new[-1] or len(old + new) > 2), line)
                contigs[name.decode()] = text[:at] + new + text[at + len(old) :]
            self.assertEqual(list(contigs.values()), lines[1::4])
        # Each round is a run of its own on the last one's bases.
        result = self.read("once.fq").splitlines()
        for _ in range(2):
            self.write("draft.fa", fasta({"contig1": result[1], "contig2": result[5]}))
            result = self.polish(*READS, "--fastq").stdout.splitlines()
        self.assertEqual(lines, result)

    def test_the_accurate_method_is_that_of_three_files(self):
        self.write_job()
        self.assertEqual(self.polish(*READS).stdout, self.polish("--accurate", *FILES).stdout)

    def test_reads_are_told_apart_by_their_place(self):
        self.write_job()
        expected = self.polish(*READS, *RACON).stdout
        self.write("reads.fq", re.sub(rb"@r\d+\n", b"@contig\n", self.read("reads.fq")))
        run = self.polish(*READS, *RACON)
        self.assertEqual(run.stdout, expected)
        self.assert_says(run, "have the name and the length of an earlier one")

    def test_a_read_that_is_the_draft_does_not_correct_itself(self):
        self.write_job()
        self.write("draft.fa", b"".join(self.read("reads.fq").splitlines(keepends=True)[:4]))
        self.write("overlaps.paf", self.map_reads())
        self.write("draft.fq", self.read("draft.fa"))
        expected = self.racon(*FILES[:2], "draft.fq")
        self.assertEqual(self.polish(*READS, *RACON).stdout, expected)

    def test_the_preset_follows_the_reads(self):
        self.write_job()
        for qualities, preset in ((b"+5?I", "ont"), (b"?II~", "hifi"), (b"!", "pb")):
            self.write("reads.fq", fastq(self.reads, qualities))
            self.write("overlaps.paf", self.map_reads("-x", "map-" + preset))
            run = self.polish(*READS, *RACON)
            self.assert_says(run, f"preset: map-{preset}, by")
            self.assertEqual(run.stdout, self.racon(*FILES))
        self.assert_says(self.polish(*READS, "--preset", "map-ont"), "preset: map-ont\n")

    def test_the_presets_of_real_reads(self):
        for name, preset in (("hifi-hap1", "hifi"), ("r10-chr19", "ont"), ("r10-chr6", "ont")):
            folder = self.data("accuracy/polish/" + name)
            # No layer passes -q, which saves the time of polishing.
            job = ("--draft", *folder.glob("draft*"), "--reads", folder / "reads.fq.gz", "-q", 99)
            self.assert_says(self.polish(*job), f"preset: map-{preset}, by")

    def test_refusals(self):
        self.write_job()
        self.write("short.fq", fastq({name: text[:150] for name, text in self.reads.items()}))
        self.refuse((*DRAFT, "--reads", "short.fq"), "are short", "--alignments")
        self.polish(*DRAFT, "--reads", "short.fq", "--preset", "map-ont")
        self.write("other.fa", fasta({"other": bases(random.Random(5), 3000)}))
        self.refuse((*DRAFT, "--reads", "other.fa"), "no read of other.fa maps to draft.fa")
        self.refuse((*DRAFT, "--reads", os.devnull), "has no reads")
        self.refuse(("--draft", os.devnull, "--reads", "reads.fq"), "has no sequences")
        self.write("cut.fq", self.read("reads.fq")[:-99])
        self.refuse((*READS, "cut.fq"), "cut.fq: record 30")
        self.refuse((*READS, "-o", "reads.fq"), "reads.fq")
        self.refuse((*READS, *RACON, "--vcf", "x.vcf"), "--vcf needs --accurate")
        self.refuse((*READS, *RACON, "--accurate"), "contradict")
        self.refuse((*READS, "--alignments", "x.bam"), "both reads and alignments")
        self.refuse(("--reads", "reads.fq"), "--draft is required")
        self.refuse(DRAFT, "there are no reads")
        self.refuse(("reads.fq", *DRAFT), "'reads.fq' follows no option")
        self.refuse(("reads.fq", "draft.fa"), "DRAFT is required", "--reads")
        self.refuse((*FILES, "--rounds", 2), "--rounds and --preset need --reads")

    def test_a_refused_budget_names_one_that_works(self):
        self.write_job()
        self.write("mapped.sam", self.map_reads("-a"))
        for form in (READS, (*DRAFT, "--alignments", "mapped.sam"), ("--accurate", *FILES)):
            job = (GBIO, "polish", *form, "--backend", "cpu", "-t", 2)
            expected = self.succeed(*job).stdout
            result = self.execute(*job, "--memory", "10M")
            self.assert_refused(result, "at least")
            least = int(re.search(rb"at least (\d+) MiB", result.stderr)[1])
            self.assertEqual(self.succeed(*job, "--memory", f"{least}M").stdout, expected)


class Alignments(PolishCase):
    def polish_with(self, file, *options):
        return self.polish(*DRAFT, "--alignments", file, *options)

    def write_repeats(self):
        """Writes a job with secondary and supplementary alignments, and returns the truth."""
        seeded = random.Random(4)
        repeat = bases(seeded, 2500)
        truth = {name: bases(seeded, 2000) + repeat + bases(seeded, 2000) for name in "ab"}
        reads = {"unmapped": bases(seeded, 900)}
        for index in range(110):
            text, at = truth["ab"[index % 2]], seeded.randrange(-1000, 5700)
            text = text[max(at, 0) : at + 1800] + (truth["a"][200:900] if index % 10 == 0 else b"")
            reads[f"r{index}"] = noisy(
                seeded, reverse_complement(text) if index % 3 else text, 0.04
            )
        self.write("draft.fa", fasta({k: noisy(seeded, text, 0.01) for k, text in truth.items()}))
        self.write("reads.fq", fastq(reads, b"5?I"))
        self.write("mapped.sam", self.map_reads("-a"))
        flags = {int(line.split()[1]) for line in self.alignments("mapped.sam")}
        self.assertLessEqual({4, 256, 272, 2048, 2064}, flags)
        return truth

    def alignments(self, file, *options):
        return self.samtools("view", *options, file).splitlines()

    def test_racons_method_gives_racons_bytes(self):
        self.write_repeats()
        self.samtools("view", "-o", "mapped.bam", "mapped.sam")
        expected = self.racon("reads.fq", "mapped.sam", "draft.fa")
        for file in ("mapped.sam", "mapped.bam"):
            self.assertEqual(self.polish_with(file, *RACON).stdout, expected)
        self.samtools("view", "-F", 256, "-o", "few.bam", "mapped.sam")
        self.samtools("sort", "-o", "sorted.sam", "few.bam")
        expected = self.racon("reads.fq", "sorted.sam", "draft.fa")
        for way in ways():
            run = self.polish_with("sorted.sam", *RACON, *way)
            self.assertEqual(run.stdout, expected)
            self.assert_says(run, "reads: 110 of 111 used; 1 without an overlap")

    def test_every_format_and_order_gives_the_accurate_result(self):
        truth = self.write_repeats()
        for suffix in ("sam", "bam", "cram"):
            self.samtools("sort", "--reference", "draft.fa", "-o", "s." + suffix, "mapped.sam")
        sam = self.read("s.sam")
        self.write("unsaid.sam", sam.replace(b"SO:coordinate", b"SO:unknown"))
        self.write("equals.sam", self.samtools("calmd", "-e", "s.bam", "draft.fa"))
        self.write("windows.sam.gz", gzip.compress(sam.replace(b"\n", b"\r\n"), 1))
        first = self.polish_with("s.bam")
        self.assert_no_warning(first)
        for name, result in records(first.stdout).items():
            self.assertIn(truth[name][200:2000], result)
            self.assertIn(truth[name][4500:-200], result)
        counts = re.findall(rb"(?:reads|overlaps|layers): .*", first.stderr)
        self.assertIn(b"secondary", counts[1])
        runs = [self.polish_with(file) for file in ("s.cram", "unsaid.sam", "equals.sam")]
        runs += [self.polish_with("windows.sam.gz", *way) for way in ways()]
        runs.append(self.succeed(GBIO, "polish", *DRAFT, "--alignments", "-", input=sam))
        for run in runs:
            self.assertEqual(run.stdout, first.stdout)
            self.assertEqual(re.findall(rb"(?:reads|overlaps|layers): .*", run.stderr), counts)
        self.write("draft.fa", fasta(dict(reversed(records(self.read("draft.fa")).items()))))
        self.assertEqual(records(self.polish_with("s.bam").stdout), records(first.stdout))

    def test_clips_and_long_cigars(self):
        truth = bases(random.Random(6), 400)
        self.write("draft.fa", fasta({"c": truth[:200] + truth[201:]}))
        middle, junk = "200M1I199M", b"T" * 30
        in_tag = "CG:B:I," + ",".join(map(str, (30 << 4 | 4, 200 << 4, 1 << 4 | 1, 199 << 4)))
        for flag, cigar, text, *tags in (
            (0, f"9H30S{middle}", junk + truth),
            (16, f"9H30S{middle}30S7H", junk + truth + junk),
            (2064, f"50H{middle}", truth),
            (0, "430S399N", junk + truth, in_tag),
        ):
            fields = (flag, "c", 1, 60, cigar, "*", 0, 0, text.decode(), "*", *tags)
            self.write("x.sam", b"".join(row(f"r{index}", *fields) for index in range(8)))
            for method in ("racon", "accurate"):
                with self.subTest(cigar, method=method):
                    run = self.polish_with("x.sam", "--method", method)
                    self.assertEqual(records(run.stdout), {"c": truth})

    def write_sorted(self, name, truth, step):
        head = b"@HD\tSO:coordinate\n" + row("@SQ", "SN:c", f"LN:{len(truth)}")
        text = truth.decode()
        lines = (
            row("r", 0, "c", at + 1, 60, "100M", "*", 0, 0, text[at : at + 100], "#" * 100)
            for at in range(0, len(truth) - 100, step)
        )
        return self.write(name, head + b"".join(lines))

    def test_a_sorted_file_needs_no_memory_for_each_read(self):
        truth = bases(random.Random(7), 600_000)
        self.write("draft.fa", fasta({"c": truth}))
        sam = self.read(self.write_sorted("sorted.sam", truth, 4))
        self.write("unsaid.sam", sam.replace(b"SO:coordinate", b"SO:unknown"))
        # No layer passes -q, so that the job needs its memory but little time.
        job = (GBIO, "polish", *DRAFT, *RACON, "-fu", "--backend", "cpu", "-t2", "--memory", "40M")
        no_folder = {**os.environ, "TMPDIR": "absent"}
        run = self.succeed(*job, "--alignments", "sorted.sam", env=no_folder)
        self.assertEqual(run.stdout.split()[-1], truth)
        self.assert_says(run, "reads: 0 of 149,975 used; 149,975 below the quality threshold")
        refusal = self.execute(*job, "--alignments", "unsaid.sam", stdout=subprocess.DEVNULL)
        self.assert_refused(refusal, "which a sorted file does not need")

    def test_refusals(self):
        self.write_job()
        sam = self.map_reads("-a")
        self.samtools("sort", "-o", "s.sam", self.write("mapped.sam", sam))
        lines = self.alignments("s.sam", "-h")
        columns = lines[-1].split(b"\t")
        for last, problem in (
            ([*columns[:3], b"900", *columns[4:]], "is not within the"),
            ([*columns[:9], columns[9][1:], columns[10][1:]], "but its CIGAR has"),
            ([*columns[:10], columns[10] + b"I"], "qualities"),
        ):
            self.write("bad.sam", b"\n".join([*lines[:-1], b"\t".join(last), b""]))
            self.refuse((*DRAFT, "--alignments", "bad.sam"), f"bad.sam: line {len(lines)}", problem)
        late = self.read(self.write_sorted("late.sam", self.draft["contig"], 700)).splitlines(True)
        self.write("c.fa", fasta({"c": self.draft["contig"]}))
        self.write("late.sam", b"".join([*late, late[2]]))
        self.refuse(("--draft", "c.fa", "--alignments", "late.sam"), "line 8", "out of order")
        self.refuse(("--draft", "c.fa", "--alignments", "s.sam"), "'contig' is not in c.fa")
        self.refuse((*DRAFT, "--alignments", "s.sam", "mapped.sam"), "samtools merge")
        self.refuse((*DRAFT, "--alignments", "overlaps.paf"), "expected SAM", "this is PAF")
        self.refuse((*DRAFT, "--alignments", "reads.fq"), "go with --reads")
        self.samtools("import", "-0", "reads.fq", "-o", "unmapped.bam")
        self.refuse((*DRAFT, "--alignments", "unmapped.bam"), "no mapped read", "--reads")
        self.write("bare.sam", re.sub(rb"\t[ACGT]{99,}\t\S+", b"\t*\t*", sam))
        self.refuse((*DRAFT, "--alignments", "bare.sam"), "30 lack their bases")
        self.write("draft.fa", fasta({"contig": reverse_complement(self.draft["contig"])}))
        self.write("untagged.sam", re.sub(rb"\tNM:i:\d+", b"", sam))
        for file in ("s.sam", "untagged.sam"):
            self.refuse((*DRAFT, "--alignments", file), "another draft")


if __name__ == "__main__":
    unittest.main()
