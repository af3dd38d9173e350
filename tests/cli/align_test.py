"""gbio align: the stored results, the formats, and bad input."""

import csv
import gzip
import unittest

from command_case import GBIO, SAVED_AS, CommandCase, backends, slow

QUERIES = b">q1 first\nACGTTGCA\n>q2\nGGGG\n>empty\n"
TARGETS = b">t1\nTTACGTGCATT\n>t2\nCCCC\n>t3\nACG\n"
LOCAL = ["--mode", "local", "--gap=-2", "--extend=-1"]
TABLE = b"q1\t12\t0\t8\t2\t9\t3=1I4=\nq2\t0\t0\t0\t0\t0\t*\nempty\t0\t0\t0\t0\t0\t*\n"


def flags_of(case):
    scores = case["substitution"].split(",")
    names = ["matrix"] if len(scores) == 1 else ["match", "mismatch", "other"]
    values = {**case, **dict(zip(names, scores, strict=True))}
    for name in ["case", "pairs", "substitution", "reference"]:
        del values[name]
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value != "-"]


class Align(CommandCase):
    def setUp(self):
        super().setUp()
        self.files = [self.write("q.fa", QUERIES), self.write("t.fa", TARGETS)]

    def align(self, *flags):
        return self.gbio("align", *self.files, *flags)

    @slow
    def test_gives_the_stored_results(self):
        folder = self.data("align")
        for case in csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"):
            files = [folder / f"{case['pairs']}.{side}.fa.gz" for side in ["query", "target"]]
            stored = gzip.decompress((folder / f"expected/{case['case']}.tsv.gz").read_bytes())
            for backend in backends():
                with self.subTest(case["case"], backend=backend):
                    table = self.gbio("align", *files, *flags_of(case), "--backend", backend)
                    self.assertEqual(table, stored)

    def test_computes_as_much_as_is_asked(self):
        self.assertEqual(self.align(*LOCAL), TABLE)
        self.assertEqual(self.align(*LOCAL, "--results", "scores"), b"q1\t12\nq2\t0\nempty\t0\n")
        self.assertIn(b"q1\t12\t0\t8\t2\t9\n", self.align(*LOCAL, "--results", "intervals"))
        self.assertIn(b"\t3M1I4M\n", self.align(*LOCAL, "--cigar", "m"))

    def test_aligns_every_query_to_every_target(self):
        for backend in backends():
            lines = self.align(*LOCAL, "--all", "--results=scores", "--backend", backend)
            self.assertEqual(
                lines.decode().replace("\t", " ").splitlines()[:6],
                ["q1 12 t1", "q1 2 t2", "q1 6 t3", "q2 2 t1", "q2 0 t2", "q2 2 t3"],
            )

    @slow
    def test_keeps_the_order_over_several_chunks(self):
        queries = b"".join(b">%d\n%s\n" % (index, b"A" * (index % 3)) for index in range(600))
        self.files = [self.write("many.fa", queries), self.write("all.fa", b">t\nAA\n" * 1000)]
        table = self.align("--all", "--mode=local", "--results=scores")
        expected = (b"%d\t%d\tt\n" % (index, 2 * (index % 3)) * 1000 for index in range(600))
        self.assertTrue(table == b"".join(expected))

    def test_writes_sam_that_samtools_takes(self):
        self.write("q.fa", b"@q1\nCCACGTTGCA\n+\nABCDEFGHIJ\n" + QUERIES.split(b"GCA\n")[1])
        for flags in [[], ["--all"]]:
            self.align(*LOCAL, *flags, "--format", "sam", "-o", "out.sam")
            lines = self.succeed(self.program("samtools"), "view", "out.sam").stdout.splitlines()
            self.assertEqual(
                lines[0],
                b"q1\t0\tt1\t3\t255\t2S3=1I4=\t*\t0\t0\tCCACGTTGCA\tABCDEFGHIJ\tAS:i:12\tNM:i:1",
            )
            sam_flags = [int(line.split()[1]) for line in lines]
            self.assertEqual(sam_flags, [0, 256, 256, 0, 256, 4] if flags else [0, 4, 4])

    def test_shows_rows_for_people(self):
        view = self.align(*LOCAL, "--format", "view").decode().splitlines()
        self.assertEqual(view[0], "q1 against t1: score 12, 7 of 8 equal")
        self.assertEqual(
            view[2:5],
            ["query        1 ACGTTGCA 8", "               ||| ||||", "target       3 ACG-TGCA 9"],
        )

    def test_reads_files_as_people_save_them(self):
        for way, save in SAVED_AS.items():
            with self.subTest(way):
                self.write("q.fa", save(QUERIES))
                self.assertEqual(self.align(*LOCAL), TABLE)

    def test_warns_of_protein_that_is_scored_as_dna(self):
        self.write("p.fa", b">p\nHEAGAWGHEE\n")
        for arguments, warns in [
            (["p.fa", "p.fa"], True),
            (["p.fa", "p.fa", "--matrix=BLOSUM62"], False),
            (self.files, False),
        ]:
            said = self.succeed(GBIO, "align", *arguments).stderr
            self.assertEqual(b"does not look like DNA" in said, warns)

    def test_warns_of_options_and_inputs_that_do_no_good(self):
        self.write("none.fa", b"")
        for arguments, phrase in [
            ([*self.files, "--mismatch=4"], "rewards errors"),
            ([*self.files, "--gap2=-4", "--extend2=-1"], "have no effect"),
            (["q.fa", "none.fa", "--all"], "there is no result"),
        ]:
            self.assert_says(self.succeed(GBIO, "align", *arguments), phrase)
        self.assert_no_warning(
            self.succeed(GBIO, "align", *self.files, "--gap2=-25", "--extend2=-1")
        )

    def test_refuses_what_makes_no_sense(self):
        self.write("short.fa", b">one\nA\n")
        self.write("twice.fa", b">t\nA\n>t\nC\n>u\nG\n")
        self.write("matrix", b"  A C\nA 1 -1\nC -1\n")
        for arguments, problem in [
            (["q.fa", "short.fa"], "q.fa has 3 records, but short.fa has 1"),
            (["short.fa", "t.fa"], "short.fa has 1 record, but t.fa has 3"),
            (["q.fa", "short.fa", "--format=sam"], "q.fa has 3 records, but short.fa has 1"),
            (["q.fa", "twice.fa", "--format=sam"], "twice.fa: record 2"),
            ([*self.files, "--matrix", "matrix"], "matrix: line 3: row C has 1 scores"),
            ([*self.files, "--matrix", "BLOSUM63"], "the built-in matrices are BLOSUM45"),
            ([*self.files, "--matrix=PAM30", "--match=1"], "--matrix does not go with --match"),
            ([*self.files, "--mode=local", "--band=5"], "a band does not go with local mode"),
            ([*self.files, "--free-ends=qb,x"], "'x' is not qb, qe, tb or te"),
            ([*self.files, "--gap=6"], "--gap"),
            ([*self.files, "--format=sam", "--results=scores"], "needs CIGARs"),
            ([*self.files, "-o", "t.fa"], "t.fa"),
        ]:
            with self.subTest(problem):
                result = self.execute(GBIO, "align", "-o", "out.txt", *arguments)
                self.assert_refused(result, problem)
                self.assertFalse((self.folder / "out.txt").exists())
        self.assertEqual(self.read("t.fa"), TARGETS)


if __name__ == "__main__":
    unittest.main()
