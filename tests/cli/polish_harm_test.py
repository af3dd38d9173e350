"""gbio polish where racon does damage in silence: a refusal, or racon's bytes and a warning."""

import random
import re
import unittest

from polish_case import FILES, PolishCase, bases, fasta, fastq, paf, reverse_complement, row

CLEAN_MD5 = "f9b5b76966d46b7179f4195a07e9035a"


class HarmCase(PolishCase):
    def warned(self, arguments: tuple[object, ...], *phrases: str) -> list[str]:
        """Checks for racon's bytes and one warning with all phrases. Returns all warnings."""
        result = self.polish(*arguments)
        self.assertEqual(result.stdout, self.racon(*arguments))
        warnings = re.findall(r"gbio: warning: (.*)", result.stderr.decode())
        found = [text for text in warnings if all(phrase in text for phrase in phrases)]
        self.assertEqual(len(found), 1, warnings)
        return warnings


class Reports(HarmCase):
    def files(self, *names: str) -> tuple[object, ...]:
        return tuple(self.data("reports/" + name) for name in names)

    def test_clean_jobs_have_no_warning(self) -> None:
        for overlaps in ("overlaps.paf", "overlaps.sam", "overlaps.bam"):
            result = self.polish(*self.files("reads.fq", overlaps, "draft.fa"))
            self.assert_md5(result.stdout, CLEAN_MD5)
            self.assert_no_warning(result)
        self.gbio(
            "simulate", "genome", ".", "--length", "9k", "--contigs", 2, "--read-length", "2k"
        )
        self.assert_no_warning(self.polish(*FILES))
        self.write("mapped.sam", self.map_reads("-a"))
        self.assert_no_warning(self.polish("reads.fq", "mapped.sam", "draft.fa"))

    def test_bgzip_without_its_end_block(self) -> None:
        arguments = self.files("no-eof-block.fq.gz", "overlaps.paf", "draft.fa")
        self.assertEqual(len(self.warned(arguments, "end-of-file block")), 1)

    def test_alignments_of_the_last_round(self) -> None:
        for overlaps in ("overlaps.sam", "overlaps.bam"):
            arguments = self.files("reads.fq", overlaps, "next-draft.fa")
            self.refuse(arguments, "another draft", "'tig7'", "600 bases", "597")

    def test_uracil(self) -> None:
        arguments = self.files("rna.fq", "overlaps.paf", "draft.fa")
        self.assertEqual(len(self.warned(arguments, "U (uracil) in 6 overlaps")), 1)

    def test_a_lost_gap(self) -> None:
        arguments = self.files("scaffold-reads.fa", "scaffold.paf", "scaffold.fa")
        self.warned(arguments, "100 bases", "'scf1'", "gap", "--no-trimming")
        self.assert_no_warning(self.polish("--no-trimming", *arguments))


class MappedCase(HarmCase):
    def setUp(self) -> None:
        super().setUp()
        self.expected = self.write_job()
        self.contig = self.draft["contig"]

    def sam(self, change=lambda index, columns: None, *options: object) -> tuple[str, ...]:
        """The job with minimap2's alignments, each changed in place."""
        header, *lines = re.sub(rb"@PG.*\n", b"", self.map_reads("-a", *options)).splitlines()
        records = [line.decode().split("\t") for line in lines]
        for index, columns in enumerate(records):
            change(index, columns)
        self.write("overlaps.sam", header + b"\n" + b"".join(row(*columns) for columns in records))
        return ("reads.fq", "overlaps.sam", "draft.fa")

    def as_bam(self) -> tuple[str, ...]:
        self.succeed(self.program("samtools"), "view", "-o", "overlaps.bam", "overlaps.sam")
        return ("reads.fq", "overlaps.bam", "draft.fa")


