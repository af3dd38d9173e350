"""gbio map, against minimap2's recorded and present output."""

import hashlib
import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor

from command_case import GBIO, UNDER_ASAN, SAVED_AS, CommandCase, backends
from polish_ranks_test import OPEN_MPI

FILES = ("truth.fa", "reads.fq")


class Map(CommandCase):
    def simulate(self):
        genome = ("--length", "60k", "--contigs", 3, "--repeats")
        self.gbio("simulate", "genome", ".", *genome, "--coverage", 2, "--read-length", 2000)
        return self.minimap2(*FILES)

    def minimap2(self, *arguments):
        return self.succeed(self.program("minimap2"), *arguments).stdout

    def test_recorded_cases(self):
        table = self.data("map/expected.tsv")
        cases = [line.split("\t") for line in table.read_text().splitlines()[1:]]
        self.assertEqual(len(cases), 35)
        if UNDER_ASAN:  # The others would take minutes.
            cases = [case for case in cases if re.search("ties|frequent|dense|ava-pb", case[0])]

        def check(backend, name, arguments, md5, _):
            paf = self.gbio("map", "--backend", backend, *arguments.split(), cwd=table.parent)
            return None if hashlib.md5(paf).hexdigest() == md5 else f"{name} on the {backend}"

        with ThreadPoolExecutor(4) as pool:
            runs = [pool.submit(check, backend, *case) for backend in backends() for case in cases]
        self.assertEqual([run.result() for run in runs if run.result()], [])

    def test_options_mean_what_minimap2s_do(self):
        self.simulate()
        for options in (
            "-k13 -H -x map-hifi -w 7 -U 2,4 -e 0.1k",
            "-f 0 -N 0 -K 1M",
            "-f 0.05 -U 1 -r 0.1k -g 2k --paf-no-hit --min-count 20",
            "-I 30k -f 2.6 --secondary no",
            "-X --dual=yes",
            "-r 1 -r 300",
        ):
            expected = self.minimap2(*options.split(), *FILES)
            for backend in backends():
                with self.subTest(options, backend=backend):
                    paf = self.gbio("map", "--backend", backend, *options.split(), *FILES)
                    self.assertEqual(paf, expected)

    def test_many_files_pipes_and_batches_on_any_threads(self):
        expected = self.simulate()
        reads = self.read("reads.fq")
        files = [
            self.write(f"{number}.fq", save(reads)) for number, save in enumerate(SAVED_AS.values())
        ]
        for backend in backends():
            command = (
                "map",
                "--backend",
                backend,
                "-t3",
                "--memory",
                "4M",
                "truth.fa",
                *files,
                "-",
            )
            self.assertEqual(self.gbio(*command, input=reads), expected * (len(files) + 1))

    def test_large_plain_files_are_fetched_in_place(self):
        expected = self.simulate()
        blank = b"N" * (1 << 20)
        padding = b"@blank\n%b\n+\n%b\n" % (blank, blank)
        self.write("large.fq", (self.read("reads.fq") + padding * 3) * 2)
        self.write("large.fa", self.read("truth.fa") + b">gap\n%b\n" % (blank * 9))
        self.assertEqual(self.gbio("map", "-t2", "large.fa", "large.fq"), expected * 2)

    def test_the_summary_counts_reads_and_mappings(self):
        lines = self.simulate().splitlines()
        result = self.succeed(GBIO, "map", "-o", "out.paf", *FILES)
        self.assertEqual(self.read("out.paf").splitlines(), lines)
        mapped = len({line.split()[0] for line in lines})
        self.assert_says(result, "3 targets of 60,000 bases", f"{mapped} of 66 mapped")
        self.assert_says(result, f"{len(lines)} mappings")
        self.assert_no_warning(result)

    def test_a_run_that_maps_nothing_warns(self):
        self.simulate()
        for reads, phrase in ((b"", "reads have no bases"), (b">r\nACGT\n", "no read maps to")):
            self.assert_says(self.succeed(GBIO, "map", "truth.fa", "-", input=reads), phrase)

    def test_a_memory_refusal_names_a_size_that_works(self):
        expected = self.simulate()
        self.write("large.fa", self.read("truth.fa") + b">gap\n%b\n" % (b"N" * (1 << 20)))
        for backend in backends():
            command = ("map", "--backend", backend, "large.fa", "reads.fq", "--memory")
            refusal = self.execute(GBIO, *command, "1K")
            self.assert_refused(refusal, "the memory budget is too low")
            size = re.search(rb"(\d+) MiB", refusal.stderr)[1].decode()
            self.assertEqual(self.gbio(*command, size + "M"), expected)

    def test_more_large_files_than_may_be_open(self):
        self.simulate()
        header, record = b"".join(self.read("reads.fq").splitlines(True)[:4]).split(b"\n", 1)
        expected = self.minimap2("truth.fa", self.write("one.fq", header + b"\n" + record))
        self.assertTrue(expected)
        self.write("large.fq", header + b" " + b"x" * (8 << 20) + b"\n" + record)
        limited = ("sh", "-c", 'ulimit -n 48 && exec "$@"', "sh", GBIO, "map", "--backend", "cpu")
        result = self.succeed(*limited, "-t", 1, "truth.fa", *["large.fq"] * 50)
        self.assertEqual(result.stdout, expected * 50)

    def test_what_is_not_supported_is_refused_by_name(self):
        self.simulate()
        for options, phrase in (
            ("-ax map-ont", "-a is not supported"),
            ("-c", "-c is not supported"),
            ("--cs", "--cs is not supported"),
            ("-x splice", "splice"),
            ("-x sr", "sr"),
            ("--for-only", "--for-only"),
            ("-k 29", "-k"),
            ("-f 0.01,100", "second value of -f"),
            ("-f often", "-f: 'often'"),
            ("-r 30k", "above the long band"),
            ("-x ava-ont -N 0", "all-against-all"),
            ("--memory 1K", "--memory"),
            ("-o reads.fq", "reads.fq"),
            ("--reference draft.fa -o draft.fa", "it is also the input draft.fa"),
        ):
            with self.subTest(options):
                self.assert_refused(self.execute(GBIO, "map", *options.split(), *FILES), phrase)

    def test_bad_input_names_the_file_and_leaves_no_output(self):
        self.simulate()
        self.write("cut.fq", self.read("reads.fq")[:-10])
        self.write("empty.fa", b"")
        for arguments, *phrases in (
            (("truth.fa", "cut.fq"), "cut.fq", "record 66"),
            (("cut.fq", "reads.fq"), "cut.fq", "record 66"),
            (("truth.fa", "reads.fq", "absent.fq"), "absent.fq"),
            (("empty.fa", "reads.fq"), "empty.fa", "no sequences"),
            (("-I", "10k", "truth.fa", "-"), "only once"),
        ):
            with self.subTest(arguments):
                result = self.execute(GBIO, "map", "-o", "out.paf", *arguments, input=b"")
                self.assert_refused(result, *phrases)
                self.assertFalse((self.folder / "out.paf").exists())

    @unittest.skipIf(UNDER_ASAN, "that build has no MPI")
    def test_ranks_share_the_reads(self):
        if b", MPI " not in self.gbio("info"):
            self.lack("MPI in this build")
        self.simulate()
        command = (self.program("mpirun"), "-n", 3, GBIO, "map", "--memory", "1M", "-I", "30k")
        piped = {"input": self.read("reads.fq"), "env": {**os.environ, **OPEN_MPI}}
        result = self.succeed(*command, "truth.fa", "-", **piped)
        self.assertEqual(result.stdout, self.minimap2("-I", "30k", *FILES))
        shares = re.findall(rb"rank \d: (\d+) reads on", result.stderr)
        self.assertEqual(sum(map(int, shares)), 2 * 66)
        self.assertGreater(min(map(int, shares)), 0)

        # The first rank's batch does not map, but the second's does.
        foreign = b">foreign\n" + b"N" * 20_000 + b"\n"
        for reads, warnings in ((foreign, 1), (foreign + self.read("reads.fq"), 0)):
            self.write("some.fq", reads)
            result = self.succeed(*command, "truth.fa", "some.fq", env=piped["env"])
            self.assertEqual(result.stderr.count(b"warning: no read maps"), warnings)


if __name__ == "__main__":
    unittest.main()
