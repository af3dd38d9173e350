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

    def test_reads_and_alignments_give_what_one_process_gives(self) -> None:
        model = ("--length", "12k", "--contigs", 3, "--coverage", 8, "--read-length", 1500)
        self.gbio("simulate", "genome", ".", *model)
        self.samtools("sort", "-o", "sorted.bam", self.write("mapped.sam", self.map_reads("-a")))
        counts = re.compile(rb"^  (?:reads|overlaps|layers|round \d): .*", re.MULTILINE)
        for form in (
            ("--reads", "reads.fq", "--rounds", 2, "--fastq", "--vcf", "changes.vcf"),
            ("--alignments", "sorted.bam", "--method", "racon"),
            ("--alignments", "mapped.sam"),
        ):
            with self.subTest(form):
                job = ("--draft", "draft.fa", "--backend", backends()[-1], *form)
                alone, changes = self.polish(*job), self.read("changes.vcf")
                shared = self.mpirun(2, *job)
                self.assertEqual(shared.stdout, alone.stdout, shared.stderr)
                self.assertEqual(counts.findall(shared.stderr), counts.findall(alone.stderr))
                self.assertEqual(self.read("changes.vcf"), changes)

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

    def test_ranks_that_mpi_does_not_join_are_refused(self) -> None:
        self.write_job()
        another_mpis = {**os.environ, **OPEN_MPI, "PMI_SIZE": "2", "PMI_RANK": "0"}
        result = self.execute(GBIO, "polish", *FILES, env=another_mpis)
        self.assert_refused(result, "the launcher started 2 processes, but MPI joined 1")
        self.assertEqual(result.stdout, b"")

    def test_slurm_tasks_without_mpi_never_mix_their_results(self) -> None:
        expected = self.write_job()
        task = {"env": {**os.environ, "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1"}}
        problem = "srun started 2 tasks without MPI"
        self.assert_refused(self.execute(GBIO, "polish", *FILES, **task), problem, "--no-mpi")
        result = self.succeed(GBIO, "polish", *FILES, "-o", "out.fa", **task)
        self.assert_says(result, "warning: " + problem)
        self.assertEqual(self.read("out.fa"), expected)
        result = self.succeed(GBIO, "polish", "--no-mpi", *FILES, **task)
        self.assertEqual((result.stdout, result.stderr.count(b"warning")), (expected, 0))

    def test_only_ranks_on_the_same_cores_divide_them(self) -> None:
        cores = sorted(os.sched_getaffinity(0))[:4]
        if len(cores) < 2 or b"CPU: %d thread" % len(os.sched_getaffinity(0)) not in self.gbio(
            "info"
        ):
            self.skipTest("it takes two cores, and no quota of processor time")
        self.write_job()
        half = len(cores) // 2
        for first, second in ((cores, cores), (cores[:half], cores[-half:])):
            rank = ("-n", 1, "taskset", "-c")
            job = (GBIO, "polish", "--backend", "cpu", *FILES)
            lists = [",".join(map(str, own)) for own in (first, second)]
            command = (self.program("mpirun"), *rank, lists[0], *job, ":", *rank, lists[1], *job)
            result = self.succeed(*command, env={**os.environ, **OPEN_MPI}, input=b"")
            self.assertEqual(result.stderr.count(b"on the CPU, %d thread" % half), 2)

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
