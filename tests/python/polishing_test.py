"""Polishing, against checksums of racon's output."""

import hashlib
import os
import random
import signal
import tempfile
from pathlib import Path
from typing import Any

import gbio
from python_case import DEVICES, PythonCase

CASES: dict[str, dict[str, Any]] = {
    "window-1000": {"window_length": 1000},
    "scores-5-4-8": {"match": 5, "mismatch": -4, "gap": -8},
    "no-trimming": {"trim": False},
    "thresholds": {"quality_threshold": 12, "error_threshold": 0.1},
    "include-unpolished": {"include_unpolished": True},
}


class Polish(PythonCase):
    def case(self, name: str) -> tuple[list[Path], str]:
        """Its files, and the MD5 of its output."""
        table = self.data("polish/expected.tsv")
        rows = (line.split("\t") for line in table.read_text().splitlines())
        _, arguments, md5, *_ = next(row for row in rows if row[0] == name)
        return [table.parent / file for file in arguments.split()[-3:]], md5

    def check(self, name: str, **options: Any) -> None:
        files, md5 = self.case(name)
        fasta = "".join(f">{s.header}\n{s.bases}\n" for s in gbio.polish(*files, **options))
        self.assertEqual(hashlib.md5(fasta.encode()).hexdigest(), md5, name)

    def test_options_reach_the_result(self) -> None:
        for name, options in CASES.items():
            self.check(name, device=DEVICES[-1], **options)

    def test_dropped_sequences_give_a_warning_and_progress_ends_at_the_total(self) -> None:
        reports: list[tuple[int, int]] = []
        with self.assertWarnsRegex(UserWarning, "1 of the draft's sequences"):
            self.check(
                "drop-unpolished",
                device=["cpu", DEVICES[-1]],
                progress=lambda *report: reports.append(report),
            )
        self.assertEqual(reports[-1][0], reports[-1][1])

    def test_reads_may_be_a_list(self) -> None:
        reads, overlaps, draft = (
            self.data("reports/" + name) for name in ("rna.fq", "overlaps.paf", "draft.fa")
        )
        with self.assertWarnsRegex(UserWarning, "uracil"):
            whole = gbio.polish(reads, overlaps, draft)
            self.assertEqual(gbio.polish([os.devnull, reads], overlaps, draft), whole)
        with self.assertRaisesRegex(ValueError, "empty list"):
            gbio.polish([], overlaps, draft)

    def test_an_interrupt_ends_the_job(self) -> None:
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            self.check("fastq-paf", progress=lambda *_: os.kill(os.getpid(), signal.SIGINT))

    def test_failures_are_python_exceptions(self) -> None:
        (reads, overlaps, draft), _ = self.case("fastq-paf")
        with self.assertRaisesRegex(OSError, "absent"):
            gbio.polish(b"absent\xff.fq", overlaps, draft)
        with self.assertRaisesRegex(ValueError, "null byte"):
            gbio.polish(f"{reads}\0.txt", overlaps, draft)
        with self.assertRaisesRegex(ValueError, "window_length"):
            gbio.polish(reads, overlaps, draft, window_length=0)


class InMemory(PythonCase):
    """A draft that lacks one base and has another wrong, and six exact reads."""

    def setUp(self) -> None:
        self.truth = "".join(random.Random(1).choices("ACGT", k=900))
        self.wrong = "A" if self.truth[120] != "A" else "C"
        self.draft = {"c": self.truth[:120] + self.wrong + self.truth[121:340] + self.truth[341:]}
        self.reads = [(f"r{index}", self.truth, "I" * 900) for index in range(6)]

    def test_reads_are_mapped(self) -> None:
        options: dict[str, Any] = {"rounds": 2, "qualities": True, "changes": True}
        results = gbio.polish(draft=self.draft, reads=self.reads, device=DEVICES[-1], **options)
        self.assertEqual((results.changed_bases, results.preset), ([2, 0], "map-hifi"))
        ((name, bases, _, overlaps, _, _),) = results
        self.assertEqual((name, bases, overlaps), ("c", self.truth, 6))
        self.assertEqual(len(results[0].qualities), 900)
        self.assertEqual(results[0].changes[0][:3], (120, self.wrong, self.truth[120]))

    def test_overlaps_and_alignments_may_be_given(self) -> None:
        overlaps = [gbio.PolishOverlap(index, 0, 900, 0, 0, 899) for index in range(6)]
        aligned = [gbio.PolishAlignment(0, 0, "2S340M1I559M", b"TT" + self.truth.encode())] * 6
        for method in (None, "racon", "accurate"):
            for form in ({"reads": self.reads, "overlaps": overlaps}, {"alignments": aligned}):
                (contig,) = gbio.polish(draft=self.draft, method=method, device=DEVICES, **form)
                self.assertEqual((contig.bases, contig.changes), (self.truth, None))

    def test_files_and_memory_mix(self) -> None:
        sam = Path(self.enterContext(tempfile.TemporaryDirectory())) / "mapped.sam"
        sam.write_text(f"r\t0\tc\t1\t60\t340M1I559M\t*\t0\t0\t{self.truth}\t*\n" * 6)
        self.assertEqual(gbio.polish(draft=self.draft, alignments=sam)[0].bases, self.truth)
        draft = sam.with_name("draft.fa")
        draft.write_text(f">c\n{self.draft['c']}\n")
        self.assertEqual(gbio.polish(self.reads, draft=draft)[0].bases, self.truth)

    def test_bad_arguments_are_named(self) -> None:
        for error, phrase, arguments in (
            (TypeError, "needs a draft, and", {}),
            (TypeError, "needs a draft, and", {"reads": self.reads, "alignments": "x.bam"}),
            (TypeError, "in memory too", {"reads": "x.fq", "overlaps": [(0, 0, 1, 0, 0, 1)]}),
            (TypeError, "only tuples", {"reads": ["x.fq", ("r", "ACGT")]}),
            (ValueError, "method is", {"reads": self.reads, "method": "best"}),
            (ValueError, "rounds is only", {"alignments": "x.bam", "rounds": 2}),
            (ValueError, r"reads\[0\] has 4 bases", {"reads": [("r", "ACGT", "I")]}),
        ):
            with self.assertRaisesRegex(error, phrase):
                gbio.polish(draft=self.draft, **arguments)
