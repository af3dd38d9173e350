"""The consensus of groups of reads."""

import random
import unittest
from pathlib import Path

from python_case import DEVICES

import gbio

TRUTH = "".join(random.Random(1).choices("ACGT", k=200))
STRAY = "".join(random.Random(2).choices("ACGT", k=200))
OTHER_STRAND = TRUTH.translate(str.maketrans("ACGT", "TGCA"))[::-1]


class Groups(unittest.TestCase):
    def test_reads_are_oriented_and_outliers_dropped(self):
        group = [gbio.Read(TRUTH, "I" * 200), OTHER_STRAND.encode(), STRAY, TRUTH[:90] + TRUTH[91:]]
        for device in DEVICES:
            found, small = gbio.group_consensus(
                [group, [TRUTH]], min_reads=2, alignment=True, device=device
            )
            self.assertEqual((found.consensus, found.dropped), (TRUTH, 1))
            self.assertEqual(found.on_gpu, device == "gpu")
            (allele,) = found.alleles
            self.assertEqual((allele.reads, allele.reversed), ([0, 1, 3], [False, True, False]))
            self.assertEqual([row.count("-") for row in allele.alignment], [0, 0, 1])
            self.assertEqual(len(allele.qualities), 200)
            self.assertEqual((small.status, small.alleles), ("too few reads", []))
            self.assertRaises(ValueError, lambda result=small: result.consensus)

    def test_alleles_and_the_reference(self):
        longer = TRUTH[:100] + "GATTACAGATCC" + TRUTH[100:]
        (result,) = gbio.group_consensus([[longer] * 4 + [TRUTH] * 5], alleles=2)
        self.assertEqual([allele.consensus for allele in result.alleles], [TRUTH, longer])
        for reference in (
            OTHER_STRAND,
            [STRAY, OTHER_STRAND],
            gbio.StrandReference([OTHER_STRAND]),
        ):
            (result,) = gbio.group_consensus([[TRUTH]], reference=reference)
            self.assertEqual(result.consensus, OTHER_STRAND)
        for name in ("genome.fa", Path("genome")):
            with self.assertRaisesRegex(ValueError, "not the name of a file"):
                gbio.group_consensus([[TRUTH]], reference=name)

    def test_proteins(self):
        group = ["MKWVTFISLLC", "MKWFISLLC", "MRWVTFLSLLC"]
        (result,) = gbio.group_consensus([group], matrix="BLOSUM62", alignment=True)
        self.assertEqual(result.alleles[0].alignment, [group[0], "MKW--FISLLC", group[2]])

    def test_bad_arguments_are_named(self):
        for phrase, group, options in (
            ("alleles is 0", [TRUTH], {"alleles": 0}),
            ("group 0, read 0 has 2 bases but 1", [gbio.Read("AC", "I")], {}),
            ("a span or a weight", [gbio.Read("AC", weight=2)], {}),
            ("reversed must have", [TRUTH], {"reversed": [[]]}),
        ):
            with self.assertRaisesRegex(ValueError, phrase):
                gbio.group_consensus([group], **options)


if __name__ == "__main__":
    unittest.main()
