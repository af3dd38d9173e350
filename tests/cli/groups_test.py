"""gbio consensus --by: how files become groups, and what is written."""

import os
import unittest

from command_case import GBIO, SAVED_AS
from groups_case import GroupsCase, by_name, fasta, other_strand, records, sam_line


class ByFile(GroupsCase):
    def setUp(self):
        super().setUp()
        self.truth = self.bases(300)
        self.reads = {"a": self.truth, "b": other_strand(self.truth), "stray": self.bases(300)}
        self.reads |= {"c": self.truth[:150] + self.truth[151:], "d": self.truth.lower()}
        self.write("x.fa", fasta(self.reads))

    def test_a_file_is_named_without_its_extensions(self):
        (self.folder / "in").mkdir()
        self.write("in/a.1.FQ.gz", SAVED_AS["gzip"](b"@r\nACGTAC\n+\nIIIIII\n"))
        self.write("in/b c\n.fasta", b">r\nGGGTAC\n")
        self.assertEqual(
            records(self.by("file", "in", "x.fa")),
            [
                ("a.1 reads=1 dropped=0", "ACGTAC"),
                ("b_c_ reads=1 dropped=0", "GGGTAC"),
                ("x reads=4 dropped=1", self.truth),
            ],
        )

    def test_the_alignment_and_the_list_name_the_reads(self):
        rows = records(self.by("file", "x.fa", "-r", 2, "--read-list", "list.tsv"))
        self.assertEqual(
            [(header, row.replace("-", ""), len(row)) for header, row in rows],
            [
                ("a group=x", self.truth, 300),
                ("b group=x strand=-", self.truth, 300),
                ("c group=x", self.reads["c"], 300),
                ("d group=x", self.truth, 300),
                ("x reads=4 dropped=1", self.truth, 300),
            ],
        )
        self.assertEqual(records(self.by("file", "x.fa", "-r", 1)), rows[:-1])
        self.assertEqual(
            self.read("list.tsv").decode().replace("\t", " ").splitlines()[1:],
            ["a x x +", "b x x -", "stray x * *", "c x x +", "d x x +"],
        )

    def test_the_gaps_of_an_alignment_are_left_out(self):
        (self.folder / "in").mkdir()
        for options in ((), ("--matrix", "BLOSUM62")):
            expected = self.by("file", "x.fa", "-r", 2, *options)
            for gap in "-.":
                gapped = {n: gap + r[:40] + 3 * gap + r[40:] + gap for n, r in self.reads.items()}
                self.write("in/x.fa", fasta(gapped))
                self.assertEqual(self.by("file", "in", "-r", 2, *options), expected)

    def test_the_reference_orients(self):
        self.write("ref.fa", fasta({"r": self.bases(500) + other_strand(self.truth)}))
        self.write("y.fa", fasta({"a": self.bases(200)}))
        result = self.run_by("file", "x.fa", "y.fa", "--reference", "ref.fa")
        self.assertEqual(by_name(result.stdout)["x"], other_strand(self.truth))
        self.assert_says(result, "neither strand of the reference", "1 group; the first is 'y'")

    def test_small_groups_are_counted(self):
        self.write("empty.fa", b"")
        self.assertEqual(
            list(by_name(self.by("file", "x.fa", "empty.fa", "--min-reads", 4))), ["x"]
        )
        result = self.run_by("file", "x.fa", "empty.fa", "--min-reads", 5)
        self.assertEqual((result.returncode, result.stdout), (0, b""))
        self.assert_says(result, "2 groups with fewer than 5 usable reads", "their 5 reads")
        self.assert_says(result, "no group has enough reads")

    def test_a_result_that_is_missing_or_harmed_gets_a_warning(self):
        self.write("empty.fa", b"")
        self.write("two.fa", fasta({"a": "ACGTACGTTTGACCA", "b": "GGGATTACA"}))
        for arguments, phrase in (
            (("file", "x.fa", "empty.fa"), "no consensus (1 group; the first is 'empty')"),
            (("file", "x.fa", "two.fa"), "nothing in common"),
            (("file", "x.fa", "-x", 5), "rewards errors"),
            (("tag:MI", "empty.fa"), "there is no result"),
        ):
            self.assert_says(self.run_by(*arguments), phrase)
        self.assert_no_warning(self.run_by("file", "x.fa"))

    def test_a_group_beyond_the_memory_fails_the_run(self):
        self.write("long.fa", fasta(dict.fromkeys("abc", self.bases(20000))))
        result = self.run_by("file", "long.fa", "--memory", "20K", "-o", "out.fa")
        self.assert_refused(result, "group 'long': out of memory", "no consensus for 1 group")
        self.assertFalse((self.folder / "out.fa").exists())

    def test_a_matrix_file_and_large_gap_scores(self):
        rows = (f"{a} " + " ".join("91" if a == b else "-114" for b in "ACGT") for a in "ACGT")
        self.write("dna.mtx", "\n".join(["A C G T", *rows]).encode())
        gaps = ("-g", -430, "-e", -30, "-q", -1201, "-c", -1)
        output = self.by("file", "x.fa", "--matrix", "dna.mtx", *gaps)
        self.assertEqual(records(output), [("x reads=4 dropped=1", self.truth)])
        result = self.run_by("file", "x.fa", "--matrix", "dna.mtx", "-o", "dna.mtx")
        self.assert_refused(result, "it is also the input dna.mtx")

    def test_proteins_without_a_matrix_get_a_warning(self):
        self.write("p.fa", fasta(dict.fromkeys("ab", "MKWVTFISLLFLFSSAYSRGV")))
        self.assert_says(self.run_by("file", "p.fa"), "need --matrix BLOSUM62")
        self.assert_no_warning(self.run_by("file", "p.fa", "--matrix", "blosum62"))

    def test_options_that_do_not_fit_are_named(self):
        for arguments, phrase in (
            (("--by", "tag"), "as in tag:MI"),
            (("--by", "tag:UMI"), "two letters"),
            (("--by", "regions:"), "as in regions:x.bed"),
            (("--fastq",), "--fastq is for groups of reads"),
            (("--by", "file", "--banded"), "--banded is for windows"),
            (("--by", "file", "-r", 3), "with --by, -r is"),
            (("--by", "file", "-r", 1, "--fastq"), "--fastq cannot"),
            (("--by", "file", "--matrix", "PAM30", "--fastq"), "--fastq is for DNA"),
            (("--by", "file", "--matrix", "PAM30", "-m", 2), "takes the place of --match"),
            (("--by", "file", "--alleles", 17), "from 1 to 16"),
            (("--by", "file", "--read-list", "x.fa"), "would be lost"),
        ):
            with self.subTest(arguments):
                self.assert_refused(self.execute(GBIO, "consensus", "x.fa", *arguments), phrase)


