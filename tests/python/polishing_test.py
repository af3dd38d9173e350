"""Polishing, against checksums of racon's output."""

import hashlib
import os
import signal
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
