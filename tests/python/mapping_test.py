"""gbio.Aligner."""

import gzip
import random
import unittest

from python_case import DEVICES, PythonCase, read_lines

import gbio


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


class Mapping(PythonCase):
    def test_a_recorded_case_as_text_and_as_fields(self):
        lines = read_lines(self.data("polish/hifi/reads.fq.gz"))[: 4 * 40]
        reads = [(name[1:].split()[0], bases) for name, bases in zip(lines[::4], lines[1::4])]
        names = {name for name, _ in reads}
        recorded = gzip.decompress(self.data("map/expected/human-hifi.paf.gz").read_bytes())
        expected = [line for line in recorded.decode().splitlines() if line.split()[0] in names]
        self.assertGreater(len(expected), 20)
        for device in DEVICES:
            aligner = gbio.Aligner(self.data("map/human/chr11-2M.fa.gz"), "map-hifi", device=device)
            self.assertEqual(aligner.paf(reads).splitlines(), expected)
            fields = [
                (hit.q_st, hit.q_en, "+" if hit.strand > 0 else "-", hit.ctg, hit.ctg_len)
                + (hit.r_st, hit.r_en, hit.mlen, hit.blen, hit.mapq)
                + (f"tp:A:{'SP'[hit.is_primary]}", f"cm:i:{hit.anchors}", f"s1:i:{hit.score}")
                for hits in aligner.map_batch(reads)
                for hit in hits
            ]
            columns = [line.split("\t")[2:15] for line in expected]
            self.assertEqual([list(map(str, row)) for row in fields], columns)

    def test_targets_in_memory_and_options(self):
        target = "".join(random.Random(1).choices("ACGT", k=3000))
        for device in DEVICES:
            aligner = gbio.Aligner(
                seq={"é": target, "copy": target.encode()}, k=13, w=1, device=device
            )
            self.assertEqual((aligner.seq_names, aligner.n_seq, aligner.k), (["é", "copy"], 2, 13))
            best, other = aligner.map(reverse_complement(target[500:1500]))
            self.assertEqual(best[1:11], (3000, 500, 1500, 0, 1000, -1, 0, 1000, 1000, True))
            self.assertEqual(({best.ctg, other.ctg}, other.is_primary), ({"é", "copy"}, False))
            self.assertEqual(aligner.map_batch(["", b"ACGT"]), [[], []])
            self.assertTrue(
                aligner.paf([("none", "A")], no_hit=True).startswith("none\t1\t0\t0\t*")
            )
        self.assertEqual(len(list(gbio.Aligner(seq=[target] * 2, best_n=0).map(target))), 1)
        self.assertEqual(list(gbio.Aligner(seq=target, min_chain_score=4000).map(target)), [])

    def test_bad_arguments(self):
        for error, phrase, call in (
            (ValueError, "preset sr", lambda: gbio.Aligner(seq="A", preset="sr")),
            (ValueError, "k is 40", lambda: gbio.Aligner(seq="A", k=40)),
            (ValueError, "either", gbio.Aligner),
            (OSError, "absent.fa", lambda: gbio.Aligner("absent.fa")),
            (TypeError, "several", lambda: gbio.Aligner(seq="A").map_batch("ACGT")),
            (TypeError, "str or bytes", lambda: gbio.Aligner(seq="A").map_batch([("name", 7)])),
        ):
            with self.subTest(phrase), self.assertRaisesRegex(error, phrase):
                call()


if __name__ == "__main__":
    unittest.main()
