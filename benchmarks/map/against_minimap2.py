#!/usr/bin/env python3
"""Times gbio map and minimap2 from start to exit on plain files, and compares their output.

Prints a Markdown table, and fails if two outputs of a job differ.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))
from benchmarks.polish.whole_process import Run, measure  # noqa: E402

# The preset, and the options of gbio simulate genome.
SIMULATED = {
    "repeats": ("map-ont", "--length 20M --contigs 3 --repeats --read-error 0.02"),
    "unique": ("map-ont", "--length 100M --contigs 4"),
    "all-pairs": ("ava-ont", "--length 6667k"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gbio", type=Path, default=Path("build/bin/gbio"))
    parser.add_argument("--threads", default=str(len(os.sched_getaffinity(0))))
    parser.add_argument("--repeats", type=int, default=3, help="runs on the GPU; the median counts")
    parser.add_argument("--cpu", action="store_true", help="run gbio's CPU back end too")
    parser.add_argument("--no-minimap2", action="store_true")
    parser.add_argument(
        "jobs",
        nargs="*",
        default=[*SIMULATED],
        help=f"each is one of {', '.join(SIMULATED)}, or PRESET,TARGETS,READS",
    )
    return parser.parse_args()


def prepare(job: str, gbio: str, folder: Path) -> list[str]:
    """The preset and the two files."""
    if job not in SIMULATED:
        preset, targets, reads = job.split(",")
        return [preset, os.path.abspath(targets), os.path.abspath(reads)]
    preset, options = SIMULATED[job]
    subprocess.run([gbio, "simulate", "genome", folder, *options.split()], check=True)
    return [preset, "reads.fq" if preset.startswith("ava") else "truth.fa", "reads.fq"]


def run_job(job: str, arguments: argparse.Namespace) -> dict[str, list[Run]]:
    gbio = str(arguments.gbio.resolve())
    commands = {
        "minimap2": (["minimap2"], 0 if arguments.no_minimap2 else 1),
        "gbio": ([gbio, "map"], arguments.repeats),
        "gbio on the CPU": ([gbio, "map", "--backend", "cpu"], int(arguments.cpu)),
    }
    with tempfile.TemporaryDirectory() as name:
        rest = ["-t", arguments.threads, "-x", *prepare(job, gbio, Path(name))]
        return {
            program: [measure([*command, *rest], Path(name), "out.paf") for _ in range(count)]
            for program, (command, count) in commands.items()
            if count > 0
        }


def main() -> None:
    arguments = parse_arguments()
    print("| Job | Program | Seconds | Speed against the first | Peak host memory | MD5 |")
    print("|---|---|--:|--:|--:|---|")
    differing = []
    for job in arguments.jobs:
        runs = run_job(job, arguments)
        seconds = {name: statistics.median(run.seconds for run in runs[name]) for name in runs}
        for name, repeats in runs.items():
            speed = next(iter(seconds.values())) / seconds[name]
            peak = max(run.peak_bytes for run in repeats) >> 20
            cells = f"{seconds[name]:.2f} | {speed:.1f}x | {peak:,} MiB | {repeats[0].md5}"
            print(f"| {job} | {name} | {cells} |", flush=True)
        if len({run.md5 for repeats in runs.values() for run in repeats}) != 1:
            differing.append(job)
    if differing:
        sys.exit(f"the outputs differ: {', '.join(differing)}")


if __name__ == "__main__":
    main()