class Refusals(MappedCase):
    def test_another_draft_of_the_same_length(self) -> None:
        with_sam = self.sam()
        with_bam = self.as_bam()
        for contig in (self.contig[1000:] + self.contig[:1000], reverse_complement(self.contig)):
            self.write("draft.fa", fasta({"contig": contig}))
            for arguments in (FILES, with_sam, with_bam):
                self.refuse(arguments, "another draft", "'contig'")
        shifted = self.contig[:500] + self.contig[501:2500] + b"A" + self.contig[2500:]
        self.write("draft.fa", fasta({"contig": shifted}))
        for arguments in (with_sam, with_bam):
            self.refuse(arguments, "another draft", "NM tags")

    def test_substitutions_in_the_draft_move_no_alignment(self) -> None:
        arguments = self.sam()
        self.write("draft.fa", fasta({"contig": self.contig.replace(b"ACG", b"ATG")}))
        self.assertEqual(self.polish(*arguments).stdout, self.racon(*arguments))

    def test_different_reads_of_one_name_and_length(self) -> None:
        twin = fastq({"r3": reverse_complement(self.reads["r3"])})
        reads = self.read("reads.fq")
        for text in (twin + reads, reads + twin):
            self.refuse(
                (self.write("both.fq", text), *FILES[1:]), "repeated name 'r3'", "each mate"
            )
        self.refuse(("reads.fq", self.write("twin.fq", twin), *FILES[1:]), "repeated name 'r3'")
        unused = fastq({"idle": b"ACGT"}) + fastq({"idle": b"TTTT"})
        self.assert_no_warning(self.polish(self.write("both.fq", reads + unused), *FILES[1:]))
        self.write("reads.fq", reads + fastq({"r3": self.reads["r3"].lower()}))
        self.warned(FILES, "reads.fq has repeated names (1 in all", "'r3'")

    def test_different_contigs_of_one_name_and_length(self) -> None:
        self.write("draft.fa", fasta({"contig": self.contig[::-1]}) + fasta(self.draft))
        self.refuse(FILES, "different contigs", "'contig'")

    def test_a_read_that_is_not_the_contig_of_its_name(self) -> None:
        self.write("draft.fa", fastq({**self.draft, "r0": self.reads["r0"][::-1]}))
        self.refuse(FILES, "'r0' in reads.fq has other bases")

    def test_pairs(self) -> None:
        truth = bases(random.Random(4), 1000)
        self.write("draft.fa", fasta({"c": truth[:500] + b"N" + truth[501:]}))
        starts = {f"p{at}": at for at in range(0, 701, 20)}
        self.write("1.fq", fastq({name: truth[at : at + 150] for name, at in starts.items()}))
        mates = {
            name: reverse_complement(truth[at + 150 : at + 300]) for name, at in starts.items()
        }
        self.write("2.fq", fastq(mates))
        mapping = self.succeed(self.program("minimap2"), "-ax", "sr", "draft.fa", "1.fq", "2.fq")
        self.write("overlaps.sam", mapping.stdout)
        self.refuse(("1.fq", "2.fq", "overlaps.sam", "draft.fa"), "different reads", "36 names")
        self.refuse(("1.fq", "overlaps.sam", "draft.fa"), "both mates", "'p0'")
        self.as_bam()
        result = self.polish("overlaps.bam", "overlaps.bam", "draft.fa")
        self.assertEqual(result.stdout.split()[-1], truth)
        self.assert_says(result, "reads: 72 of 72 used")


class Alignments(MappedCase):
    def test_a_hard_and_a_soft_clip(self) -> None:
        self.write("reads.fq", fastq({n: b"A" * 40 + r + b"T" * 40 for n, r in self.reads.items()}))
        expected = self.racon(*self.sam())

        def clip(_, columns) -> None:
            columns[5] = re.sub(r"^(\d+)S", lambda soft: f"9H{int(soft[1]) - 9}S", columns[5])
            columns[9:11] = columns[9][9:], columns[10][9:]

        self.warned(self.sam(clip), "30 alignments with a hard and a soft clip", "BAM")
        result = self.polish(*self.as_bam())
        self.assertEqual(result.stdout, expected)
        self.assert_no_warning(result)

    def test_a_cigar_in_a_tag(self) -> None:
        expected = self.racon(*self.sam())

        def move(index, columns) -> None:
            if index >= 4:
                return
            steps = [(int(n), "MIDNS".index(op)) for n, op in re.findall(r"(\d+)(\D)", columns[5])]
            columns.append("CG:B:I," + ",".join(str(n << 4 | op) for n, op in steps))
            columns[5] = f"{len(columns[9])}S{sum(n for n, op in steps if op in (0, 2))}N"

        self.warned(self.sam(move), "4 alignments whose CIGAR is in a CG tag")
        self.assertEqual(self.polish(*self.as_bam()).stdout, expected)

    def test_flags_and_skips(self) -> None:
        for flag, phrase in ((256, "secondary"), (512, "duplicates"), (1024, "duplicates")):

            def mark(index, columns, flag=flag) -> None:
                columns[1] = int(columns[1]) | (flag if index < 7 else 0)

            self.warned(self.sam(mark), "7 alignments", phrase, "samtools view")

        def splice(index, columns) -> None:
            columns[5] = columns[5].replace("D", "N", index < 3)

        self.warned(self.sam(splice), "3 alignments that skip")

    def test_secondary_overlaps_count_only_away_from_their_primary(self) -> None:
        lines = self.read("overlaps.paf").splitlines(keepends=True)
        secondary = lines[0].replace(b"tp:A:P", b"tp:A:S")
        unmapped = row("idle", 9, 0, 0, "*", "*", 0, 0, 0, 0, 0, 0)
        self.write("overlaps.paf", b"".join([lines[0], secondary, *lines[1:], unmapped]))
        self.assert_no_warning(self.polish(*FILES))
        self.write("overlaps.paf", b"".join([*lines, secondary]))
        self.warned(FILES, "1 alignment in use", "secondary")


