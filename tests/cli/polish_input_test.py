"""gbio polish on files as people have them, and on files that are wrong."""

import gzip
import re
import unittest

from command_case import GBIO, SAVED_AS, bgzip
from polish_case import FILES, PolishCase, fasta, fastq, row


class InputCase(PolishCase):
    def setUp(self) -> None:
        super().setUp()
        self.expected = self.write_job()

    def write_other_overlaps(self) -> None:
        self.write("overlaps.sam", self.map_reads("-a"))
        self.succeed(self.program("samtools"), "view", "-o", "overlaps.bam", "overlaps.sam")
        mhap = b""
        for line in self.read("overlaps.paf").decode().splitlines():
            read, length, begin, end, strand, _, *target = line.split()[:9]
            side = (int(strand == "-"), begin, end, length)
            mhap += row(int(read[1:]) + 1, 1, 0.1, 9, *side, 0, *target[1:], target[0])
        self.write("overlaps.mhap", mhap.replace(b"\t", b" "))


class Forms(InputCase):
    def test_every_way_of_saving_gives_the_same_result(self) -> None:
        self.write_other_overlaps()
        for overlaps in ("overlaps.paf", "overlaps.mhap", "overlaps.sam"):
            names = ("reads.fq", overlaps, "draft.fa")
            expected = self.racon(*names)
            for form, save in SAVED_AS.items():
                with self.subTest(overlaps, form=form):
                    saved = [self.write(name + ".txt", save(self.read(name))) for name in names]
                    self.assertEqual(self.polish(*saved).stdout, expected)

    def test_names_and_paths_beyond_ascii(self) -> None:
        self.write("draft.fa", fasta({"à名Å": self.draft["contig"]}))
        self.write("reads.fq", fastq({name + "à": read for name, read in self.reads.items()}))
        for name, options in (("données.paf", ()), ("重なり.sam", ("-a",))):
            names = ("reads.fq", self.write(name, self.map_reads(*options)), "draft.fa")
            result = self.polish(*names)
            self.assertEqual(result.stdout, self.racon(*names))
            self.assert_says(result, "30 of 30 used")

    def test_whole_numbers_as_other_programs_write_them(self) -> None:
        text = self.read("overlaps.paf")
        for spelling in (rb"\t\1.0", rb"\t\1.000", rb"\t  +\1 ", rb"\t00\1"):
            self.write("overlaps.paf", re.sub(rb"\t(\d+)\b", spelling, text))
            self.assertEqual(self.polish(*FILES).stdout, self.expected)

    def test_bam_equals_sam(self) -> None:
        self.write_other_overlaps()
        expected = self.racon("reads.fq", "overlaps.sam", "draft.fa")
        self.assertEqual(self.polish("reads.fq", "overlaps.bam", "draft.fa").stdout, expected)
        piped = self.gbio("polish", "reads.fq", "-", "draft.fa", input=self.read("overlaps.bam"))
        self.assertEqual(piped, expected)

    def test_clips_skips_and_flags_in_sam(self) -> None:
        text = b""
        for index, line in enumerate(self.map_reads("-a").splitlines()[2:]):
            name, flag, target, position, _, cigar, *_ = line.decode().split("\t")
            cigar = re.sub(r"^(\d+)S", r"1H\1S" if index % 5 == 4 else r"\1H", cigar)
            cigar = re.sub(r"^1H(\d+)S", lambda clip: f"1H{int(clip[1]) - 1}S", cigar)
            cigar = cigar.replace("D", "N", 3).replace("M", "=", 2).replace("I", "I2P", 1)
            flags = int(flag) | (0, 4, 256, 2048)[index % 4]
            text += row(name, flags, target, position, 0, cigar, "*", 0, 0, "*", "*")
        arguments = ("reads.fq", self.write("bare.sam", text), "draft.fa")
        self.assertEqual(self.polish(*arguments).stdout, self.racon(*arguments))

    def test_pipes(self) -> None:
        script = '"$0" polish <(gzip <reads.fq) - <(cat draft.fa) <overlaps.paf'
        self.assertEqual(self.succeed("bash", "-c", script, GBIO).stdout, self.expected)

    def test_case_wrapping_comments_and_empty_records(self) -> None:
        def wrap(text: bytes) -> bytes:
            return re.sub(rb"([^\n]{60})", rb"\1\n", text)

        self.write(
            "draft.fa", wrap(fasta({"contig first": self.draft["contig"].lower(), "e": b""}))
        )
        self.write("reads.fq", b"@empty\n\n+\n\n" + wrap(self.read("reads.fq")))
        result = self.polish(*FILES)
        self.assertEqual(result.stdout, self.expected)
        self.assert_says(result, "reads: 30 of 31 used; 1 without an overlap")

    def test_a_large_file_is_scanned_in_chunks_with_the_same_result(self) -> None:
        # Lines of qualities that look like headers and separators, where a chunk may be cut.
        idle = b"@idle\n" + b"ACGT" * 600 + b"\n+\n" + b"@III\nIIII\n+III\n" * 200
        plain = b"@idle\n%s\n+\n@%s\n" % (b"A" * 3000, b"+" * 2999)
        for filler in (plain, idle):
            records = re.findall(rb"(?:.*\n){4}", fastq(self.reads))
            text = b"".join(record + filler * 80 for record in records)
            result = self.polish("-t", 3, self.write("large.fq", text), *FILES[1:])
            self.assertEqual(result.stdout, self.expected)
            self.assert_says(result, "30 of 2,430 used")
            self.write("large.fq", text[:-5])
            self.refuse(("-t", 3, "large.fq", *FILES[1:]), "large.fq: record 2430", "truncated")

    def test_qualities_that_are_all_lowest_are_none(self) -> None:
        expected = self.racon(self.write("reads.fa", fasta(self.reads)), *FILES[1:])
        self.write("reads.fq", fastq(self.reads, b"!"))
        self.assertEqual(self.polish(*FILES).stdout, expected)

    def test_empty_output_is_explained(self) -> None:
        self.write("reads.fq", fastq(self.reads, b"&"))
        result = self.polish(*FILES)
        self.assertEqual(result.stdout, b"")
        self.assert_says(result, "0 of 30 used; 30 below the quality threshold", "1 dropped")

    def test_overlaps_that_end_within_a_line_get_a_warning(self) -> None:
        self.assertNotIn(b"warning", self.polish(*FILES).stderr)
        self.write("overlaps.paf", self.read("overlaps.paf")[:-3])
        result = self.polish(*FILES)
        self.assertEqual(result.stdout, self.expected)
        self.assert_says(result, "warning: overlaps.paf ends in line 30", "truncated")

    def test_repeated_names_that_racon_accepts_get_a_warning(self) -> None:
        self.write("reads.fq", fastq({"r3": self.reads["r3"]}) + self.read("reads.fq"))
        self.write("draft.fa", fasta({"contig": b"ACGT"}) + self.read("draft.fa"))
        result = self.polish("-u", *FILES)
        self.assertEqual(result.stdout, self.racon("-u", *FILES))
        self.assert_says(result, "reads.fq has repeated", "'r3'", "draft.fa has repeated")


