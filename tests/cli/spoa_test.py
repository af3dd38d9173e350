"""gbio spoa, and its options on gbio consensus."""

import collections
import csv
import hashlib
import random
import unittest

from command_case import GBIO, SAVED_AS, CommandCase, backends

A = b"ACGTACGTAC"
B = b"ACGTTCGTAC"


def fasta(*records: tuple[bytes, bytes]) -> bytes:
    return b"".join(b">%s\n%s\n" % record for record in records)


def consensus(bases: bytes) -> bytes:
    return fasta((b"Consensus LN:i:%d" % len(bases), bases))


GROUP = fasta((b"a", A), (b"b", B), (b"c", A))


class Results(CommandCase):
    def test_every_mode_prints_what_spoa_prints(self) -> None:
        table = self.data("poa-modes/expected.tsv")
        # Cases with the same options run as one batch, which starts a GPU only once.
        batches: dict[tuple[str, ...], dict[str, str]] = collections.defaultdict(dict)
        for case in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
            *options, name = case["arguments"].split()
            batches[tuple(options)][self.write(name, (table.parent / name).read_bytes())] = case[
                "md5"
            ]
        self.assertEqual(sum(map(len, batches.values())), 84)
        for backend in backends():
            for flags, expected in batches.items():
                with self.subTest(backend=backend, flags=flags):
                    result = self.succeed(
                        GBIO,
                        "spoa",
                        "--backend",
                        backend,
                        "--suffix",
                        ".out",
                        *flags,
                        *expected,
                    )
                    found = {
                        name: hashlib.md5(self.read(name + ".out")).hexdigest() for name in expected
                    }
                    self.assertEqual(found, expected)
                    self.assert_says(result, f"CPU {len(expected) if backend == 'cpu' else 0},")

    def test_repeated_results_and_dot_equal_the_installed_spoa(self) -> None:
        # Versions before 4.1.5 differ with convex gaps, so these are affine.
        options = ["-s", "-l1", "-q", "-8", "-r0", "-r", "2", "--result=4"]
        reads = self.data("poa-modes/strands.fa")
        expected = self.succeed(self.program("spoa"), *options, "-d", "spoa.dot", reads).stdout
        self.assertEqual(self.gbio("spoa", *options, "--dot", "gbio.dot", reads), expected)
        self.assertEqual(self.read("gbio.dot"), self.read("spoa.dot"))

    def test_many_files_keep_their_order(self) -> None:
        reads = [A + b"G" * index for index in range(100)]
        names = [self.write(f"g {i}.txt", fasta((b"r", read))) for i, read in enumerate(reads)]
        self.write("list", "\r\n".join(names[2:]).encode())
        self.assertEqual(
            self.gbio("spoa", "-t", "2", *names[:2], "--list", "list"),
            b"".join(map(consensus, reads)),
        )

    def test_equal_names_stay_apart(self) -> None:
        group = fasta((b"r", A), (b"r", B), (b"r", A))
        self.assertEqual(self.gbio("spoa", "-l", "global", "-r1", "-", input=group), group)

    def test_consensus_takes_the_same_options(self) -> None:
        short, long = b"TCTGCACTCTAC", b"TCTGCAAACACCCTCTAC"
        convex = "-m5 -x-4 -g-8 -e-6 -q-10 -c-4".split()
        window = self.write("w.fa", fasta((b"w/0", short), (b"w/1", long)))
        self.assertEqual(
            self.gbio("consensus", "--plain", *convex, "-r2", window),
            fasta((b"w/0", b"TCTGCA------CTCTAC"), (b"w/1", long), (b"w", long)),
        )
        window = self.write("w.fa", fasta((b"w/0", A), (b"w/1", b"GTACGAACGT"), (b"w/2", A)))
        self.assertEqual(
            self.gbio("consensus", "-s", "--min-coverage", 3, window),
            fasta((b"w", b"ACGTCGTAC")),
        )


class Link(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.link = self.folder / "spoa"
        self.link.symlink_to(GBIO)

    def test_it_takes_spoas_spellings(self) -> None:
        reads = self.data("reports/reads.fq")
        result = self.succeed(self.link, reads, "-l", 0, "-r", 0, "-g", -2)
        self.assertEqual(hashlib.md5(result.stdout).hexdigest(), "805df17fc10b46066120a12312fb3e8c")
        arguments = ("--algo", 1, "--res=2", "--strand", "-m", "5.0", "-q-8", reads)
        expected = self.succeed(self.program("spoa"), *arguments).stdout
        result = self.succeed(self.link, *arguments)
        self.assertEqual((result.stdout, result.stderr), (expected, b""))
        self.assertEqual(self.gbio("spoa", *arguments), expected)
        result = self.succeed(self.link, *arguments, "ignored.fa")
        self.assertEqual(result.stdout, expected)
        self.assert_says(result, "ignoring 'ignored.fa'")

    def test_its_version_and_usage(self) -> None:
        self.assertEqual(self.succeed(self.link, "--version").stdout, b"4.1.5\n")
        result = self.execute(self.link)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"usage: spoa [options]", result.stdout.lower())


