"""Every command on the formats, compressions and collections of files that users have."""

import bz2
import gzip
import io
import lzma
import os
import random
import re
import tarfile
import unittest
import zipfile
import zlib

from command_case import GBIO, bgzip
from polish_case import FILES, PolishCase, bases, fasta, fastq, reverse_complement, row

END_BLOCK = 28
GROUP = fasta({"a": b"ACGTACGTAC", "b": b"ACGTTCGTAC", "c": b"ACGTACGTAC"})


class FormatCase(PolishCase):
    def zstd(self, text: bytes, *options: str) -> bytes:
        return self.succeed(self.program("zstd"), "-c", *options, input=text).stdout

    def compressors(self):
        return {"gz": gzip.compress, "bgz": bgzip, "zst": self.zstd, "bz2": bz2.compress} | {
            "xz": lambda text: lzma.compress(text, preset=0)
        }

    def echo(self, content: bytes, *options: object):
        """A run that prints each record of a file, as the consensus of a window of its own."""
        return self.execute(GBIO, "consensus", *options, self.write("input", content))


class Compression(FormatCase):
    def test_members_padding_and_cuts(self) -> None:
        for name, pack in self.compressors().items():
            whole = pack(GROUP[:17]) + pack(b"") + pack(GROUP[17:])
            with self.subTest(name):
                for content in (whole, whole + b"\0", whole + bytes(300_000)):
                    result = self.succeed(GBIO, "spoa", "-l1", "-r1", "-", input=content)
                    self.assertEqual(result.stdout, GROUP)
                    self.assert_no_warning(result)
                last = len(pack(GROUP[17:]))
                for cut in (1, 2, 5, 12, 19, last // 2, last - 1):
                    result = self.echo(whole[: len(whole) - last + cut])
                    self.assert_refused(result, "input: ")
                damaged = bytearray(whole)
                damaged[-last // 2 - 3] ^= 0x55
                self.assert_refused(self.echo(bytes(damaged)), "input: ")

    def test_every_header_field_and_kind_of_block_of_gzip(self) -> None:
        text = fasta({"a": bases(random.Random(3), 70_000), "b": b"A" * 500})
        trailer = zlib.crc32(text).to_bytes(4, "little") + len(text).to_bytes(4, "little")
        extra = b"\xfe\xffRA\xfa\xff" + bytes(0xFFFA)
        fields = b"\x1f\x8b\x08\x1f" + bytes(6) + extra + b"name\0comment\0"
        header = fields + zlib.crc32(fields).to_bytes(4, "little")[:2]
        members = b""
        ways = ((0, 0), (9, 0), (6, zlib.Z_FIXED), (6, zlib.Z_HUFFMAN_ONLY), (6, zlib.Z_RLE))
        for level, strategy in ways:
            packer = zlib.compressobj(level, wbits=-15, strategy=strategy)
            body = packer.compress(text[:99]) + packer.flush(zlib.Z_FULL_FLUSH)
            members += header + body + packer.compress(text[99:]) + packer.flush() + trailer
        self.succeed("gzip", "-t", input=members)
        self.assertTrue(self.echo(members).stdout == text * len(ways))
        self.assert_refused(self.echo(members[:-8] + bytes(4) + members[-4:]), "damaged")

    def test_what_follows_gzip_data(self) -> None:
        result = self.echo(gzip.compress(GROUP) + b"junk\n")
        self.assertEqual((result.returncode, result.stdout), (0, GROUP))
        self.assert_says(result, "warning: input has 5 bytes after")
        self.assert_refused(self.echo(gzip.compress(GROUP) + GROUP * 20), "other data follows")
        self.assertEqual(self.echo(bgzip(GROUP[:20]) + gzip.compress(GROUP[20:])).stdout, GROUP)
        for hole in (bytes(100), b"lost"):
            self.assert_refused(
                self.echo(bgzip(GROUP)[:-END_BLOCK] + hole + bgzip(GROUP)), "damaged"
            )

    def test_long_data_on_several_threads(self) -> None:
        block = bases(random.Random(1), 50_021)
        text = fasta({f"r{index}": block[index:] for index in range(300)})
        members = b"".join(
            gzip.compress(text[at : at + 999_983], 1) for at in range(0, len(text), 999_983)
        )
        joined = gzip.compress(text[:9_000_000], 1) + gzip.compress(text[9_000_000:], 1)
        for content in (
            members,
            joined,
            self.quick_bgzip(text),
            self.zstd(text, "--long=30", "-1"),
        ):
            for threads in (1, 4):
                self.assertTrue(self.echo(content, "-t", threads).stdout == text)
                self.assert_refused(self.echo(content[:-40], "-t", threads), "truncated")

    def quick_bgzip(self, text: bytes) -> bytes:
        return self.succeed(self.program("bgzip"), "-l1", input=text).stdout

    def test_bgzip_without_its_end_block(self) -> None:
        reads = fastq({"a": b"ACGT", "b": b"GGCC"})
        for text in (GROUP, reads, reads.rstrip()):
            result = self.echo(bgzip(text)[:-END_BLOCK])
            self.assertEqual((result.returncode, result.stdout), (0, self.echo(text).stdout))
            self.assert_says(result, "warning: input lacks the end-of-file block")
        wrapped = b">a\n" + b"ACGTACGTACGTACG\n" * 4078 + b"ACGTACGTACGTACGTACGTACGTACGT\n"
        self.assertEqual(len(wrapped), 0xFF00)
        for text in (GROUP[:-3], reads[:-3], reads[:-8], wrapped):
            self.assert_refused(self.echo(bgzip(text)[:-END_BLOCK]), "truncated")

    def test_a_bam_header_that_claims_more_than_it_holds(self) -> None:
        many = (1 << 26).to_bytes(4, "little")
        for text_and_contigs in (many, bytes(4) + many):
            result = self.echo(bgzip(b"BAM\1" + text_and_contigs + b"abc"))
            self.assert_refused(result, "input: ", "header is truncated or damaged")

    def test_a_cut_after_the_seam_of_joined_files_on_several_threads(self) -> None:
        self.write_job()
        self.write("overlaps.sam", self.map_reads("-a"))
        bam = self.samtools("view", "-b", "overlaps.sam")
        lines = bgzip(self.read("overlaps.paf"))
        for content in (lines + lines[:100], bam + lines[:100]):
            for _ in range(15):
                result = self.execute(GBIO, "polish", "-t4", FILES[0], "-", FILES[2], input=content)
                self.assert_refused(result, "truncated")

    def test_output_is_compressed_by_its_suffix(self) -> None:
        block = bases(random.Random(2), 1000) * 1100
        for text in (b"", fasta({"a": block, "b": block})):
            self.write("input", text)
            for suffix, unpack in (
                ("gz", gzip.decompress),
                ("xz", lzma.decompress),
                ("bz2", bz2.decompress if not text else None),
                ("zst", lambda content: self.zstd(content, "-d")),
            ):
                if unpack:
                    self.gbio("consensus", "input", "-o", "out.fa." + suffix)
                    self.assertTrue(unpack(self.read("out.fa." + suffix)) == text, suffix)
            self.assertEqual(self.read("out.fa.gz")[-END_BLOCK:], bgzip(b""))
        self.gbio("consensus", self.write("input", GROUP), "-o", "out.bz2")
        self.assertEqual(bz2.decompress(self.read("out.bz2")), GROUP)


class WrongKinds(FormatCase):
    def test_a_file_is_named_as_what_it_is(self) -> None:
        archive, zipped = io.BytesIO(), io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            tar.add(self.folder / self.write("group.fa", GROUP), "group.fa")
        with zipfile.ZipFile(zipped, "w") as folder:
            folder.writestr("group.fa", GROUP)
        record = row("r", 0, "c", 1, 60, "4M", "*", 0, 0, "ACGT", "*")
        anywhere = {
            "tar archive": archive.getvalue(),
            "zip archive": zipped.getvalue(),
            "compressed twice": gzip.compress(bz2.compress(GROUP, 1)),
            "POD5": b"\x8bPOD\r\n\x1a\n",
            "VCF": b"##fileformat=VCFv4.2\n#CHROM\n",
            "GenBank": b"LOCUS       c 4 bp\n",
            "web page": b"<!DOCTYPE html>\n",
            "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
            "index of a FASTA": row("c", 4, 3, 4, 5),
            "BED": row("c", 0, 4),
        }
        overlaps = {
            "is PAF": row("r", 4, 0, 4, "+", "c", 4, 0, 4, 4, 4, 60),
            "is SAM": b"@SQ\tSN:c\tLN:4\n" + record,
            "this is SAM": record,
            "is MHAP": b"1 1 0.1 9 0 0 4 4 0 0 4 4\n",
        }
        for kind, content in (anywhere | overlaps).items():
            self.assert_refused(self.echo(content), "input: ", kind)
        for kind, content in (anywhere | {"is GFA": b"S\tc\tACGT\n", "is FASTA": GROUP}).items():
            self.refuse(("group.fa", self.write("input", content), "group.fa"), "input: ", kind)

    def test_messages_show_any_script_but_no_control_code(self) -> None:
        result = self.echo(
            "@読み\x1b[2J\u202e\xff\nAC\n+\nI\n".encode().replace(b"\xc3\xbf", b"\xff")
        )
        self.assert_refused(result, r"('読み\x1B[2J\xE2\x80\xAE\xFF')")
        result = self.execute(GBIO, "spoa", "--list", "-", input=b"a\x1b[31m.fa\n")
        self.assert_refused(result, r"cannot open a\x1B[31m.fa")

    def test_standard_input_serves_once(self) -> None:
        for arguments in (
            ("polish", "-", "-", "d.fa"),
            ("polish", "r.fq", "/dev/stdin", "-"),
            ("spoa", "-", "--list", "-"),
            ("consensus", "-", "-"),
            ("compare", "-", "-"),
        ):
            self.assert_refused(self.execute(GBIO, *arguments, input=GROUP), "named twice")


class Polishing(FormatCase):
    def setUp(self) -> None:
        super().setUp()
        self.expected = self.write_job()

    def assert_same(self, *arguments: object, **options) -> None:
        result = self.succeed(GBIO, "polish", *arguments, **options)
        self.assertEqual(result.stdout, self.expected)
        self.assert_no_warning(result)

    def test_reads_in_several_files_or_a_folder(self) -> None:
        (self.folder / "run").mkdir()
        packers = [bytes, *self.compressors().values()]
        records = re.findall(rb"(?:.*\n){4}", self.read("reads.fq"))
        paths = [
            self.write(f"run/{index}.fastq", pack(b"".join(records[index :: len(packers)])))
            for index, pack in enumerate(packers)
        ]
        self.write("run/summary.txt", b"no reads")
        self.write("run/._0.fastq", b"\0\5\26\7")
        for threads in (1, 4):
            self.assert_same("-t", threads, *paths, *FILES[1:])
            self.assert_same("-t", threads, "run", *FILES[1:])
        self.assert_same("-", *paths[1:], *FILES[1:], input=self.read(paths[0]))
        self.write(paths[3], self.read(paths[3])[:-9])
        self.refuse(("-t", 4, "run", *FILES[1:]), "run/3.fastq: record", "truncated")
        (self.folder / "run/empty").mkdir()
        self.refuse(("run/empty", *FILES[1:]), "run/empty has no file")

    def test_standard_input_as_both_reads_and_draft(self) -> None:
        for name in ("reads.fq", "draft.fa"):
            result = self.execute(GBIO, "polish", "-", FILES[1], "-", input=self.read(name))
            self.assert_refused(result, "standard input, which is named twice")

    def test_more_files_than_may_be_open(self) -> None:
        (self.folder / "run").mkdir()
        for index in range(300):
            self.write(f"run/idle{index}.fa", fasta({f"idle{index}": b"A" * 3000}))
        self.write("run/last.fq", self.read("reads.fq"))
        script = 'ulimit -n 200; exec "$0" polish run overlaps.paf draft.fa'
        self.assertEqual(self.succeed("sh", "-c", script, GBIO).stdout, self.expected)

    def test_a_draft_in_gfa(self) -> None:
        contig = self.draft["contig"].decode()
        link = row("L", "contig", "+", "contig", "+", "0M")
        for text in (
            b"H\tVN:Z:1.0\n" + row("S", "contig", contig, "LN:i:9") + link,
            link + row("S", "contig", contig) + row("a", "contig", 0, "r1"),
            row("S", "contig and a comment", contig),
            b"H\tVN:Z:2.0\n" + row("S", "contig", len(contig), contig),
        ):
            self.assert_same(*FILES[:2], self.write("draft.gfa", text))
        self.refuse((*FILES[:2], self.write("draft.gfa", row("S", "contig", "*"))), "no bases")

    def test_unaligned_bam_and_cram_as_reads(self) -> None:
        for name in ("reads.bam", "reads.cram"):
            self.samtools("import", "-0", "reads.fq", "-o", name)
            self.assert_same(name, *FILES[1:])
            self.assert_same("-t3", "-", *FILES[1:], input=self.read(name))
            self.assertEqual(self.gbio("consensus", name), fasta(self.reads))
            cut = self.write("cut", self.read(name)[:-2000])
            for threads in (1, 3):
                self.refuse(("-t", threads, cut, *FILES[1:]), "cut: record", "truncated")
        result = self.polish(
            self.write("open.bam", self.read("reads.bam")[:-END_BLOCK]), *FILES[1:]
        )
        self.assertEqual(result.stdout, self.expected)
        self.assert_says(result, "warning: open.bam lacks the end-of-file block")
        self.assert_same("reads.bam", os.devnull, *FILES[1:])

    def test_aligned_bam_and_cram_as_overlaps_and_as_reads(self) -> None:
        self.write("overlaps.sam", self.map_reads("-a"))
        self.expected = self.racon("reads.fq", "overlaps.sam", "draft.fa")
        self.samtools("view", "-o", "mapped.bam", "overlaps.sam")
        self.write("copy.fa", self.read("draft.fa"))
        self.samtools("view", "-o", "mapped.cram", "-T", "copy.fa", "overlaps.sam")
        self.write("raw.bam", gzip.decompress(self.read("mapped.bam")))
        self.write("draft.gz", gzip.compress(self.read("draft.fa")))
        files = set(os.listdir(self.folder))
        for name in ("mapped.bam", "raw.bam", "mapped.cram"):
            self.assert_same("reads.fq", name, "draft.fa")
            self.assert_same("-t3", name, name, "draft.gz")
        self.assertEqual(set(os.listdir(self.folder)), files)
        self.assertEqual(self.gbio("consensus", "mapped.bam"), fasta(self.reads))
        reference = ("--reference", "draft.gz")
        self.assertEqual(self.gbio("consensus", *reference, "mapped.cram"), fasta(self.reads))

        # The header names copy.fa and its checksum, and htslib would find it by either.
        checksum = re.findall(rb"M5:(\w+)", self.samtools("view", "-H", "mapped.cram"))[0]
        self.write(checksum.decode(), self.draft["contig"])
        local = {**os.environ, "REF_PATH": f"{self.folder}/%s", "REF_CACHE": f"{self.folder}/%s"}
        other = self.write("other.fa", fasta({"contig": reverse_complement(self.draft["contig"])}))
        for options in ((), ("--reference", other)):
            result = self.execute(GBIO, "consensus", *options, "mapped.cram", env=local)
            self.assert_refused(result, "mapped.cram: record 1", "--reference")
        self.refuse(("reads.fq", "mapped.cram", other), "another draft", "M5")


class Groups(FormatCase):
    def test_a_folder_has_a_group_or_some_windows_in_each_file(self) -> None:
        (self.folder / "groups/inner").mkdir(parents=True)
        self.write("groups/b.fa.gz", gzip.compress(fasta({"b": b"GGGG"})))
        self.write("groups/a.FASTA", fasta({"a": b"ACGT"}))
        result = self.succeed(GBIO, "spoa", "-r1", "groups")
        self.assertEqual(result.stdout, fasta({"a": b"ACGT", "b": b"GGGG"}))
        self.assert_says(result, "not searched", "groups/inner")
        self.assertEqual(self.gbio("consensus", "groups"), result.stdout)


if __name__ == "__main__":
    unittest.main()
