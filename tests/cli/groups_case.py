"""What the tests of gbio consensus --by share."""

import gzip
import random

from command_case import GBIO, CommandCase, backends


def other_strand(bases):
    return bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def records(text):
    """The fields of each record of FASTA or four-line FASTQ: header, bases and any qualities."""
    text = (gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text).decode()
    if text.startswith("@"):
        lines = text.splitlines()
        return list(zip((line[1:] for line in lines[::4]), lines[1::4], lines[3::4], strict=True))
    entries = (entry.splitlines() for entry in ("\n" + text).split("\n>")[1:])
    return [(header, "".join(lines)) for header, *lines in entries]


def by_name(text):
    return {header.split()[0]: bases for header, bases, *_ in records(text)}


def fasta(reads):
    return "".join(f">{name}\n{bases}\n" for name, bases in reads.items()).encode()


def sam_line(name, bases, *tags, flag=4, contig="*", start=-1, cigar="*"):
    fields = [name, flag, contig, start + 1, 60, cigar, "*", 0, 0, bases, "*", *tags]
    return "\t".join(map(str, fields)) + "\n"


class GroupsCase(CommandCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(self.id())

    def bases(self, length):
        return "".join(self.random.choices("ACGT", k=length))

    def run_by(self, by, *arguments, **options):
        return self.execute(GBIO, "consensus", "--by", by, *arguments, **options)

    def by(self, by, *arguments, **options):
        """The output, which must be the same on every back end."""
        command = ("consensus", "--by", by, *arguments, "--backend")
        outputs = {self.gbio(*command, backend, **options) for backend in backends()}
        self.assertEqual(len(outputs), 1)
        return outputs.pop()
