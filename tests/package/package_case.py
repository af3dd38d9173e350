"""What the tests of installed and fetched copies share. GBIO_BUILD names the build folder."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import ClassVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("GBIO_BUILD", "build")).resolve()
DATA = Path(os.environ.get("GBIO_TEST_DATA", ROOT / "../shared/data")).resolve()

# What docs/examples/first.cpp prints before it names the device.
FIRST_OUTPUT = "ACGTACGTAC\nGATTACA\n7 10 15 22 67 78 91 106 on the "
REQUIRED_DEVICE = "GPU" if os.environ.get("GBIO_REQUIRE_GPU") == "1" else ""


def run(*command: object, cwd: Path | None = None, **variables: object) -> str:
    """The output of a command that must succeed, with these environment variables added."""
    words = [str(word) for word in command]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        raise AssertionError(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def setting(name: str) -> str:
    """A variable in the build's CMake cache, or nothing."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


class PackageCase(unittest.TestCase):
    """Works in a folder outside the checkout."""

    folder: ClassVar[Path]

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        shutil.copytree(ROOT / "docs/examples", cls.folder / "examples")

    def data(self, name: str) -> Path:
        if (DATA / name).exists():
            return DATA / name
        raise (AssertionError if "CI" in os.environ else unittest.SkipTest)(f"no {DATA / name}")

    def only(self, folder: Path, pattern: str) -> Path:
        found = list(folder.glob(pattern))
        self.assertEqual(len(found), 1, f"{pattern} in {folder}")
        return found[0]

    def assert_first_example(self, output: str, device: str = REQUIRED_DEVICE) -> None:
        self.assertIn(FIRST_OUTPUT + device, output)

    def new_python(self) -> Path:
        """The interpreter of an empty virtual environment."""
        run(sys.executable, "-m", "venv", self.folder / "venv")
        return self.folder / "venv/bin/python"

    def run_python_tests(self, python: Path, pattern: str, **variables: object) -> None:
        run(
            python,
            "-B",
            "-m",
            "unittest",
            "discover",
            "-s",
            ROOT / "tests/python",
            "-p",
            pattern,
            cwd=self.folder,
            **variables,
        )
