#!/usr/bin/env python3
"""Runs random cases of a benchmark, and prints how they spread and which are the slowest."""

import argparse
import json
import random
import subprocess
import tempfile
from typing import Any

# Shorter calls measure the launch.
LEAST_MICROSECONDS = 20
BYTES = {"float": 4, "double": 8, "half": 2}


def drawn_by(program: str, count: int, seed: int) -> list[str]:
    command = [program, "--only", f"--random={count}", f"--seed={seed}", "--benchmark_list_tests"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [line.split("/iterations:")[0] for line in lines if "/iterations:" in line]


def small_products(count: int, seed: int) -> list[str]:
    """With sizes up to 48, in batches of 1 GiB."""
    draw = random.Random(seed)
    shapes = []
    for _ in range(count):
        m, n, k = (draw.randint(1, 48) for _ in range(3))
        shapes.append(f"gemm/size:{m}x{n}x{k}/type:{draw.choice(list(BYTES))}")
    return shapes


def measure(program: str, shapes: list[str], flags: list[str]) -> list[dict[str, Any]]:
    with tempfile.NamedTemporaryFile("r") as out:
        command = [program, "--only", f"--benchmark_out={out.name}", *flags, "--shape", *shapes]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        runs: list[dict[str, Any]] = json.load(out)["benchmarks"]
    return [run for run in runs if run.get("real_time", 0) > LEAST_MICROSECONDS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to the program.")
    parser.add_argument("program", help="matmul_benchmark, or another for all kinds but `small`")
    parser.add_argument(
        "kind",
        choices=["calls", "nodes", "limit", "node-limit", "small"],
        help="direct calls or graph nodes against cuBLAS; direct calls, graph nodes or small"
        " products against the limit of the device",
    )
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=10, help="how many of the slowest to print")
    options, flags = parser.parse_known_args()

    if options.kind == "small":
        shapes = small_products(options.count, options.seed)
    else:
        suffix = "/as:node" if options.kind.startswith("node") else ""
        shapes = [
            shape + suffix for shape in drawn_by(options.program, options.count, options.seed)
        ]
    has_peer = options.kind in ("calls", "nodes")
    counters = ["vs_cuBLAS"] if has_peer else ["of_copy", "of_peak"]
    runs = measure(options.program, shapes, flags if has_peer else [*flags, "--no-peer"])
    figures = sorted(
        (max(run.get(name, 0) for name in counters), run["real_time"], run["name"], run["label"])
        for run in runs
        if counters[0] in run
    )
    if not figures:
        parser.exit(1, f"no case took more than {LEAST_MICROSECONDS} us\n")
    spread = (f"{part}%: {figures[part * len(figures) // 100][0]:.2f}" for part in (0, 1, 5, 50))
    print(f"{len(figures)} of {len(shapes)} {options.kind} were timed;", ", ".join(spread))
    for figure, time, name, label in figures[: options.show]:
        print(f"{figure:.2f} {time:8.1f} us  {name.split('/iterations:')[0]}  {label}")


if __name__ == "__main__":
    main()
