"""What the tests of gbio polish share: racon's recorded results, and a small job."""

import csv
import hashlib
import os
import random
from collections.abc import Iterator

from command_case import GBIO, CommandCase, Result

FILES = ("reads.fq", "overlaps.paf", "draft.fa")


def bases(seeded: random.Random, length: int) -> bytes:
    return bytes(seeded.choices(b"ACGT", k=length))


def noisy(seeded: random.Random, truth: bytes, error: float) -> bytes:
    copy = bytearray()
    for base in truth:
        right, other = bytes([base]), bases(seeded, 1)
        copy += seeded.choice([b"", other, right + other]) if seeded.random() < error else right
    return bytes(copy)


def reverse_complement(sequence: bytes) -> bytes:
    return sequence[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))


def fasta(sequences: dict[str, bytes]) -> bytes:
    return b"".join(b">%s\n%s\n" % (name.encode(), text) for name, text in sequences.items())


def fastq(sequences: dict[str, bytes], qualities: bytes = b"+5?I") -> bytes:
    seeded = random.Random(1)
    return b"".join(
        b"@%s\n%s\n+\n%s\n" % (name.encode(), text, bytes(seeded.choices(qualities, k=len(text))))
        for name, text in sequences.items()
    )


def records(text: bytes) -> dict[str, bytes]:
    """The bases of each record of FASTA."""
    entries = (entry.split(b"\n") for entry in text.split(b">")[1:])
    return {head.split()[0].decode(): b"".join(lines) for head, *lines in entries}


def row(*columns: object) -> bytes:
    return "\t".join(map(str, columns)).encode() + b"\n"


def paf(read: str, length: int, target: str, target_length: int, begin: int) -> bytes:
    """The line of a whole read that lies at `begin`."""
    return row(read, length, 0, length, "+", target, target_length, begin, begin + length, 0, 0, 60)


class PolishCase(CommandCase):
    def recorded_cases(self) -> Iterator[tuple[str, list[object], str]]:
        """The name, the arguments and the MD5 sum of racon's output."""
        with self.data("polish/expected.tsv").open() as table:
            cases = list(csv.DictReader(table, delimiter="\t"))
        self.assertGreaterEqual(len(cases), 15)
        for case in cases:
            *options, reads, overlaps, draft = case["arguments"].split()
            files = [self.data("polish/" + name) for name in (reads, overlaps, draft)]
            yield case["name"], [*options, *files], case["md5"]

    def assert_md5(self, output: bytes, expected: str) -> None:
        self.assertEqual(hashlib.md5(output).hexdigest(), expected)

    def write_job(self) -> bytes:
        """Writes FILES: 30 noisy reads of a whole 3 kb draft. Returns racon's output."""
        seeded = random.Random(8)
        truth = bases(seeded, 3000)
        self.draft = {"contig": noisy(seeded, truth, 0.02)}
        strands = (truth, reverse_complement(truth))
        self.reads = {f"r{index}": noisy(seeded, strands[index % 2], 0.1) for index in range(30)}
        self.write("draft.fa", fasta(self.draft))
        self.write("reads.fq", fastq(self.reads))
        self.write("overlaps.paf", self.map_reads())
        return self.racon(*FILES)

    def map_reads(self, *options: object) -> bytes:
        minimap2 = self.program("minimap2")
        return self.succeed(minimap2, "-x", "map-ont", *options, "draft.fa", "reads.fq").stdout

    def racon(self, *arguments: object) -> bytes:
        return self.succeed(self.program("racon"), "-t", 2, *arguments).stdout

    def samtools(self, *arguments: object) -> bytes:
        # Without a path of its own, htslib would look for references on the network.
        local = {**os.environ, "REF_PATH": str(self.folder / "none"), "REF_CACHE": ""}
        return self.succeed(self.program("samtools"), *arguments, env=local).stdout

    def polish(self, *arguments: object) -> Result:
        return self.succeed(GBIO, "polish", *arguments)

    def refuse(self, arguments: tuple[object, ...], *phrases: str) -> None:
        result = self.execute(GBIO, "polish", *arguments)
        self.assert_refused(result, *phrases)
        self.assertEqual(result.stdout, b"")
