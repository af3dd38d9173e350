#include "host/matmul/cost.hpp"

#include <cmath>

#include "host/matmul/as_gemv.hpp"
#include "host/matmul/cost_terms.hpp"
#include "kernels/matmul/hopper.hpp"

namespace gbio::detail::level3 {
namespace {

// Of a kernel that takes one tile of rows x cols at a time.
double tiled_cycles(const CostModel& model, const Extents& size, int rows, int cols,
                    const TileWeights& weights) {
  const double tiles = size.tiles(rows, cols);
  const double down = std::floor(size.m / rows);
  const double across = std::floor(size.n / cols);
  double plain = size.is_triangle ? (down * across - std::max(down, across)) / 2 : down * across;
  if (std::fmod(size.n * size.result_bytes, kChunkBytes) != 0) plain = 0;
  const double depths =
      8 * rounds_of(size.k, 8) + weights.idle_depths +
      (1 - std::max(0.0, plain) / tiles) * weights.ragged_depths * (size.reads_c ? 4 : 1);
  const double turns = rounds_of(tiles * size.batch, model.multiprocessors());
  return overlapped(turns * rows * cols * depths / weights.terms_per_cycle,
                    weights.memory_factor * model.memory(size.bytes()));
}

bool has_aligned_inputs(const ProductCall& call) {
  const int bytes = size_of(call.type);
  return std::min(alignment_of(call.product.a, bytes), alignment_of(call.product.b, bytes)) ==
         kChunkBytes;
}

}  // namespace

double CostModel::memory(double bytes) const {
  const bool is_cached = bytes < 0.75 * static_cast<double>(device.l2_bytes);
  return bytes /
         (is_cached ? weights.cache_bytes_per_cycle
                    : weights.memory_bytes_per_cycle * memory_pace) /
         multiprocessors();
}

double CostModel::pipelined(const ProductCall& call) const {
  const bool is_float = call.type == NumberType::f32;
  TileWeights own = is_float ? weights.pipelined_float : weights.pipelined_double;
  if (!has_aligned_inputs(call)) own.terms_per_cycle *= weights.unaligned_pace;
  return tiled_cycles(*this, Extents{call}, Pipeline<float>::kRows,
                      is_float ? Pipeline<float>::kCols : Pipeline<double>::kCols, own);
}

double CostModel::thin(const ProductCall& call) const {
  const Extents size{call};
  const ThinSplit split = split_thin(call.product, device);
  const auto type = static_cast<std::size_t>(call.type);
  const std::size_t way = split.lanes_are_adjacent ? 0 : 1;
  const bool is_vector = std::min(size.m, size.n) == 1;
  const double depths = rounds_of(size.k, 1 << split.lane_bits);
  const double words = std::max(1, size.element_bytes / 4);
  const double shuffles = split.lane_bits * kThinSide * (is_vector ? 1 : kThinSide) * words;
  const double instructions =
      weights.thin_task + shuffles * weights.thin_shuffle +
      depths * (is_vector ? weights.thin_vector_depth : weights.thin_depth)[type];
  const double loads = std::min<double>(size.m, kThinSide) + std::min<double>(size.n, kThinSide);
  const double warps =
      static_cast<double>(split.warps) * call.product.piece_count / multiprocessors();
  const double waves = std::max(1.0, warps / (is_vector && words <= 2 ? 32 : words <= 2 ? 20 : 12));
  const double latency = weights.round_trip + depths * weights.thin_latency[way] * std::sqrt(words);
  return overlapped(warps * instructions / kSchedulers + waves * latency,
                    warps * depths * loads * weights.thin_load[way] * std::sqrt(words),
                    weights.thin_memory_factor[way] * memory(size.bytes()));
}

double CostModel::gemv(const ProductCall& call) const {
  const Extents size{call};
  const GemvWay way = way_as_gemv(call, device);
  const bool along_depth = (size.m >= size.n ? call.product.a : call.product.b).along_depth;
  const GemvWeights& own = weights.gemv[(way.is_staged ? 2 : 0) + (along_depth ? 0 : 1)];
  const double results = results_of(call.product) / multiprocessors();
  const double term = own.term + own.term_byte * size.element_bytes;
  return own.start + (way.cuts_sums ? own.merge : 0) +
         overlapped(
             results * (own.result + own.result_byte * size.element_bytes * (size.reads_c ? 2 : 1) +
                        size.k * term),
             own.memory_factor * memory(size.bytes()));
}

double CostModel::hopper(const ProductCall& call, int cols) const {
  const HopperWeights& own = weights.hopper[std::countr_zero(unsigned{Hopper::kWide} / cols)];
  const Extents size{call};
  const HopperShape shape = HopperShape::of(cols, call.product.k);
  const int rows = shape.rows;
  const double tiles = size.tiles(rows, cols);
  const double turns = rounds_of(tiles * size.batch, multiprocessors());
  const double stages = rounds_of(size.k, Hopper::kSquare);
  const double squares = rounds_of(size.m, Hopper::kSquare) / rounds_of(size.m, rows) +
                         rounds_of(size.n, Hopper::kSquare) / rounds_of(size.n, cols);
  const double results = std::min<double>(size.m, rows) * size.n / rounds_of(size.n, cols);
  const bool in_chunks = !call.product.keeps_wide &&
                         alignment_of(call.product.c, 2) == kChunkBytes && call.product.n % 8 == 0;
  const double finish = own.tile + results * own.result[in_chunks ? 0 : 1][size.reads_c ? 1 : 0] +
                        (size.is_triangle ? own.diagonal * rounds_of(size.m, rows) / tiles : 0);
  const double latency =
      rounds_of(turns, shape.blocks) * (own.tile_latency + stages * own.stage_latency);
  // Tiles that read the same few lines queue for them in the cache.
  const auto readers_of = [&](const Input& input, double in_entry) {
    return in_entry * (input.stride == 0 ? static_cast<double>(call.product.batch_count) : 1);
  };
  const double readers = std::max(readers_of(call.product.a, rounds_of(size.n, cols)),
                                  readers_of(call.product.b, rounds_of(size.m, rows)));
  // Lines that start within a line of the cache take two of them.
  const bool straddles = (call.product.a.ld | call.product.b.ld) % Hopper::kSquare != 0;
  return own.start + overlapped(overlapped(turns * (stages * own.stage + finish), latency,
                                           readers * own.reader),
                                turns * stages * squares * own.square[straddles ? 1 : 0],
                                own.memory_factor * memory(size.bytes()));
}

double CostModel::cublas(const ProductCall& call) const {
  const bool is_ragged =
      size_of(call.type) == 2 && (!has_aligned_inputs(call) ||
                                  alignment_of(call.product.c, result_size_of(call)) < kChunkBytes);
  const CublasWeights& own =
      is_ragged ? weights.cublas.back() : weights.cublas[static_cast<std::size_t>(call.type)];
  const auto by_tiles = [&](const Extents& size) {
    const auto cycles = [&](int side, double rate) {
      return tiled_cycles(*this, size, side, side, {rate, own.idle_depths, 0, own.memory_factor});
    };
    return std::min(cycles(32, own.small_rate), cycles(64, own.large_rate));
  };
  Extents size{call};
  double best = by_tiles(size);
  if (const double vectors = std::min(size.m, size.n); vectors <= 8) {
    const std::size_t way =
        (size.m >= size.n ? call.product.a : call.product.b).along_depth ? 0 : 1;
    const double streaming = own.vector_factor[way] * memory(size.bytes());
    // Short sums take a thread each, and long ones of a few entries are shared among blocks.
    const double rows = size.k <= 16 ? 128 : 8;
    const double depths = size.batch <= 64 ? std::min(size.k, weights.cublas_depths) : size.k;
    const double blocks =
        size.batch * rounds_of(std::max(size.m, size.n), rows) / multiprocessors();
    const double each =
        (size.k <= 16 ? own.short_entry : own.vector_entry[way]) + depths * own.vector_depth[way];
    const double one = size.batch == 1 ? streaming + weights.cublas_split
                                       : overlapped(streaming, std::max(blocks, 8.0) * each / 8);
    best = vectors == 1 && size.batch > 1
               ? one
               : std::min(best, one * (1 + own.more_vectors * (vectors - 1)));
  }
  // It shares sums among blocks for a single entry alone.
  const double pieces =
      std::floor(std::min(size.k / 128, 4 * multiprocessors() / size.tiles(64, 64)));
  if (size.batch == 1 && pieces > 1) {
    size.k /= pieces;
    size.batch = pieces;
    best = std::min(best, by_tiles(size) + weights.cublas_split);
  }
  return weights.cublas_launch + best +
         (has_scalars_in_memory(call) ? weights.cublas_guard * (size.reads_c ? 3 : 1) : 0);
}

double CostModel::merge(const ProductCall& call, int pieces) const {
  const Extents size{call};
  const double bytes =
      pieces * std::max(size.element_bytes, 4) + size.result_bytes * (size.reads_c ? 2 : 1);
  // Up to a block of threads shares the pieces of a result.
  const double sharing = std::clamp(131072 / results_of(call.product), 1.0, 128.0);
  return weights.launch + weights.merge_piece * pieces / sharing +
         weights.merge_factor * memory(results_of(call.product) * bytes);
}

}  // namespace gbio::detail::level3
