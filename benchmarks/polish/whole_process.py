#!/usr/bin/env python3
"""Times gbio polish, minimap2 and racon from start to exit, and compares their output.

The job is a simulated genome with reads of 10 kb at 30x and 8% errors. Prints a Markdown table and
the ratios between its rows, and fails if two runs of one method differ.
"""

import argparse
import hashlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

THREE_FILES = ["mapped.paf", "draft.fa"]
# The arguments of gbio polish in each case.
FORMS = {
    "plain": ["reads.fq", *THREE_FILES],
    "gzip": ["reads.fq.gz", *THREE_FILES],
    "bgzip": ["reads.fq.bgz", *THREE_FILES],
    "round": ["--draft", "draft.fa", "--reads", "reads.fq.gz"],
}
PEERS = {
    "minimap2": ["minimap2", "-x", "map-ont", "draft.fa", "reads.fq.gz"],
    "racon": ["racon", *FORMS["gzip"]],
}
RACON_ROUND = "round --method racon"
# Each divides the sum of some cases' seconds by those of another.
RATIOS = {
    "minimap2 and racon against a whole round": (["minimap2", "racon"], RACON_ROUND),
    "racon against three files": (["racon"], "gzip"),
    "the accurate method against racon's": (["plain --accurate"], "plain"),
    "gzip against plain reads": (["gzip"], "plain"),
}


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    md5: str


def measure(command: list[str], folder: Path, output: str) -> Run:
    with (folder / f"{output}.part").open("w+b") as file:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{shlex.join(command)} failed")
        os.replace(file.name, folder / output)
        file.seek(0)
        return Run(seconds, usage.ru_maxrss << 10, hashlib.file_digest(file, "md5").hexdigest())


def is_accurate(case: str) -> bool:
    return "accurate" in case or (case.startswith("round") and "racon" not in case)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gbio", type=Path, default=Path("build/bin/gbio"))
    add("--length", default="20M", help="bases of the genome (default: 20M)")
    add("--simulate", default="", help="further options for gbio simulate genome, as one word")
    add(
        "--folder", type=Path, help="keeps the job and its times; it may hold reads.fq and draft.fa"
    )
    add("--level", default="6", help="of the compression (default: 6)")
    add("--threads", default=str(len(os.sched_getaffinity(0))))
    add("--repeats", type=int, default=3, help="runs of gbio; the median counts")
    add(
        "cases",
        nargs="*",
        default=[*PEERS, *FORMS, RACON_ROUND, "plain --accurate", "plain --backend cpu"],
        help=f"each is one of {', '.join([*PEERS, *FORMS])}, and then any options for it",
    )
    return parser.parse_args()


def run_cases(arguments: argparse.Namespace, folder: Path) -> dict[str, list[Run]]:
    gbio = str(arguments.gbio.resolve())
    if not (folder / "reads.fq").exists():
        model = ["--length", arguments.length, *arguments.simulate.split()]
        subprocess.run([gbio, "simulate", "genome", folder, *model], check=True)
    makers = {
        "reads.fq.gz": ["pigz", f"-{arguments.level}", "-c", "reads.fq"],
        "reads.fq.bgz": ["bgzip", "-l", arguments.level, "-@", arguments.threads, "-c", "reads.fq"],
        "mapped.paf": [gbio, "map", "draft.fa", "reads.fq"],
    }
    record = folder / "runs.json"
    earlier = json.loads(record.read_text()) if record.exists() else {}
    runs = {case: [Run(*run) for run in repeats] for case, repeats in earlier.items()}
    for case in arguments.cases:
        name, *options = case.split()
        command = PEERS.get(name) or [gbio, "polish", *FORMS[name]]
        for file in makers.keys() & set(command):
            if not (folder / file).exists():
                measure(makers[file], folder, file)
        command = [*command, "-t", arguments.threads, *options]
        output = "mapped.paf" if name == "minimap2" else "polished.fa"
        count = 1 if name in PEERS else arguments.repeats
        runs[case] = [measure(command, folder, output) for _ in range(count)]
        record.write_text(json.dumps(runs))
    return runs


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary:
        runs = run_cases(arguments, arguments.folder or Path(temporary))

    seconds = {case: statistics.median(run.seconds for run in runs[case]) for case in runs}
    print("| Run | Seconds | Peak host memory | MD5 |")
    print("|---|--:|--:|---|")
    for case, repeats in runs.items():
        peak = max(run.peak_bytes for run in repeats) >> 20
        print(f"| {case} | {seconds[case]:.2f} | {peak:,} MiB | {repeats[0].md5} |")
    for title, (slower, faster) in RATIOS.items():
        if seconds.keys() >= {*slower, faster}:
            print(f"{title}: {sum(seconds[case] for case in slower) / seconds[faster]:.2f}x")
    runs.pop("minimap2", None)
    results = {(is_accurate(case), run.md5) for case in runs for run in runs[case]}
    if len(results) != len(dict(results)):
        sys.exit("the outputs differ")


if __name__ == "__main__":
    main()
