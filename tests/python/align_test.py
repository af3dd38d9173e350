"""gbio.align and gbio.align_batch."""

import pickle
import unittest

import gbio
from python_case import DEVICES, PythonCase, np, read_lines

CASES = {
    "protein-local": {"mode": "local", "matrix": "BLOSUM62", "gap": -11, "extend": -1},
    "short-infix": {"free_ends": "tb,te"},
    "tails-right": {
        "mode": "extend",
        "ties": "right",
        "mismatch": -8,
        "other": -1,
        "gap": -14,
        "gap2": -25,
        "extend2": -1,
        "band": 151,
        "zdrop": 100,
        "end_bonus": 10,
    },
}


def sequences_in(path):
    records = "\n".join(read_lines(path)).split(">")[1:]
    return ["".join(record.split("\n")[1:]) for record in records]


class Align(PythonCase):
    def test_gives_the_stored_results(self):
        folder = self.data("align")
        for case, options in CASES.items():
            name = case.split("-")[0]
            sides = [sequences_in(folder / f"{name}.{side}.fa.gz") for side in ["query", "target"]]
            stored = [line.split()[1:] for line in read_lines(folder / f"expected/{case}.tsv.gz")]
            for device in DEVICES:
                with self.subTest(case, device=device):
                    results = gbio.align_batch(*sides, **options, device=device)
                    self.assertEqual(results.on_gpu, device == "gpu")
                    own = [[*map(str, result[:5]), result.cigar or "*"] for result in results]
                    self.assertEqual(own, stored)

    def test_one_pair(self):
        self.assertEqual(gbio.align("ACGT", b"AGT"), (0, 0, 4, 0, 3, "1=1I2=", False))
        self.assertEqual(gbio.align("ACGT", "AGT", eqx=False).cigar, "1M1I2M")
        self.assertEqual(gbio.align("AC", "AC", results="scores"), (4, *[None] * 5, False))
        self.assertTrue(gbio.align("ACGTACGT", "AC", band=1).stopped)

    def test_one_query_serves_many_targets(self):
        results = gbio.align_batch("ACGT", iter(["ACGT", "TTCG", ""]), mode="local")
        self.assertEqual(np.asarray(results.scores).tolist(), [8, 4, 0])
        self.assertEqual(np.asarray(results.intervals).reshape(-1, 4)[1].tolist(), [1, 3, 2, 4])
        self.assertEqual([result.cigar for result in results[-2:]], ["2=", ""])
        self.assertEqual(list(pickle.loads(pickle.dumps(results))), list(results))
        self.assertEqual(list(gbio.align_batch([], [])), [])

    def test_refuses_bad_arguments(self):
        for error, problem, arguments, options in [
            (ValueError, "targets has 3", (["A", "C"], ["A"] * 3), {}),
            (TypeError, r"queries\[1\] is neither", (["A", 5], "A"), {}),
            (ValueError, r"targets\[0\] is not ASCII", ("A", "Ä"), {}),
            (ValueError, "the most is 8388608", ("A" * (2**23 + 1), "A"), {}),
            (ValueError, "mode is 'semi'", ("A", "A"), {"mode": "semi"}),
            (ValueError, "a free end is 'x'", ("A", "A"), {"free_ends": "qb,x"}),
            (ValueError, "gap is 6", ("A", "A"), {"gap": 6}),
            (ValueError, "matrix does not go", ("A", "A"), {"matrix": "PAM30", "match": 1}),
            (OSError, "BLOSUM63", ("A", "A"), {"matrix": "BLOSUM63"}),
        ]:
            with self.subTest(problem), self.assertRaisesRegex(error, problem):
                gbio.align_batch(*arguments, **options)


if __name__ == "__main__":
    unittest.main()