class Warnings(CommandCase):
    def test_each_kind_comes_once_with_a_count(self) -> None:
        read = bytes(random.Random(2).choices(b"ACGT", k=300))
        other_strand = read[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))
        clean = self.write("clean.fa", fasta((b"a", read), (b"b", read[5:])))
        self.assert_no_warning(self.succeed(GBIO, "spoa", clean))
        weightless = b"@a\n%s\n+\n%s\n" % (read, b"!" * 300)
        for phrase, text in {
            "no quality above 0": weightless * 2,
            "with and without qualities": weightless + fasta((b"b", read)),
            "upper and lower case": fasta((b"a", read), (b"b", read.lower())),
            "reads with U": fasta((b"a", read), (b"b", read.replace(b"T", b"U"))),
            "both strands": fasta((b"a", read), (b"b", other_strand)),
        }.items():
            result = self.succeed(GBIO, "spoa", clean, self.write("odd", text), "odd")
            self.assertEqual(result.stderr.count(b"warning"), 1, result.stderr)
            self.assert_says(result, "2 of 3 groups (the first is odd)", phrase)
        self.assert_no_warning(self.succeed(GBIO, "spoa", "-s", "odd"))
        self.assert_says(self.succeed(GBIO, "spoa", "--min-cov", 3, clean), "consensus is empty")
        self.assert_says(self.succeed(GBIO, "spoa", "-n", 4, clean), "rewards errors")


class Files(CommandCase):
    def test_how_a_file_was_saved_changes_nothing(self) -> None:
        low = b"ACGTA\nCGTAC\n+\n#####\n#####\n"
        wrapped = b"@a\n" + low + b"@b\nACGTT\nCGTAC\n+\n@IIII\n@IIII\n@c\n" + low
        names, expected = [], b""
        for way, save in SAVED_AS.items():
            names += [
                self.write(way + " a", save(GROUP)),
                self.write(way + " q", save(wrapped)),
            ]
            expected += consensus(A) + consensus(B)
        self.assertEqual(self.gbio("spoa", "-l1", *names), expected)

    def test_empty_records_are_counted(self) -> None:
        result = self.succeed(GBIO, "spoa", "-l1", "-r1", "-", input=b">x\n" + GROUP + b">y\n")
        self.assertEqual(result.stdout, GROUP)
        self.assert_says(result, "left out 2 empty records")
        self.assertEqual(self.gbio("spoa", "-", input=b""), consensus(b""))

    def test_refusals_name_the_cause(self) -> None:
        good = self.write("good.fa", GROUP)
        cases = {
            "no input": [],
            "absent.fa": [good, "absent.fa"],
            "bad.fq: record 1": [good, self.write("bad.fq", b"@r\nACGT\n+\nII\n")],
            "long.fa: record 1": [self.write("long.fa", fasta((b"r", b"A" * (2**22 + 1))))],
            "--match: '200'": ["-m", "200", good],
            "--extend: '1'": ["-e", "1", good],
            "--algorithm": ["-l", "3", good],
            "--consensuses": ["--consensuses=2", good],
            "--result: '5'": ["-r", "5", good],
        }
        for cause, arguments in cases.items():
            with self.subTest(cause):
                result = self.execute(GBIO, "spoa", *arguments)
                self.assert_refused(result, cause)
                self.assertEqual(result.stdout, b"")

    def test_groups_finish_beside_one_that_is_too_large(self) -> None:
        # Similar reads would need little memory, since most of their cells are skipped.
        a, b = (bytes(random.Random(seed).choices(b"ACGT", k=100_000)) for seed in (1, 2))
        small = self.write("small.fa", GROUP)
        large = self.write("large.fa", fasta((b"a", a), (b"b", b)))
        for backend in backends():
            result = self.execute(
                GBIO,
                "spoa",
                "--backend",
                backend,
                "--memory",
                "8M",
                small,
                large,
                small,
            )
            self.assert_refused(result, "large.fa: out of memory; it needs at least", "failed 1")
            self.assertEqual(result.stdout, consensus(A) * 2)


if __name__ == "__main__":
    unittest.main()
