// The quantities from which the estimates of all kernels are made.
#pragma once

#include <cmath>

#include "host/matmul/operands.hpp"
#include "host/runtime/occupancy.hpp"
#include "kernels/matmul/tensor.hpp"

namespace gbio::detail::level3 {

constexpr int kLanes = 32;
constexpr int kSchedulers = 4;

inline double rounds_of(double total, double at_once) { return std::ceil(total / at_once); }

// A unit's phases overlap those of others, but not fully: this is a little above the greatest.
inline double overlapped(double a, double b, double c = 0) {
  return std::cbrt(a * a * a + b * b * b + c * c * c);
}

// How many blocks a multiprocessor holds, whose threads have so many registers.
inline int resident_blocks(const DeviceInfo& device, int warps, int shared_bytes, int registers) {
  constexpr int kRegistersPerScheduler = 16384;
  constexpr int kMostBlocks = 32;
  const int by_registers = kRegistersPerScheduler / (registers * kLanes) * kSchedulers / warps;
  return std::clamp(std::min(blocks_by_shared_memory(device, shared_bytes), by_registers), 1,
                    kMostBlocks);
}

// How many passes shared memory needs if lane l accesses `width` bytes at offset(l), which ascends.
template <class Offset>
int passes_of(int width, int lanes, const Offset& offset) {
  const int shift = std::countr_zero(std::max(4U, static_cast<unsigned>(width)));
  std::array<int, kLanes> load{};
  int most = 0;
  for (int lane = 0, last = -1; lane < lanes; ++lane) {
    const int word = offset(lane) >> shift;
    if (word != last) most = std::max(most, ++load[word & ((4 * kLanes >> shift) - 1)]);
    last = word;
  }
  return most;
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
        reads_c(!call.beta.is(0)),
        gap_bytes(gaps_of(call)) {}

  // Memory moves whole sectors, and reads those that are written in part.
  static double gaps_of(const ProductCall& call) {
    const Product& p = call.product;
    const auto gap = [](const Lines& matrix, std::int64_t length, int bytes) {
      return std::clamp(static_cast<double>(matrix.ld - length) * bytes, 0.0, 1.5 * kSectorBytes);
    };
    const auto of_input = [&](const Input& input, std::int64_t outers) {
      const double lines =
          lines_read(input, static_cast<double>(input.along_depth ? outers : p.k), call);
      return lines * gap(input, input.along_depth ? whole_depth(p) : outers, size_of(call.type));
    };
    const int bytes = result_size_of(call);
    const bool cuts_sectors = p.c.ld > p.n && (p.c.ld | p.n) * bytes % kSectorBytes != 0;
    return of_input(p.a, p.m) + of_input(p.b, p.n) +
           (cuts_sectors && p.part == Part::all ? 3.0 * kSectorBytes * static_cast<double>(p.m)
                                                : 0);
  }

  static double lines_read(const Input& input, double outers, const ProductCall& call) {
    return input.stride == 0 ? outers / static_cast<double>(call.product.batch_count) : outers;
  }

  // A triangle's rows end within a sector, which is read as well as written.
  double bytes() const {
    const double row = std::min(1.5 * m, 0.5 * m + 3.0 * kSectorBytes / result_bytes);
    const double results = is_triangle ? m * row * (reads_c ? 1.5 : 1) : m * n * (reads_c ? 2 : 1);
    return batch * (k * input_lines * element_bytes + results * result_bytes + gap_bytes);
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
  double gap_bytes;  // Of padding that an entry moves.
};

}  // namespace gbio::detail::level3