class ByTag(GroupsCase):
    def test_every_format_and_order_gives_the_same(self):
        self.gbio("simulate", "groups", ".", "--count", 12, "--length", 200, "--error", 0.02)
        expected = self.by("tag:MI", "reads.sam", "--fastq")
        truths = by_name(self.read("truth.fa"))
        self.assertEqual(list(by_name(expected)), list(truths))
        for name, bases in by_name(expected).items():
            self.assertIn(bases, (truths[name], other_strand(truths[name])))
        samtools = self.program("samtools")
        self.succeed(samtools, "view", "-o", "reads.cram", "reads.sam")
        self.succeed(samtools, "sort", "-t", "MI", "-o", "sorted.bam", "reads.sam")
        for name in ("reads.cram", "sorted.bam"):
            self.assertEqual(self.by("tag:MI", name, "--fastq"), expected)
        for form, save in SAVED_AS.items():
            with self.subTest(form):
                text = save(self.read("reads.sam"))
                self.assertEqual(self.run_by("tag:MI", "-", "--fastq", input=text).stdout, expected)

    def test_groups_larger_than_memory_meet_on_any_threads(self):
        # The long reads make it so large, and are left out as groups of one.
        truths = {str(number): self.bases(60) for number in range(40)}
        long = self.bases(1000) * 1000
        lines = []
        for turn in range(3):
            lines += [sam_line("r", bases, f"MI:i:{name}") for name, bases in truths.items()]
            lines += [sam_line("l", long, f"MI:Z:{n}l{turn}") for n in range(25)]
        self.write("x.sam", "".join(lines).encode())
        expected = [(f"{name} reads=3 dropped=0", bases) for name, bases in truths.items()]
        output = self.by("tag:MI", "x.sam", "--min-reads", 2, "-t", 3)
        self.assertEqual(records(output), expected)
        nowhere = os.environ | {"TMPDIR": "absent"}
        self.assert_refused(self.run_by("tag:MI", "x.sam", env=nowhere), "absent (TMPDIR)")

    def test_records_in_no_group_are_counted(self):
        lines = [sam_line("a", "ACGTAC", "MI:Z:u 1", flag=0, contig="c", start=3, cigar="6M")]
        lines += [sam_line("a", "GGGG", "MI:Z:u 1", flag=256), sam_line("b", "ACGT")]
        self.write("x.sam", "".join([*lines, sam_line("c", "*", "MI:Z:v", "XF:f:1")]).encode())
        result = self.run_by("tag:MI", "x.sam")
        self.assertEqual(result.stdout, b">u_1 reads=1 dropped=0\nACGTAC\n")
        self.assert_says(result, "1 record without the tag MI", "the first is 'b' of x.sam")
        self.assert_says(result, "1 record secondary", "1 record without bases")
        self.assert_refused(self.run_by("tag:RX", "x.sam"), "no read has the tag RX")

    def test_a_file_cut_within_its_last_tag_gets_a_warning(self):
        sam = "".join(sam_line(name, "ACGTAC", "MI:Z:12") for name in "abc").encode()
        self.assert_no_warning(self.run_by("tag:MI", "-", input=sam))
        self.assert_says(self.run_by("tag:MI", "-", input=sam[:-2]), "line 3 without a line break")

    def test_bad_files_are_named(self):
        self.write("x.fa", b">a\nACGT\n")
        self.assert_refused(self.run_by("tag:MI", "x.fa"), "x.fa: expected SAM, BAM or CRAM")
        self.write("x.sam", sam_line("a", "ACGT", "MI:f:1.5").encode())
        self.assert_refused(self.run_by("tag:MI", "x.sam"), "x.sam: line 1 ('a')", "whole number")
        self.write("x.sam", sam_line("a", "ACGT", "MI:i:1").encode() + b"b\t4\t*\n")
        self.assert_refused(self.run_by("tag:MI", "x.sam"), "x.sam: line 2", "not a whole SAM")


