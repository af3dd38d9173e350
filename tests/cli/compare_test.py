"""gbio compare, on assemblies whose edits are known."""

import random
import unittest

from command_case import GBIO, CommandCase
from polish_case import bases, fasta, reverse_complement


def with_errors(truth: bytes, step: int) -> tuple[bytes, int]:
    """An N in place of a base, an N more or a base fewer, so far apart that each is one edit."""
    pieces = [truth[at : at + step] for at in range(0, len(truth), step)]
    edits = ((b"N", 1), (b"N", 0), (b"", 1))
    middle = step // 2
    changed = [
        piece[:middle] + edits[index % 3][0] + piece[middle + edits[index % 3][1] :]
        for index, piece in enumerate(pieces)
    ]
    return b"".join(changed), len(pieces)


class Compare(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.random = random.Random(1)

    def compare(self, truth: dict[str, bytes], result: dict[str, bytes]) -> str:
        files = self.write("truth", fasta(truth)), self.write("result", fasta(result))
        return self.gbio("compare", *files).decode().removeprefix("result: ").rstrip()

    def test_short_sequences(self) -> None:
        truth = {"a": b"ACGTACGTAC", "b": b"GGGGGCCCCC", "c": b"TT"}
        self.assertEqual(
            self.compare(truth, {"b LN:i:10": b"GGGGGCCCCC", "a": b"ACGAACGAC"}),
            "2 errors in 20 bases, 90.0000% accurate; 1 of 2 sequences exact, 1 absent",
        )
        self.assert_refused(self.execute(GBIO, "compare", "result", "truth"), "record 3 ('c')")
        self.assertIn("exact, 1 renamed, 1 reversed", self.compare(truth, {"x": b"GTACGTACGT"}))

    def test_case_is_folded(self) -> None:
        truth = bases(self.random, 1000)
        result, _ = with_errors(truth, 200)
        line = self.compare({"a": truth[:500].lower() + truth[500:]}, {"a": result})
        self.assertTrue(line.startswith("5 errors in 1,000 bases"), line)

    def test_a_repeated_name_is_refused(self) -> None:
        self.write("truth", fasta({"a": b"ACGT", "b": b"GGGG"}))
        self.write("result", fasta({"a": b"ACGT"}) * 2)
        self.assert_refused(
            self.execute(GBIO, "compare", "truth", "result"), "record 2", "repeated"
        )

    def test_contigs_that_were_renamed_reversed_or_rotated(self) -> None:
        truth = {name: bases(self.random, 90_000) for name in "abcd"}
        a, b, c = (with_errors(truth[name], 100)[0] for name in "abc")
        result = {"b": a, "a": reverse_complement(b), "c": c[30_007:] + c[:30_007]}
        result |= {"copy": a[:50_000], "other": bases(self.random, 5000)}
        self.assertEqual(
            self.compare(truth, result),
            "2,700 errors in 270,000 bases, 99.0000% accurate; 0 of 3 sequences exact, "
            "2 renamed, 1 reversed, 1 rotated, 1 absent, 2 extra",
        )

    def test_a_long_contig_with_repeats_a_gap_and_a_missing_stretch(self) -> None:
        repeat = bases(self.random, 5000)
        parts = [bases(self.random, 500_000) for _ in range(4)]
        left = parts[0] + repeat + parts[1] + repeat * 3 + b"AC" * 40_000
        right = parts[2] + parts[3]
        (left_result, left_edits), (right_result, right_edits) = (
            with_errors(side, 1000) for side in (left, right)
        )
        line = self.compare({"a": left + b"R" * 70_000 + right}, {"a": left_result + right_result})
        self.assertTrue(line.startswith(f"{left_edits + right_edits + 70_000:,} errors"), line)

    def test_unrelated_sequences_give_a_bound(self) -> None:
        truth, result = (bases(self.random, 600_000) for _ in range(2))
        self.assertRegex(self.compare({"a": truth}, {"a": result}), r"^at most 3[01]\d,\d+ errors")
        self.write("result", fasta({"b": result}))
        self.assert_refused(self.execute(GBIO, "compare", "truth", "result"), "none of its")


if __name__ == "__main__":
    unittest.main()
