"""A const output or a wrong element type fails to compile with one assertion, in gbio's words."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
COMPILER = sys.argv.pop(1)
PROLOGUE = """#include <gbio/ragged.hpp>
#include <gbio/transpose.hpp>
using namespace gbio;
using C = std::complex<float>;
"""
CONST, TYPE = "must not be const", "elements must be float"
# A compiler reports on each type once, so every case has its own.
CASES = [
    ("VectorBatch<const float> x", "axpy(ctx, 2, x, x)", CONST),
    ("VectorBatch<const half> x", "scal(ctx, 2, x)", CONST),
    ("MatrixBatch<const float> a", "matmul(ctx, a, a, a)", CONST),
    ("MatrixBatch<const C> a", "herk(ctx, Triangle::lower, Op::none, 1, a, 0, a)", CONST),
    ("MatrixBatch<const char> a", "transpose(ctx, a, a)", CONST),
    ("RaggedVectorBatch<const double> x", "scal(ctx, 2, x)", CONST),
    ("VectorBatch<int> x", "axpy(ctx, 2, x, x)", TYPE),
    ("MatrixBatch<long> a", "matmul(ctx, a, a, a)", TYPE),
    ("RaggedMatrixBatch<unsigned> a", "matmul(ctx, a, a, a)", TYPE),
]


class Misuse(unittest.TestCase):
    def test_each_mistake_gives_one_readable_error(self) -> None:
        source = PROLOGUE + "".join(
            f"void f{number}(const Context& ctx, {operand}) {{ {call}; }}\n"
            for number, (operand, call, _) in enumerate(CASES)
        )
        command = [COMPILER, "-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
        printed = subprocess.run(command, input=source, capture_output=True, text=True).stderr
        errors = re.findall(r"error: .*", printed)
        self.assertEqual(len(errors), len(CASES), "\n".join(errors))
        for phrase in CONST, TYPE:
            expected = sum(case[2] == phrase for case in CASES)
            self.assertEqual(sum(phrase in error for error in errors), expected, "\n".join(errors))


if __name__ == "__main__":
    unittest.main()
