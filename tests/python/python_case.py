"""What the tests of the installed Python package share."""

import gzip
import importlib.util
import itertools
import os
import unittest
from pathlib import Path
from typing import Any

import gbio

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("GBIO_TEST_DATA", ROOT / "../shared/data")).resolve()
REQUIRE_GPU = os.environ.get("GBIO_REQUIRE_GPU") == "1"
DEVICES = ["cpu", "gpu"] if REQUIRE_GPU or gbio.gpu_count() > 0 else ["cpu"]

np: Any = importlib.import_module("numpy")


def read_lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def read_windows(path: Path) -> list[list[gbio.Read]]:
    """The windows of a gzipped FASTQ file with headers like `@WINDOW/LAYER span=BEGIN-END`."""
    lines = read_lines(path)
    records = zip(lines[0::4], lines[1::4], lines[3::4], strict=True)
    windows = []
    for _, group in itertools.groupby(records, lambda record: record[0].split("/")[0]):
        window = []
        for header, bases, qualities in group:
            begin, end = header.split("span=")[1].split("-")
            window.append(gbio.Read(bases, qualities, (int(begin), int(end))))
        windows.append(window)
    return windows


class PythonCase(unittest.TestCase):
    def data(self, name: str) -> Path:
        if (DATA / name).exists():
            return DATA / name
        raise (AssertionError if "CI" in os.environ else unittest.SkipTest)(f"no {DATA / name}")

    def gpu_library(self, name: str) -> Any:
        """PyTorch or CuPy. The test is skipped without it or a GPU, unless a GPU is required."""
        if "gpu" not in DEVICES:
            self.skipTest("no GPU")
        if not REQUIRE_GPU and importlib.util.find_spec(name) is None:
            self.skipTest(f"{name} is not installed")
        return importlib.import_module(name)
