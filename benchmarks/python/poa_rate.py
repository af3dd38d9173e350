"""Times the installed package's POA batch call against the same call from C++."""

import argparse
import json
import marshal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gbio

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/python"))
from python_case import DATA, read_windows


def cxx_rate(program: Path, count: int) -> float:
    with tempfile.NamedTemporaryFile() as output:
        case = f"--benchmark_filter=^poa_consensus/set:lambda/windows:{count}/"
        command = [str(program.resolve()), case, f"--benchmark_out={output.name}"]
        subprocess.run(command, check=True, stdout=sys.stderr)
        (result,) = json.load(output)["benchmarks"]
    return float(result["items_per_second"])


def python_rate(count: int) -> float:
    """From a list of windows to a list of strings. Every copy of a window has its own objects."""
    sample = [
        marshal.dumps([tuple(read) for read in window])
        for window in read_windows(DATA / "poa/lambda.fq.gz")
    ]
    windows = [
        list(map(gbio.Read._make, marshal.loads(sample[i % len(sample)]))) for i in range(count)
    ]
    times = []
    for _ in range(4):
        start = time.perf_counter()
        consensus = [result.consensus for result in gbio.poa_consensus(windows)]
        times.append(time.perf_counter() - start)
        del consensus
    # As in C++, the first call allocates what the later ones reuse.
    return count / statistics.median(times[1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the path of poa_benchmark")
    parser.add_argument("--windows", type=int, choices=(10_000, 50_000), default=50_000)
    arguments = parser.parse_args()
    if gbio.gpu_count() == 0:
        sys.exit("this benchmark needs a GPU, and a package that was built with CUDA")
    cxx, python = cxx_rate(arguments.program, arguments.windows), python_rate(arguments.windows)
    print(f"windows a second: C++ {cxx:,.0f}, Python {python:,.0f}, ratio {python / cxx:.2f}")
