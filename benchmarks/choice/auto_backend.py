#!/usr/bin/env python3
"""Times --backend auto against each back end, and the link named spoa against spoa itself.

Times are of whole processes on simulated input. Prints Markdown tables, and fails if two outputs
differ, if auto takes over 1.3 times as long as the better back end, or if the link takes over twice
as long as spoa.
"""

import argparse
import contextlib
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

MOST_AGAINST_BETTER = 1.3
MOST_AGAINST_SPOA = 2.0

INPUTS = {
    "spoa": ["spoa", "windows.fq"],
    "files": ["spoa", "--list", "groups.txt"],
    "consensus": ["consensus", "windows.fq"],
    "polish": ["polish", "reads.fq", "overlaps.paf", "draft.fa"],
}

# For each shape, a key of INPUTS and the options of gbio simulate.
SHAPES = {
    "1 group of 12 x 100 bases": "spoa --count 1 --depth 11 --length 100",
    "1 group of 200 x 5 bases": "spoa --count 1 --depth 199 --length 5",
    "1 group of 30 x 3 kb": "spoa --count 1 --depth 29 --length 3000",
    "1 group of 4 x 20 kb": "spoa --count 1 --depth 3 --length 20000",
    "1 window of 1,000 x 500 bases": "consensus --count 1 --depth 1000",
    "1 window of 10,000 x 500 bases": "consensus --count 1 --depth 10000",
    "1 window of 4 x 50 kb": "consensus --count 1 --depth 3 --length 50000",
    "32 windows of 10 x 10 kb": "consensus --count 32 --depth 10 --length 10000",
    "32 accurate windows of 10 x 10 kb": (
        "consensus --count 32 --depth 10 --length 10000 --error 0.01"
    ),
    "2,000 accurate windows of 30 x 500 bases": "consensus --count 2000 --error 0.005",
    "500 windows of 30 x 500 bases": "consensus --count 500",
    "1,500 windows of 30 x 500 bases": "consensus --count 1500",
    "4,000 windows of 30 x 500 bases": "consensus --count 4000",
    "20,000 windows of 20 x 150 bases": "consensus --count 20000 --depth 20 --length 150",
    "20,000 files of 6 x 100 bases": "files --count 20000 --depth 5 --length 100",
    "Polishing 300 kb": "polish --length 300k",
    "Polishing 700 kb": "polish --length 700k",
    "Polishing 700 kb with accurate reads": "polish --length 700k --read-error 0.005",
    "Polishing 1.5 Mb": "polish --length 1500k",
    "Polishing 500 kb with reads of 150 bases": "polish --length 500k --read-length 150",
    "Polishing 500 kb with reads of 400 kb": "polish --length 500k --read-length 400k --coverage 5",
    "Polishing 100,000 contigs of 100 bases": (
        "polish --length 10M --contigs 100000 --read-length 100 --coverage 3"
    ),
    "Polishing 1.5 kb at a depth of 1,000": (
        "polish --length 1500 --read-length 1500 --coverage 1000"
    ),
}


@dataclass
class Run:
    seconds: float  # Infinite if it was stopped.
    output: bytes
    summary: str


def run(command: list[str], folder: Path, limit: float = 600) -> Run:
    start = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe) as process:
        # A timeout of subprocess's own would poll, and so round up the time.
        timer = threading.Timer(limit, process.kill)
        timer.start()
        output, summary = process.communicate()
        seconds = time.perf_counter() - start
        timer.cancel()
    if process.returncode != 0 and seconds < limit:
        sys.exit(f"{command} failed in {folder}:\n{summary.decode()}")
    return Run(seconds if process.returncode == 0 else math.inf, output, summary.decode())


