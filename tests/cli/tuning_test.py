"""gbio info, gbio tune and gbio tuning."""

import os
import signal
import subprocess
import unittest
from typing import Any

from command_case import GBIO, SAVED_AS, CommandCase


def record(key: str, params: str, device: str = "Example GPU") -> bytes:
    """A line of the documented format."""
    body = f"gbio-tuning-1\t{device}\t90\t132\t13000\t{key}\t{params}\t2500".encode()
    checksum = 0xCBF29CE484222325
    for byte in body:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return body + f"\t{checksum:016x}\n".encode()


RECORDS = record("axpy version=1 n=64", "threads=128 unroll=2") + record("dot version=1 n=8", "")
LISTED = [
    "user cache\tExample GPU\taxpy version=1 n=64\tthreads=128 unroll=2\t2.5\tno",
    "user cache\tExample GPU\tdot version=1 n=8\tdefault\t2.5\tno",
]


class Tuning(CommandCase):
    def env(self, **variables: object) -> dict[str, Any]:
        """Options for a run that sees no setting of the real user's."""
        own = ("GBIO_", "HOME", "XDG_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        return {"env": kept | {name: str(value) for name, value in variables.items()}}

    def listed(self, **variables: object) -> list[str]:
        return self.gbio("tuning", "list", **self.env(**variables)).decode().splitlines()[1:]

    def test_import_list_export_clear(self) -> None:
        env = self.env(HOME=self.folder)
        self.assertEqual(self.listed(HOME=self.folder), [])
        self.assertEqual(set(os.listdir(self.folder)) - {".nv"}, set())  # The driver's own cache.
        self.gbio("tuning", "import", "-", input=RECORDS, **env)
        self.assertEqual(self.listed(HOME=self.folder), LISTED)
        self.assertEqual(self.listed(HOME=self.folder, GBIO_TUNING_FROZEN=1), [])
        self.assertEqual(self.gbio("tuning", "export", **env), RECORDS)
        self.write(".cache/gbio/notes.tuning", b"not gbio's")
        self.assert_says(self.succeed(GBIO, "tuning", "clear", **env), "removed 2 records")
        self.assertEqual(os.listdir(self.folder / ".cache/gbio"), ["notes.tuning"])

    def test_an_export_of_nothing_spares_the_old_file(self) -> None:
        file = self.write("export", RECORDS)
        export = [GBIO, "tuning", "export", "-o", file]
        self.assert_refused(self.execute(*export, **self.env(HOME=self.folder)), "no records")
        self.gbio("tuning", "import", file, **self.env(HOME=self.folder))
        frozen = self.env(HOME=self.folder, GBIO_TUNING_FROZEN="true")
        self.assert_refused(self.execute(*export, **frozen), "GBIO_TUNING_FROZEN hides")
        self.assertEqual((self.folder / file).read_bytes(), RECORDS)
        self.assertIn(b"ignored, since GBIO_TUNING_FROZEN", self.gbio("info", **frozen))
        self.assertEqual(self.listed(HOME=self.folder, GBIO_TUNING_FROZEN="False"), LISTED)

    def test_a_tuning_path_outranks_the_cache_and_its_own_backups(self) -> None:
        ours = record("dot version=1 n=8", "threads=32")
        (self.folder / "site").mkdir()
        self.write("site/a.tuning", ours)
        self.write("site/a.tuning~", record("dot version=1 n=8", "threads=64"))
        env = self.env(HOME=self.folder, GBIO_TUNING_PATH="site")
        self.gbio("tuning", "import", "-", input=RECORDS, **env)
        result = self.succeed(GBIO, "tuning", "export", **env)
        self.assertEqual(result.stdout, RECORDS.splitlines(keepends=True)[0] + ours)
        self.assert_says(result, "GBIO_TUNING_PATH outranks 1 record of")
        self.assertIn(b"Tuning path: site\n", self.gbio("info", **env))

    def test_the_first_variable_that_is_set_names_the_cache(self) -> None:
        home, xdg = self.folder / "home", self.folder / "xdg"
        for variables, expected in [
            ({"HOME": home, "XDG_CACHE_HOME": xdg, "GBIO_CACHE_DIR": "a b"}, self.folder / "a b"),
            ({"HOME": home, "XDG_CACHE_HOME": xdg, "GBIO_CACHE_DIR": ""}, xdg / "gbio"),
            ({"HOME": home, "XDG_CACHE_HOME": "relative"}, home / ".cache/gbio"),
            ({}, "none, since HOME is not set"),
        ]:
            info = self.gbio("info", **self.env(**variables)).decode()
            self.assertIn(f"Tuning cache: {expected}\n", info)
            self.assertRegex(info, r"^gbio \d+\.\d+\.\d+\nBuild: .*CUDA.*\nCPU: \d+ thread")
            self.assertRegex(info, "\n(GPU 0|No GPU): .")

    def test_an_export_may_be_saved_in_any_way(self) -> None:
        for name, save in SAVED_AS.items():
            with self.subTest(name):
                file = self.write("export", save(RECORDS))
                self.gbio("tuning", "import", file, **self.env(GBIO_CACHE_DIR=name))
                self.assertEqual(self.listed(GBIO_CACHE_DIR=name), LISTED)

    def test_a_damaged_export_imports_nothing(self) -> None:
        file = self.write("export", RECORDS.replace(b"n=8", b"n=9"))
        result = self.execute(GBIO, "tuning", "import", file, **self.env(HOME=self.folder))
        self.assert_refused(result, "export: ", "line 2: the checksum is wrong")
        self.assertEqual(self.listed(HOME=self.folder), [])

        result = self.succeed(GBIO, "tuning", "list", **self.env(GBIO_TUNING_PATH=file))
        self.assertIn(b"tuning path\tExample GPU\taxpy", result.stdout)
        self.assertNotIn(b"dot", result.stdout)
        self.assert_says(result, "warning: ignoring export: line 2")

    def test_spaces_for_tabs_are_named(self) -> None:
        file = self.write("export", RECORDS.expandtabs())
        result = self.execute(GBIO, "tuning", "import", file, **self.env(HOME=self.folder))
        self.assert_refused(result, "line 1: it does not have 9 fields with tabs")

    def test_an_import_that_cannot_be_saved_fails(self) -> None:
        file = self.write("export", RECORDS)
        self.assert_refused(self.execute(GBIO, "tuning", "import", file, **self.env()), "HOME")
        result = self.execute(GBIO, "tuning", "import", file, **self.env(HOME=self.folder / file))
        self.assert_refused(result, "cannot save tuning records in ", "export/.cache/gbio")

    def mock_benchmarks(self, *families: str) -> None:
        """Each prints its name and arguments, one a line."""
        for family in families:
            script = b'#!/bin/sh\nprintf "%s\\n" "${0##*/}" "$@"\n'
            (self.folder / self.write(f"{family}_benchmark", script)).chmod(0o755)

    def test_tune_shares_its_budget_among_the_families(self) -> None:
        self.mock_benchmarks("a", "b")
        words = self.gbio("tune", "--benchmarks", ".", "--budget", 1000, "--gpu", 2).split()
        flags = [b"--tune", b"--no-peer", b"--gpu=2"]
        self.assertEqual(words[:4] + words[5:9], [b"a_benchmark", *flags, b"b_benchmark", *flags])
        budgets = [float(word.removeprefix(b"--budget=")) for word in (words[4], words[9])]
        self.assertEqual([round(budget, -2) for budget in budgets], [500, 1000])

    def test_tune_passes_shapes_to_one_family(self) -> None:
        self.mock_benchmarks("a", "b")
        tune = [GBIO, "tune", "--benchmarks", "."]
        lines = self.succeed(*tune, "--shape", "x/n:$1 2", "b", "--shape", "y").stdout.splitlines()
        self.assertEqual(lines[0], b"b_benchmark")
        self.assertEqual(lines[4:], [b"--only", b"--shape=x/n:$1 2", b"--shape=y"])
        self.assert_refused(self.execute(*tune, "--shape", "y"), "exactly one FAMILY of a b")
        self.assert_refused(self.execute(*tune, "c"), "FAMILY is c, not one of a b")
        self.assert_refused(self.execute(GBIO, "tune", "--benchmarks", "none"), "none is in none")
        self.write("a_benchmark", b"#!/bin/sh\nexit 1\n")
        self.assert_refused(self.execute(*tune), "gbio: error: ")
        (self.folder / "a_benchmark").chmod(0o644)
        self.assert_refused(self.execute(*tune), "cannot run ./a_benchmark: Permission denied")

    def test_the_benchmark_ends_with_tune(self) -> None:
        script = b"#!/bin/sh\necho started\nread -r line\necho survived\n"
        (self.folder / self.write("a_benchmark", script)).chmod(0o755)
        command = [GBIO, "tune", "--benchmarks", self.folder]
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGKILL):
            with self.subTest(ending.name), subprocess.Popen(command, **pipes) as tune:
                self.assertEqual(tune.stdout.readline(), b"started\n")
                tune.send_signal(ending)
                self.assertEqual(tune.wait(), -ending)
                self.assertEqual(tune.communicate(b"go on\n")[0], b"")


if __name__ == "__main__":
    unittest.main()
