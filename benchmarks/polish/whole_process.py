#!/usr/bin/env python3
"""Times gbio polish and racon from start to exit on a simulated genome, and compares their output.

The reads are 10 kb at 30x with 8% errors. Prints a Markdown table, and fails if two outputs differ.
"""

import argparse
import hashlib
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

COMPRESSORS = {
    "gzip": ["pigz", "-1k", "-S", ".gzip"],
    "bgzip": ["bgzip", "-kl1", f"-@{os.cpu_count()}"],
}
READS = {"plain": "reads.fq", "gzip": "reads.fq.gzip", "bgzip": "reads.fq.gz"}


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    md5: str


def measure(command: list[str], folder: Path) -> Run:
    with tempfile.TemporaryFile(dir=folder) as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{shlex.join(command)} failed")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss << 10, hashlib.file_digest(output, "md5").hexdigest())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gbio", type=Path, default=Path("build/bin/gbio"))
    parser.add_argument("--length", default="20M", help="bases of the genome (default: 20M)")
    parser.add_argument("--threads", default=str(len(os.sched_getaffinity(0))))
    parser.add_argument("--repeats", type=int, default=3, help="runs of gbio; the median counts")
    parser.add_argument("--no-racon", action="store_true")
    parser.add_argument(
        "cases",
        nargs="*",
        default=[*READS, "plain --backend cpu"],
        help="each is plain, gzip (needs pigz) or bgzip, and then any options for gbio polish",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    gbio = str(arguments.gbio.resolve())
    runs: dict[str, list[Run]] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([gbio, "simulate", "genome", name, "--length", arguments.length], check=True)
        rest = ["overlaps.paf", "draft.fa", "-t", arguments.threads]
        for case in arguments.cases:
            form, *options = case.split()
            if not (folder / READS[form]).exists():
                subprocess.run([*COMPRESSORS[form], READS["plain"]], cwd=folder, check=True)
            command = [gbio, "polish", READS[form], *rest, *options]
            runs[f"gbio, {case}"] = [measure(command, folder) for _ in range(arguments.repeats)]
        if not arguments.no_racon:
            runs = {"racon, plain": [measure(["racon", READS["plain"], *rest], folder)], **runs}

    print("| Run | Seconds | Speed against the first | Peak host memory | MD5 |")
    print("|---|--:|--:|--:|---|")
    seconds = {case: statistics.median(run.seconds for run in runs[case]) for case in runs}
    for case, repeats in runs.items():
        speed = next(iter(seconds.values())) / seconds[case]
        peak = max(run.peak_bytes for run in repeats) >> 20
        print(f"| {case} | {seconds[case]:.2f} | {speed:.1f}x | {peak:,} MiB | {repeats[0].md5} |")
    if len({run.md5 for repeats in runs.values() for run in repeats}) != 1:
        sys.exit("the outputs differ")


if __name__ == "__main__":
    main()