def simulate(gbio: str, shape: str, parent: Path) -> Path:
    kind, *options = SHAPES[shape].split()
    folder = parent / re.sub(r"\W+", "-", shape)
    if folder.exists():
        return folder
    what = "genome" if kind == "polish" else "windows"
    subprocess.run([gbio, "simulate", what, folder, *options], check=True, capture_output=True)
    if kind == "files":
        lines = (folder / "windows.fq").read_bytes().splitlines(keepends=True)
        each = len(lines) // int(options[options.index("--count") + 1])
        names = {first: f"{first}.fq" for first in range(0, len(lines), each)}
        for first, name in names.items():
            (folder / name).write_bytes(b"".join(lines[first : first + each]))
        (folder / "groups.txt").write_text("\n".join(names.values()))
    return folder


def compare_backends(gbio: str, shape: str, folder: Path, repeats: int) -> bool:
    """A back end is stopped once it is slower than auto, since it is then not the better one."""
    command = [gbio, *INPUTS[SHAPES[shape].split()[0]], "--backend"]
    # The shortest of many runs of a few milliseconds is steadier than their median.
    runs = [run([*command, "auto"], folder)]
    count = repeats if runs[0].seconds > 0.05 else 5 * repeats
    runs += [run([*command, "auto"], folder) for _ in range(count - 1)]
    auto = min(runs, key=lambda each: each.seconds)
    took = "GPU" if " on GPU " in auto.summary else "CPU"
    limit = 1.2 * auto.seconds
    seconds = {}
    for backend in ("cpu", "gpu"):
        tries = count if backend == took.lower() else repeats
        runs = [run([*command, backend], folder, limit) for _ in range(tries)]
        if any(each.output != auto.output for each in runs if each.seconds < math.inf):
            sys.exit(f"{shape}: auto and {backend} give different output")
        seconds[backend] = min(each.seconds for each in runs)
    ratio = auto.seconds / min(auto.seconds, *seconds.values())
    cells = [f"{s:.3f}" if s < math.inf else f"over {limit:.3f}" for s in seconds.values()]
    print(f"| {shape} | {' | '.join(cells)} | {auto.seconds:.3f} | {took} | {ratio:.2f} |")
    return ratio <= MOST_AGAINST_BETTER


def compare_with_spoa(gbio: str, spoa: str, folder: Path) -> bool:
    link = folder / "spoa"
    link.unlink(missing_ok=True)
    link.symlink_to(gbio)
    pairs = [[run([str(name), "windows.fq"], folder) for name in (spoa, link)] for _ in range(31)]
    if any(theirs.output != ours.output for theirs, ours in pairs):
        sys.exit("spoa and the link give different output")
    theirs, ours = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    print("| spoa | The link | Ratio |\n|--:|--:|--:|")
    print(f"| {theirs * 1e3:.1f} ms | {ours * 1e3:.1f} ms | {ours / theirs:.2f} |\n")
    return ours <= MOST_AGAINST_SPOA * theirs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gbio", type=Path, default=Path("build/bin/gbio"))
    parser.add_argument("--spoa", default="spoa")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each; the shortest counts")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs for later runs")
    parser.add_argument("--simulate-only", action="store_true")
    parser.add_argument("shapes", nargs="?", default="", help="a pattern that chooses among them")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    gbio = str(arguments.gbio.resolve())
    spoa = shutil.which(arguments.spoa) or sys.exit(f"{arguments.spoa} is not installed")
    with contextlib.ExitStack() as stack:
        parent = arguments.inputs or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shapes = [shape for shape in SHAPES if re.search(arguments.shapes, shape)]
        folders = {shape: simulate(gbio, shape, parent.resolve()) for shape in shapes}
        if arguments.simulate_only:
            return
        small = simulate(gbio, next(iter(SHAPES)), parent.resolve())
        passed = [compare_with_spoa(gbio, str(Path(spoa).resolve()), small)]
        print(
            "| Job | CPU | GPU | auto | It took | Against the better |\n|---|--:|--:|--:|---|--:|"
        )
        for shape, folder in folders.items():
            passed.append(compare_backends(gbio, shape, folder, arguments.repeats))
    if not all(passed):
        sys.exit("a ratio is too high")


if __name__ == "__main__":
    main()