class Errors(InputCase):
    def test_files_in_the_wrong_order(self) -> None:
        self.refuse(FILES[::-1], "'r0' is not in draft.fa", "swapped")
        self.refuse(("overlaps.paf", "reads.fq", "draft.fa"), "reads.fq", "READS OVERLAPS DRAFT")
        self.refuse(("reads.fq", "draft.fa", "overlaps.paf"), "overlaps.paf", "FASTA or FASTQ")

    def test_missing_and_empty_files(self) -> None:
        self.write("empty", b"")
        for index, cause in enumerate(("has no reads", "is empty", "has no sequences")):
            self.refuse((*FILES[:index], "empty", *FILES[index + 1 :]), "empty " + cause)
            self.refuse((*FILES[:index], "absent", *FILES[index + 1 :]), "absent: No such file")

    def test_no_overlap_passes_the_filters(self) -> None:
        self.refuse(("-e", -1, *FILES), "overlaps.paf has no usable", "30 exceed the error")

    def test_a_shorter_mate_with_the_same_name(self) -> None:
        self.write("reads.fq", self.read("reads.fq") + fastq({"r0": b"ACGT" * 25}))
        length = len(self.reads["r0"])
        self.refuse(FILES, "line 1", f"'r0' has {length} bases", "100 in reads.fq", "repeated")

    def test_overlaps_of_another_draft(self) -> None:
        self.write_other_overlaps()
        self.write("draft.fa", fasta({"contig": self.draft["contig"][:2000]}))
        self.refuse(FILES, "overlaps.paf: line 1", "'contig'", "2000 in draft.fa")
        self.refuse(("reads.fq", "overlaps.bam", "draft.fa"), "another draft", "2000 bases")

    def test_a_read_named_like_another_target(self) -> None:
        self.write("reads.fq", self.read("reads.fq") + fastq({"contig": b"ACGT"}))
        self.refuse(FILES, "'contig' has 4 bases", "reads.fq", "draft.fa")

    def test_truncated_files(self) -> None:
        self.write_other_overlaps()
        halved = {"reads.fq": 0, "overlaps.sam": 1, "overlaps.bam": 1}
        cuts = [
            (place, self.read(name)[: -len(self.reads["r0"])]) for name, place in halved.items()
        ]
        cuts += [(1, self.read("overlaps.paf")[:20]), (1, self.read("overlaps.mhap")[:-12])]
        for place, name in enumerate(FILES):
            packed = gzip.compress(self.read(name))
            cuts += [(place, packed[: len(packed) // 2]), (place, bgzip(self.read(name))[:-29])]
        for index, (place, text) in enumerate(cuts):
            with self.subTest(index):
                cut = self.write("cut", text)
                self.refuse((*FILES[:place], cut, *FILES[place + 1 :]), "cut: ", "truncated")

    def test_malformed_overlaps(self) -> None:
        lengths = len(self.reads["r0"]), len(self.draft["contig"])
        good = ["r0", lengths[0], 0, 2000, "+", "contig", lengths[1], 0, 2000, 0, 0, 60]
        for changes, cause in (
            ({2: "1.5"}, "column 3 is '1.5'"),
            ({4: "F"}, "not a strand"),
            ({7: 2001}, "interval 2001-2000"),
            ({2: 2000, 3: 4000}, "interval 2000-4000"),
        ):
            bad = [changes.get(column, value) for column, value in enumerate(good)]
            self.write("overlaps.paf", row(*good) + row(*bad))
            self.refuse(("-f", *FILES), "overlaps.paf: line 2", cause)
        self.write("overlaps.paf", row(*good[:2], "", *good[2:]))
        self.refuse(FILES, "overlaps.paf: line 1", "expected PAF or SAM")
        for cigar, cause in (("*", "no CIGAR"), ("10M5", "malformed"), ("10Q", "unknown")):
            self.write("overlaps.paf", row("r0", 0, "contig", 1, 0, cigar, "*", 0, 0, "*", "*"))
            self.refuse(FILES, "overlaps.paf: line 1", cause)


if __name__ == "__main__":
    unittest.main()
