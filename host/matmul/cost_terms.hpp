// The quantities from which the estimates of all kernels are made.
#pragma once

#include <cmath>

#include "host/matmul/operands.hpp"

namespace gbio::detail::level3 {

constexpr int kSectorBytes = 32;

inline double rounds_of(double total, double at_once) { return std::ceil(total / at_once); }

// A unit's phases overlap those of others, but not fully: this is a little above the greatest.
inline double overlapped(double a, double b, double c = 0) {
  return std::cbrt(a * a * a + b * b * b + c * c * c);
}

// The sizes of a product, as the estimates need them.
struct Extents {
  explicit Extents(const ProductCall& call)
      : m(static_cast<double>(call.product.m)),
        n(static_cast<double>(call.product.n)),
        k(static_cast<double>(call.product.k)),
        batch(static_cast<double>(call.product.batch_count) * call.product.piece_count),
        element_bytes(size_of(call.type)),
        result_bytes(result_size_of(call)),
        // An input that serves every entry comes from the cache.
        input_lines(lines_read(call.product.a, m, call) +
                    (has_one_input(call.product) ? 0 : lines_read(call.product.b, n, call))),
        is_triangle(call.product.part != Part::all),
        reads_c(!call.beta.is(0)) {}

  static double lines_read(const Input& input, double outers, const ProductCall& call) {
    return input.stride == 0 ? outers / static_cast<double>(call.product.batch_count) : outers;
  }

  // A triangle's rows end within a sector, which is read as well as written.
  double bytes() const {
    const double row = std::min(1.5 * m, 0.5 * m + 3.0 * kSectorBytes / result_bytes);
    const double results = is_triangle ? m * row * (reads_c ? 1.5 : 1) : m * n * (reads_c ? 2 : 1);
    return batch * (k * input_lines * element_bytes + results * result_bytes);
  }

  // Those of one entry that are computed.
  double tiles(int rows, int cols) const {
    const double down = rounds_of(m, rows);
    const double across = rounds_of(n, cols);
    const double diagonal = (down + across) * (rows == cols ? 0.5 : 0.75);
    return is_triangle ? std::min(down * across, (down * across + diagonal) / 2) : down * across;
  }

  double m, n, k;
  double batch;  // Each piece counts as an entry.
  int element_bytes, result_bytes;
  double input_lines;  // Of length k, for each entry.
  bool is_triangle, reads_c;
};

}  // namespace gbio::detail::level3
