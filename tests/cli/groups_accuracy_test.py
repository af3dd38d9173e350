"""gbio consensus --by on real reads and protein families, against known truths."""

import itertools
import unittest
from collections import defaultdict

from groups_case import GroupsCase, by_name, other_strand, records


def edits_within(truth, result):
    """Aligns all of the truth within the result: its start, its end, and the places of the edits.

    `reach[d][k]` is the most true bases that d edits align on the diagonal k.
    """

    def slide(row, diagonal):
        while row < len(truth) and truth[row] == result[row + diagonal : row + diagonal + 1]:
            row += 1
        return row

    def sources(last, k):
        steps = ((k, 1), (k + 1, 1), (k - 1, 0))
        return [(last[other] + rows, other) for other, rows in steps if other in last]

    # It starts near a word of the truth.
    hits = ((result.find(truth[at : at + 16]), at) for at in range(0, 200, 8))
    start = next((found - at for found, at in hits if found >= 0), None)
    if start is None:
        return None
    reach = [{k: slide(0, k) for k in range(max(start - 20, 0), max(start, 0) + 20)}]
    while max(reach[-1].values()) < len(truth):
        last = reach[-1]
        rows = {k: max(sources(last, k))[0] for k in range(min(last) - 1, max(last) + 2)}
        reach.append({k: slide(row, k) for k, row in rows.items()})
    k = max(reach[-1], key=reach[-1].get)
    end, edits = len(truth) + k, []
    for last in reversed(reach[:-1]):
        _, k = max(sources(last, k))
        edits.append(min(last[k] + k, len(result) - 1))
    return k, end, edits


def lowest_near(bases, qualities, at):
    """The lowest quality in a homopolymer and the base on each side of it."""
    begin = len(bases[:at].rstrip(bases[at]))
    end = len(bases) - len(bases[at:].lstrip(bases[at]))
    return min(qualities[max(begin - 1, 0) : end + 1])


def residue_pairs(rows):
    columns = defaultdict(list)
    for name, row in sorted(rows.items()):
        for residue, column in enumerate(at for at, letter in enumerate(row) if letter.isalpha()):
            columns[column].append((name, residue))
    return {pair for column in columns.values() for pair in itertools.combinations(column, 2)}


class RealGroups(GroupsCase):
    def score(self, name):
        """The qualities of all bases that the truths cover, and those at the errors."""
        folder = self.data("accuracy/groups/" + name)
        truths = by_name((folder / "truth.fa.gz").read_bytes())
        results = records(self.by("tag:MI", folder / "reads.bam", "--fastq"))
        self.assertEqual(sorted(header.split()[0] for header, *_ in results), sorted(truths))
        everywhere, at_errors = [], []
        for header, bases, text in results:
            truth = truths[header.split()[0]]
            strands = (edits_within(strand, bases) for strand in (truth, other_strand(truth)))
            begin, end, edits = min(filter(None, strands), key=lambda found: len(found[2]))
            # Primers and adapters may remain.
            self.assertLessEqual(len(bases) - (end - begin), 400, header)
            qualities = [ord(letter) - 33 for letter in text]
            everywhere += qualities[begin:end]
            at_errors += [lowest_near(bases, qualities, at) for at in edits]
        return everywhere, at_errors

    def test_amplicons_have_few_errors_and_calibrated_qualities(self):
        everywhere, at_errors = self.score("amplicons")
        self.assertLessEqual(len(at_errors), 60)
        calibration = len(at_errors) / sum(10 ** (-quality / 10) for quality in everywhere)
        self.assertTrue(1 / 3 <= calibration <= 3, calibration)
        self.assertGreaterEqual(sum(q >= 30 for q in everywhere) / len(everywhere), 0.9)
        self.assertGreaterEqual(sum(q < 20 for q in at_errors) / len(at_errors), 0.4)

    def test_cdna_has_few_errors(self):
        self.assertLessEqual(len(self.score("cdna")[1]), 36)

    def test_amplicons_are_not_split(self):
        reads = self.data("accuracy/groups/amplicons/reads.bam")
        names = by_name(self.by("tag:MI", reads, "--alleles", 2))
        self.assertEqual(len({name.split("/")[0] for name in names}), 75)
        self.assertLessEqual(len(names) - 75, 3)

    def exact_regions(self, name):
        """How many regions with two alleles are exact, and how many with one."""
        folder = self.data("accuracy/alleles/" + name)
        output = self.by(f"regions:{folder}/regions.bed", folder / "reads.bam", "--alleles", 2)
        truths, results = defaultdict(list), defaultdict(list)
        for regions, text in ((truths, (folder / "truth.fa.gz").read_bytes()), (results, output)):
            for allele, bases in by_name(text).items():
                regions[allele.split("/")[0]].append(bases)
        exact = [
            len(alleles)
            for region, alleles in truths.items()
            if len(results[region]) == len(alleles)
            and any(
                all(true in result for true, result in zip(alleles, order, strict=True))
                for order in itertools.permutations(results[region])
            )
        ]
        return exact.count(2), exact.count(1)

    def test_alleles_are_exact(self):
        for name, least_of_two, least_of_one in (("hifi", 27, 24), ("r10", 3, 8)):
            with self.subTest(name):
                of_two, of_one = self.exact_regions(name)
                self.assertGreaterEqual(of_two, least_of_two)
                self.assertGreaterEqual(of_one, least_of_one)

    def test_proteins_align_as_in_pfam(self):
        for family, least in (("Pkinase", 0.74), ("fn3", 0.65), ("RRM_1", 0.94), ("LuxC", 0.76)):
            with self.subTest(family):
                path = self.data(f"accuracy/proteins/{family}.fa")
                rows = by_name(self.by("file", path, "--matrix", "BLOSUM62", "-r", 1))
                sequences = {name: row.replace("-", "") for name, row in rows.items()}
                self.assertEqual(list(sequences.items()), list(by_name(path.read_bytes()).items()))
                true = residue_pairs(by_name(path.with_suffix(".truth.fa").read_bytes()))
                self.assertGreaterEqual(len(true & residue_pairs(rows)) / len(true), least)


if __name__ == "__main__":
    unittest.main()
