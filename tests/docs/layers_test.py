"""Includes follow the layers of docs/architecture.md."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FAMILIES = "|".join(folder.name for folder in (ROOT / "kernels").iterdir())
ABOVE_THE_API = f"host/(?!({FAMILIES}|runtime|primitives|tuning)/)"
HELPERS = (
    r"host/runtime/(host_limits|huge_pages|in_order|message|parallel|sequence_list)\.hpp"
    r"|kernels/common/rounding\.hpp"
)


class Layers(unittest.TestCase):
    def expect_only(self, folder: str, allowed: str) -> None:
        files = [
            file for file in (ROOT / folder).rglob("*") if re.match(r"\.(.pp|cu)", file.suffix)
        ]
        self.assertTrue(files)
        for file in files:
            for header in re.findall(r'^#include "(\w+/.*?)"', file.read_text(), re.MULTILINE):
                with self.subTest(file.relative_to(ROOT)):
                    self.assertRegex(header, f"^(gbio/|{allowed})")

    def test_the_lower_layers_include_nothing_above_them(self) -> None:
        self.expect_only("include", "gbio/")
        self.expect_only("kernels", "kernels/")
        self.expect_only("host/runtime", "kernels/(common|runtime)/|host/runtime/")

    def test_polishing_uses_the_public_api(self) -> None:
        self.expect_only("host/polish", f"{ABOVE_THE_API}|{HELPERS}")
        self.expect_only("host/mapping", f"{ABOVE_THE_API}|{HELPERS}")

    def test_the_front_ends_use_no_internals_of_routines_or_their_store(self) -> None:
        exceptions = r"host/runtime/(driver|gpus|context_state)\.hpp"
        for folder in ("host/cli", "host/python"):
            self.expect_only(folder, f"{ABOVE_THE_API}|{HELPERS}|{exceptions}")


if __name__ == "__main__":
    unittest.main()
