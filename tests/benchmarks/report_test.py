"""benchmarks/report.py, on made-up results."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
REPORT = ROOT / "benchmarks" / "report.py"


def run_of(name: str, **fields: object) -> dict[str, object]:
    usual = {"real_time": 1500.0, "time_unit": "us", "iterations": 1, "family_index": 0}
    return {"run_name": f"{name}/iterations:1/manual_time", **usual, **fields}


RUNS = [
    run_of("dot/type:a/n:4", bytes_per_second=1.5e12, of_copy=0.5, vs_peer=4.0),
    run_of("dot/type:a/n:8", bytes_per_second=2.7e12, of_copy=0.9),
    run_of("dot/type:<b>/n:4", of_copy=0.1, of_peak=0.75),
    run_of("dot/type:<b>/n:8", error_occurred=True),
    run_of("axpy/n:4", error_occurred=True),
]


class Report(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "page.md"
        self.results = self.folder / "results.json"
        context = {"device": "X1", "executable": "bin/x_benchmark"}
        self.results.write_text(json.dumps({"context": context, "benchmarks": RUNS}))

    def report(self) -> "subprocess.CompletedProcess[str]":
        command = [sys.executable, str(REPORT), str(self.folder), "--docs", str(self.folder)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def redrawn(self, marker: str) -> list[str]:
        self.page.write_text(f"Before\n<!-- {marker} -->\nold\n<!-- end -->\nAfter\n")
        self.assertEqual(self.report().stderr, "")
        text = self.page.read_text(encoding="utf-8")
        self.report()
        self.assertEqual(self.page.read_text(encoding="utf-8"), text)
        lines = [line for line in text.splitlines() if line and not line.startswith("|---")]
        kept = ["Before", f"<!-- {marker} -->", "<!-- end -->", "After"]
        self.assertEqual(lines[:2] + lines[-2:], kept)
        return lines[2:-2]

    def test_results(self) -> None:
        expected = [
            "| Case | Time | GB/s | Of copy | vs peer |",
            "| `dot/type:a/n:4` | 1.50 ms | 1,500 | 0.50 | 4.00x |",
            "| `dot/type:a/n:8` | 1.50 ms | 2,700 | 0.90 |  |",
            "Measured on X1.",
        ]
        self.assertEqual(self.redrawn("results: type:a"), expected)

    def test_grid(self) -> None:
        expected = ["|  | 4 | 8 |", "| a | 0.50 | 0.90 |", "| <b> | 0.10 | not run |"]
        self.assertEqual(self.redrawn("grid: of_copy ^dot/type:(.*)/n:(.*)")[:3], expected)

    def test_summary(self) -> None:
        expected = "| dot | 3 | 0.50 / 0.75 / 0.90 | 4.00x / 4.00x / 4.00x |"
        self.assertEqual(self.redrawn("summary: ^(dot|axpy)")[1:-1], [expected])
        self.assertEqual(self.redrawn("summary: ^(dot).*n:8")[0], "|  | Cases | Of the limit |")

    def test_spread(self) -> None:
        expected = "| `x_benchmark` | 3 | 0.10 | 0.50 | 0.90 |"
        self.assertEqual(self.redrawn("spread: of_copy .")[1:-1], [expected])
        self.assertEqual(self.redrawn("spread: of_best ."), ["old"])

    def test_bars_are_in_proportion(self) -> None:
        self.assertIn("(dot.svg)", self.redrawn("chart: dot.svg ^dot")[0])
        chart = ElementTree.parse(self.folder / "dot.svg").getroot()
        widths = [
            float(part.attrib["width"]) for part in chart if part.get("height") in ("11", "7")
        ]
        self.assertEqual([width / widths[0] / 2 for width in widths], [0.5, 0.125, 0.9, 0.75])
        self.assertIn("type:<b> n:4", [part.text for part in chart])

    def draw_jobs(self, text: str) -> "subprocess.CompletedProcess[str]":
        self.page.write_text(text, encoding="utf-8")
        command = [sys.executable, str(REPORT), "--jobs", str(self.page)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_bars_of_jobs_are_in_proportion(self) -> None:
        table = (
            "![](jobs.svg)\n\n| Job | Input | gbio | Instead of | Its time |\n|---|\n"
            "| [Map](map.md) `<a>` | Simulated | 250 s | other | Over 1,000 s |\n"
            "| Solve | Real | 1.0 s | other | 500 ms |\n"
        )
        self.assertEqual(self.draw_jobs(table).stderr, "")
        chart = ElementTree.parse(self.folder / "jobs.svg").getroot()
        widths = [float(part.attrib["width"]) for part in chart if part.get("height") == "14"]
        self.assertEqual([width / widths[1] for width in widths], [0.25, 1, 1, 0.5])
        for text in ("Map <a>", "Input: simulated", "other: over 1,000 s"):
            self.assertIn(text, [part.text for part in chart])
        self.assertIn("'1 h' has no time", self.draw_jobs(table.replace("250 s", "1 h")).stderr)

    def test_the_chart_of_the_readme_shows_its_table(self) -> None:
        picture = Path("docs/performance/jobs.svg")
        (self.folder / picture.parent).mkdir(parents=True)
        self.draw_jobs((ROOT / "README.md").read_text(encoding="utf-8"))
        drawn, stored = ((folder / picture).read_bytes() for folder in (self.folder, ROOT))
        self.assertEqual(drawn, stored, "run benchmarks/report.py --jobs README.md")

    def test_figures_that_were_not_measured_again_stay(self) -> None:
        self.assertEqual(self.redrawn("results: ^axpy"), ["old"])

    def test_a_device_is_named_where_it_changes(self) -> None:
        def block(routine: str, device: str = "") -> str:
            return f"<!-- results: ^{routine} -->\n\n| old |\n{device}\n<!-- end -->\n"

        first = block("dot", "\nMeasured on X0.\n")
        self.page.write_text(first + block("dot") + block("axpy") + block("axpy"))
        for _ in range(2):
            self.report()
            blocks = self.page.read_text(encoding="utf-8").split("<!-- end -->")[:-1]
            named = [text.partition("Measured on ")[2].strip() for text in blocks]
            self.assertEqual(named, ["X1.", "", "X0.", ""])

    def test_a_block_without_an_end_takes_nothing_with_it(self) -> None:
        start = "<!-- results: ^dot -->\nProse\n"
        self.page.write_text(f"{start}<!-- results: type:a -->\n<!-- end -->\n")
        self.report()
        self.assertTrue(self.page.read_text(encoding="utf-8").startswith(start))

    def test_two_programs_may_not_share_a_name(self) -> None:
        other = {"context": {"executable": "bin/y_benchmark"}, "benchmarks": RUNS[:1]}
        (self.folder / "other.json").write_text(json.dumps(other))
        self.assertIn("another program has the case dot/type:a/n:4 too", self.report().stderr)

    def test_useless_results_are_refused(self) -> None:
        unmeasured = json.dumps({"context": {}, "benchmarks": RUNS[3:]})
        for text, why in [(unmeasured, "no case was measured"), ("{", "results.json is not")]:
            self.results.write_text(text)
            result = self.report()
            self.assertEqual(result.returncode, 1)
            self.assertIn(why, result.stderr)


if __name__ == "__main__":
    unittest.main()
