// gemv, trsm and transpose on small entries that all have one shape, which the host knows.
#pragma once

#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

constexpr int kSmallThreads = 128;
constexpr int kSolveStrip = 8;  // The unknowns that a thread holds at once.

// How the threads of a block share the elements of one operand. Each keeps its place in the matrix,
// and takes that element of every `entries_at_once`th entry.
struct Walk {
  Divisor length, elements;  // Of a line, and of an entry.
  int entries_at_once;
};

// Where the entries of an operand lie in shared memory, in bytes.
struct Image {
  int first, entry_step, row_step, col_step;
};

struct SmallOperand {
  Walk walk;
  Image image;
};

struct SmallArgs {
  UniformProduct shape;  // Without an operand b, it repeats a.
  Multiplier alpha, beta;
  SmallOperand a, b, c;
  Divisor tasks;  // Of an entry: the rows of a gemv, or the right-hand sides.
  int entries;    // Of a block. Their addresses come first in shared memory.
  bool unit_diagonal;
};

Kernel<SmallArgs> small_kernel(Kind kind, NumberType type, int element_bytes);

}  // namespace gbio::detail::ragged
