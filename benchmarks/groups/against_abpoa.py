#!/usr/bin/env python3
"""Times gbio consensus from a tagged BAM to FASTQ, and abPOA in local mode on the same groups.

The groups are simulated, with 12 reads of 1 kb and 5% errors. gbio gets them unsorted and on both
strands. abPOA gets a file for each group, on one strand, and runs as one process on each core.
It needs samtools and abPOA 1.5 or later, and prints a Markdown table.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass
class Run:
    seconds: float
    peak_bytes: int


def measure(commands: list[list[str]], folder: Path, quiet: bool) -> Run:
    """Runs the commands side by side."""
    start = time.perf_counter()
    errors = subprocess.DEVNULL if quiet else None
    processes = [subprocess.Popen(command, cwd=folder, stderr=errors) for command in commands]
    peak_bytes = 0
    for process in processes:
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"{process.args!r} failed")
        peak_bytes += usage.ru_maxrss << 10
    return Run(time.perf_counter() - start, peak_bytes)


def simulate(gbio: str, folder: Path, count: int, *options: str) -> None:
    command = [gbio, "simulate", "groups", str(folder), "--count", str(count), *options]
    subprocess.run(command, check=True)


def share_exact(results: list[str], truth: Path) -> float:
    true = set(truth.read_text().splitlines()[1::2])
    return statistics.mean(
        bases in true or bases.translate(COMPLEMENT)[::-1] in true for bases in results
    )


def run_gbio(arguments: argparse.Namespace, folder: Path) -> tuple[Run, float]:
    if not (folder / "reads.bam").exists():
        simulate(arguments.gbio, folder, arguments.count)
        convert = [
            "samtools",
            "view",
            "-1",
            f"-@{arguments.threads}",
            "-o",
            "reads.bam",
            "reads.sam",
        ]
        subprocess.run(convert, cwd=folder, check=True)
        (folder / "reads.sam").unlink()
    command = [arguments.gbio, "consensus", "--by", "tag:MI", "reads.bam", "--fastq"]
    command += ["-o", "consensus.fq", "-t", str(arguments.threads)]
    runs = [measure([command], folder, quiet=False) for _ in range(arguments.repeats)]
    results = (folder / "consensus.fq").read_text().splitlines()[1::4]
    median = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
    return median, share_exact(results, folder / "truth.fa")


def run_abpoa(arguments: argparse.Namespace, folder: Path) -> tuple[Run, float]:
    simulate(arguments.gbio, folder, arguments.abpoa_count, "--reversed", "0")
    groups = defaultdict(list)
    with (folder / "reads.sam").open() as sam:
        for fields in (line.split() for line in sam if not line.startswith("@")):
            groups[fields[11][5:]].append(f">{fields[0]}\n{fields[9]}\n")
    for name, records in groups.items():
        (folder / f"{name}.fa").write_text("".join(records))
    shares = range(arguments.threads)
    for share in shares:
        names = list(groups)[share :: arguments.threads]
        (folder / f"{share}.list").write_text("".join(f"{name}.fa\n" for name in names))
    commands = [[arguments.abpoa, "-m", "1", "-o", f"{i}.out", "-l", f"{i}.list"] for i in shares]
    run = measure(commands, folder, quiet=True)
    results = [
        line for i in shares for line in (folder / f"{i}.out").read_text().splitlines()[1::2]
    ]
    return run, share_exact(results, folder / "truth.fa")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gbio", type=os.path.abspath, default="build/bin/gbio")
    parser.add_argument("--abpoa", default="abpoa", help="the program (default: abpoa)")
    parser.add_argument("--count", type=int, default=100_000, help="groups (default: 100000)")
    parser.add_argument("--abpoa-count", type=int, help="give abPOA only the first so many")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="runs of gbio; the median counts")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the BAM for the next time")
    arguments = parser.parse_args()
    arguments.abpoa_count = arguments.abpoa_count or arguments.count
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as name:
        gbio = (arguments.count, *run_gbio(arguments, arguments.keep or Path(name, "gbio")))
        abpoa = (arguments.abpoa_count, *run_abpoa(arguments, Path(name, "abpoa")))
    print("| Program | Groups | Seconds | Groups a second | Against abPOA | Exact | Host memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for program, (groups, run, exact) in {"abPOA": abpoa, "gbio": gbio}.items():
        rate = groups / run.seconds
        print(
            f"| {program} | {groups:,} | {run.seconds:.2f} | {rate:,.0f} "
            f"| {rate * abpoa[1].seconds / abpoa[0]:.1f}x | {exact:.1%} "
            f"| {run.peak_bytes >> 20:,} MiB |"
        )


if __name__ == "__main__":
    main()