class ByRegions(GroupsCase):
    def setUp(self):
        super().setUp()
        contig = self.contig = self.bases(600)
        self.write("ref.fa", fasta({"c:1": contig}))
        # Its insertion lies at the start of one region, and it lacks all of another.
        self.other = "TTTTTTTTTTTT" + contig[101:150] + contig[170:301]
        other = "GG" + contig[:101] + self.other + contig[301:]
        reads = [("same", contig, 0, "600M", 0)] * 5
        reads += [("other", other, 0, "5H2S101M12I49M20D430M", 16)] * 4
        reads += [("copy", contig, 0, "600M", 1024), ("late", contig[200:], 200, "400M", 0)]
        reads += [("spliced", contig[200:350] + contig[500:], 200, "150M150N100M", 0)]
        lines = [
            sam_line(name, bases, flag=flag, contig="c:1", start=start, cigar=cigar)
            for name, bases, start, cigar, flag in reads
        ]
        self.write("x.sam", "".join(["@SQ\tSN:c:1\tLN:600\n", *lines]).encode())
        self.bed = b"c:1\t400\t451\nc:1\t101\t301\tgene one\t0\t+\nc:1\t152\t168\tlost\n"
        self.write("x.bed", self.bed)
        self.expected = [
            ("c:1:401-451 reads=10 dropped=0", contig[400:451]),
            ("gene_one/1 reads=5 dropped=0", contig[101:301]),
            ("gene_one/2 reads=4 dropped=0", self.other),
            ("lost/1 reads=5 dropped=0", contig[152:168]),
            ("lost/2 reads=4 dropped=0", ""),
        ]

    def test_every_format_gives_the_spanning_parts(self):
        samtools = self.program("samtools")
        self.succeed(samtools, "view", "-o", "x.bam", "x.sam")
        self.succeed(samtools, "view", "-T", "ref.fa", "-o", "x.cram", "x.sam")
        self.succeed(samtools, "view", "-o", "indexed.bam", "x.sam")
        self.succeed(samtools, "index", "indexed.bam")
        for name in ("x.sam", "x.bam", "x.cram", "indexed.bam"):
            with self.subTest(name):
                result = self.run_by("regions:x.bed", name, "--alleles", 2, "--reference", "ref.fa")
                self.assertEqual(records(result.stdout), self.expected)
                self.assert_says(result, "3 records in a region without", "1 record secondary")

    def test_bed_files_as_people_save_them(self):
        forms = {form: save(self.bed) for form, save in SAVED_AS.items()}
        forms["headers"] = (
            b'browser position c\ntrack name="a b"\n# x\nchrom\tstart\tend\n' + self.bed
        )
        forms["spaces"] = self.bed.replace(b"gene one", b"gene_one").replace(b"\t", b"  ")
        forms["quotes"] = self.bed.replace(b"gene one", b'"gene one"').replace(b"451", b"451\t.")
        forms["decimals"] = self.bed.replace(b"400", b"4e+02").replace(b"301", b"301.0")
        for form, text in forms.items():
            with self.subTest(form):
                self.write("y.bed", text)
                result = self.run_by("regions:y.bed", "x.sam", "--alleles", 2)
                self.assertEqual(records(result.stdout), self.expected)

    def test_bad_lines_are_named(self):
        for line, phrase in (
            ("chr2\t1\t9", "the contig 'chr2' is not in the header of x.sam, whose first is 'c:1'"),
            ("c:1\t1", "expected a contig, a start and an end"),
            ("c:1\t1,000\t9", "the start is '1,000'"),
            ("c:1\t1\t1.2E+02", "the end is '1.2E+02'"),
            ("c:1\t1.000\t2.000", "the start is '1.000'"),
            ("c:1\t-1\t9", "the start is '-1'"),
            ("c:1\t9\t9", "the end, 9, is not after the start"),
            ("c:1\t9\t601", "the region ends at 601"),
        ):
            with self.subTest(line):
                self.write("y.bed", self.bed + line.encode())
                self.assert_refused(
                    self.run_by("regions:y.bed", "x.sam"), "y.bed: line 4: " + phrase
                )


if __name__ == "__main__":
    unittest.main()