class Sequences(MappedCase):
    def test_unknown_names(self) -> None:
        strays = paf("stray", 9, "contig", len(self.contig), 0)
        strays += paf("r1", len(self.reads["r1"]), "plasmid", 5000, 0) * 2
        self.write("overlaps.paf", self.read("overlaps.paf") + strays)
        self.warned(FILES, "1 overlap of 33", "reads.fq", "'stray'")
        self.warned(FILES, "2 overlaps of 33", "draft.fa", "'plasmid'")

    def test_a_mask_and_a_dropped_contig(self) -> None:
        masked = self.contig[:70].lower() + self.contig[70:]
        self.write("draft.fa", fasta({"contig": masked, "idle": b"ACGT"}))
        self.warned(FILES, "70 bases in lower case")
        self.warned(FILES, "1 of the draft's sequences (4 bases, the first 'idle')", "-u")
        self.assertEqual(len(self.warned(("-u", *FILES), "lower case")), 1)

    def test_one_contig_of_another_draft(self) -> None:
        plasmid = bases(random.Random(5), 1200)
        self.write("draft.fa", fasta({**self.draft, "p": plasmid[::-1]}))
        self.write("reads.fq", self.read("reads.fq") + fastq({n: plasmid for n in "xyz"}))
        lines = b"".join(paf(name, 1200, "p", 1200, 0) for name in "xyz")
        self.write("overlaps.paf", self.read("overlaps.paf") + lines)
        self.warned(FILES, "do not resemble 'p'")

    def test_reads_with_and_without_qualities(self) -> None:
        reads = list(self.reads.items())
        self.write("reads.fq", fastq(dict(reads[:5]), b"!") + fastq(dict(reads[5:])))
        self.warned(FILES, "no qualities for 5 reads of 30")

    def test_options_that_waste_the_reads(self) -> None:
        self.warned(("-q", 60, *FILES), "below the quality threshold of 60", "-q")
        self.warned(("-q", 60, "-u", *FILES), "fewer than 2 layers")
        self.warned(("-e", 0.001, *FILES), "of 30 mapped reads go unused", "-e")
        self.warned(("-x", 2, *FILES), "a mismatch scores 2")

    def test_reads_that_correct_each_other(self) -> None:
        self.write("reads.fq", fastq(dict(list(self.reads.items())[:5])))
        arguments = ("reads.fq", "all.paf", "reads.fq")
        mapper = (self.program("minimap2"), "-x", "ava-ont")
        self.write("all.paf", self.succeed(*mapper, "reads.fq", "reads.fq").stdout)
        self.warned(("-f", *arguments), "one direction only", "--dual=yes")
        self.write("all.paf", self.succeed(*mapper, "--dual=yes", "reads.fq", "reads.fq").stdout)
        self.warned(arguments, "the reads are also the draft", "-f")
        self.assert_no_warning(self.polish("-f", "--no-trimming", *arguments))


class ExactReads(HarmCase):
    def write_reads(self, draft: bytes, reads: list[tuple[int, bytes]]) -> None:
        self.write("draft.fa", fasta({"c": draft}))
        self.write("reads.fq", fastq({f"r{i}": read for i, (_, read) in enumerate(reads)}))
        lines = [paf(f"r{i}", len(r), "c", len(draft), at) for i, (at, r) in enumerate(reads)]
        self.write("overlaps.paf", b"".join(lines))

    def test_trimming_at_the_ends_and_within(self) -> None:
        draft = bases(random.Random(6), 3000)
        self.write_reads(draft, [(200, draft[200:2850])] * 6)
        self.warned(FILES, "350 bases", "from the ends of 'c'", "--no-trimming")
        self.write_reads(draft, [(0, draft[:1000]), (1070, draft[1070:])] * 6)
        self.warned(FILES, "70 bases", "from within 'c'")
        self.write_reads(draft, [(30, draft[30:])] * 6)
        result = self.polish(*FILES)
        self.assert_no_warning(result)
        self.assert_says(result, "about 30 bases trimmed")

    def test_letters_that_the_reads_bring(self) -> None:
        draft = bases(random.Random(7), 1200)
        self.write_reads(draft, [(0, draft[:700] + b"NRN" + draft[703:])] * 3)
        self.warned(FILES, "3 letters other than A, C, G and T into 'c'")

    def test_windows_too_long_for_the_reads(self) -> None:
        draft = bases(random.Random(8), 300)
        self.write_reads(draft, [(0, draft[:150])] * 3)
        self.warned(("-w", 9000, *FILES), "3 of 3 layers are too short", "-w")


if __name__ == "__main__":
    unittest.main()
