"""What the tests of the gbio command share. The variable GBIO names the program."""

import bz2
import functools
import gzip
import lzma
import os
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]
GBIO = str(Path(os.environ.get("GBIO", ROOT / "build/bin/gbio")).resolve())
DATA = Path(os.environ.get("GBIO_TEST_DATA", ROOT / "../shared/data")).resolve()

Result = subprocess.CompletedProcess[bytes]

UNDER_ASAN = b"__asan_init" in Path(GBIO).read_bytes()
# For a test that repeats others on more data.
slow = unittest.skipIf(UNDER_ASAN, "it takes too long under AddressSanitizer")


def bgzip(text: bytes) -> bytes:
    return subprocess.run(["bgzip"], input=text, capture_output=True, check=True).stdout


# Ways to save a text file that must not change what it means.
SAVED_AS: dict[str, Callable[[bytes], bytes]] = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "byte order mark": lambda text: b"\xef\xbb\xbf" + text,
    "no final newline": lambda text: text.rstrip(b"\n"),
    "CRLF, none final": lambda text: text.rstrip(b"\n").replace(b"\n", b"\r\n"),
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "trailing spaces": lambda text: text.replace(b"\n", b" \t\n"),
    "gzip": gzip.compress,
    "joined gzip members": lambda text: gzip.compress(text[:37]) + gzip.compress(text[37:]),
    "bgzip": bgzip,
    "bgzip and zeros": lambda text: bgzip(text) + bytes(512),
    "bzip2": bz2.compress,
    "xz": lambda text: lzma.compress(text, preset=0),
}


@functools.cache
def backends() -> list[str]:
    """The back ends to test: the CPU, and the GPU where there is one or one is required."""
    probe = [GBIO, "consensus", "--backend", "gpu", os.devnull]
    is_required = os.environ.get("GBIO_REQUIRE_GPU") == "1"
    has_gpu = is_required or subprocess.run(probe, capture_output=True).returncode == 0
    return ["cpu", "gpu"] if has_gpu else ["cpu"]


class CommandCase(unittest.TestCase):
    """Runs commands in a folder of the test's own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def lack(self, what: object) -> NoReturn:
        if "CI" in os.environ:
            self.fail(f"{what} is missing")
        self.skipTest(f"{what} is missing")

    def data(self, name: str) -> Path:
        return DATA / name if (DATA / name).exists() else self.lack(DATA / name)

    def program(self, name: str) -> str:
        return shutil.which(name) or self.lack(name)

    def write(self, name: str, content: bytes) -> str:
        (self.folder / name).write_bytes(content)
        return name

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def execute(self, *command: object, **options: Any) -> Result:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        options.setdefault("cwd", self.folder)
        return subprocess.run([str(word) for word in command], timeout=300, **options)

    def succeed(self, *command: object, **options: Any) -> Result:
        result = self.execute(*command, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def gbio(self, *arguments: object, **options: Any) -> bytes:
        """The output of a run that must succeed."""
        return self.succeed(GBIO, *arguments, **options).stdout

    def assert_says(self, result: Result, *phrases: str) -> None:
        for phrase in phrases:
            self.assertIn(phrase, result.stderr.decode())

    def assert_no_warning(self, result: Result) -> None:
        self.assertNotIn(b"warning", result.stderr)

    def assert_refused(self, result: Result, *phrases: str) -> None:
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assert_says(result, *phrases)
