"""gbio polish under mpirun."""

import os
import re
import unittest
from typing import Any

from command_case import GBIO, Result, backends
from polish_case import FILES, PolishCase

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


class Ranks(PolishCase):
    def setUp(self) -> None:
        super().setUp()
        if b", MPI " not in self.gbio("info"):
            self.lack("MPI in this build")

    def mpirun(self, ranks: int, *arguments: object, **options: Any) -> Result:
        command = (self.program("mpirun"), "-n", ranks, GBIO, "polish", *arguments)
        options.setdefault("input", b"")
        return self.execute(*command, env={**os.environ, **OPEN_MPI}, **options)

    def test_recorded_cases(self) -> None:
        recorded = {name: rest for name, *rest in self.recorded_cases()}
        # polish_test.py runs every case. These differ in how the work divides among ranks.
        for name, ranks in (("fastq-sam", 1), ("include-unpolished", 2), ("all-pairs-longest", 3)):
            arguments, md5 = recorded[name]
            with self.subTest(name, ranks=ranks):
                result = self.mpirun(ranks, "--backend", backends()[-1], *arguments)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assert_md5(result.stdout, md5)

    def test_ranks_share_a_piped_job_and_report_it_once(self) -> None:
        expected = self.write_job()
        result = self.mpirun(3, "-o", "out.fa", "-", *FILES[1:], input=self.read("reads.fq"))
        self.assertEqual(self.read("out.fa"), expected)
        self.assertEqual(result.stderr.count(b"reads: 30 of 30 used"), 1)
        shares = dict(re.findall(rb"rank (\d): ([1-3]) windows? on", result.stderr))
        self.assertEqual(sorted(shares), [b"0", b"1", b"2"])

    def test_more_ranks_than_windows(self) -> None:
        self.write_job()
        self.assertEqual(self.mpirun(3, "-w", 1600, *FILES).stdout, self.racon("-w", 1600, *FILES))

    def test_the_tasks_of_a_pipeline_keep_their_jobs_apart(self) -> None:
        self.write_job()
        (self.folder / "racon").symlink_to(GBIO)
        script = 'rank=$OMPI_COMM_WORLD_RANK; "$@" -w $((100 + rank)) > $rank.fa'
        for command in (("./racon",), (GBIO, "polish", "--no-mpi")):
            launch = (self.program("mpirun"), "-n", 2, "sh", "-c", script, "sh")
            self.succeed(*launch, *command, *FILES, env={**os.environ, **OPEN_MPI}, input=b"")
            for rank in (0, 1):
                self.assertEqual(self.read(f"{rank}.fa"), self.racon("-w", 100 + rank, *FILES))

    def test_a_failing_rank_ends_the_job_with_its_reason(self) -> None:
        self.write_job()
        lines = self.read("overlaps.paf").splitlines(keepends=True)
        reordered = self.write("reordered.paf", b"".join(reversed(lines)))
        second = (":", "-n", 1, GBIO, "polish")
        for arguments, reason in (
            (("absent.fq", *FILES[1:]), "rank 1: cannot open absent.fq"),
            (("-w", 100, *FILES), "other input files or options"),
            (("-m", 8, *FILES), "other input files or options"),
            ((FILES[0], reordered, FILES[2]), "other input files or options"),
        ):
            result = self.mpirun(1, "-o", "out.fa", *FILES, *second, *arguments)
            self.assert_refused(result, reason)
            self.assertEqual(list(self.folder.glob("out.*")), [])


if __name__ == "__main__":
    unittest.main()
