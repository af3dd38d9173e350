// The estimate of the kernel for the tensor cores.
#include "host/matmul/cost.hpp"
#include "host/matmul/cost_terms.hpp"
#include "host/matmul/tensor_tiling.hpp"

namespace gbio::detail::level3 {
namespace {

// What one block asks of its multiprocessor.
class TensorBlock {
 public:
  TensorBlock(const ProductCall& call, const TensorTiling& tiling, const TensorWeights& weights)
      : call_(call),
        size_(call),
        tiling_(tiling),
        weights_(weights),
        kind_(size_.element_bytes > 2     ? static_cast<std::size_t>(call.type)
              : tiling.has_aligned_inputs ? 4
                                          : 5),
        rows_(size_.m / static_cast<double>(tiling.split.row_tiles)),
        cols_(size_.n / static_cast<double>(tiling.split.col_tiles)),
        entries_(tiling.split.entries),
        warps_(tiling.warps.value),
        slices_(rounds_of(size_.k, tiling.depth)) {
    issued = warps_ * (weights.start + (tiling.is_sliced ? slices_ * weights.slice : 0));
    load(call.product.a, tiling.a, rows_, size_.m, 1);
    const double apart = 1 - (tiling.mirrors ? static_cast<double>(tiling.split.row_tiles) /
                                                   size_.tiles(tiling.split.rows, tiling.split.cols)
                                             : 0);
    load(call.product.b, tiling.b, cols_, size_.n, apart);
    move_result();
    // All warps share the moves, but only those with a task multiply.
    latency = issued / warps_ * weights.issue_latency +
              weights.round_trip * (tiling.is_sliced && size_.reads_c ? 2 : 1) +
              (slices_ - 1) * weights.slice_latency;
    multiply();
  }

  // Instructions of all warps, and cycles of the tensor cores, the banks and the L2 cache.
  double issued = 0, tensor = 0, banks = 0, cache = 0;
  double latency = 0;    // Of the block, alone on the multiprocessor.
  double cut_lines = 0;  // Of which it takes only a part.

 private:
  void move(const Slots& slots, double times, double lines, double line_bytes, bool is_cut) {
    const double all_lines = times * lines * (slots.entry_pitch == 0 ? 1 : entries_);
    const double bytes = all_lines * line_bytes;
    const std::size_t way =
        slots.is_one_run                                                              ? 0
        : slots.line_pitch % kSectorBytes == 0 && slots.line_step % kSectorBytes == 0 ? 1
                                                                                      : 2;
    const double runs = slots.is_one_run ? 0 : all_lines;
    issued += bytes * weights_.move_byte + runs * weights_.move_line +
              (slots.is_one_run ? 0 : times * warps_ * weights_.move_lines);
    banks += bytes * weights_.bank_byte[way] + runs * weights_.bank_line;
    if (slots.is_reread) return;
    const bool cuts_sectors = slots.line_step % kSectorBytes != 0;
    cache += bytes * weights_.cache_byte[way] + runs * weights_.cache_line[cuts_sectors ? 1 : 0];
    if (is_cut) cut_lines += all_lines * (cuts_sectors ? weights_.cut_sector : 1);
  }

  void load(const Input& input, const Slots& slots, double outers, double all_outers,
            double share) {
    const double depths = size_.k / slices_;
    const double before = cut_lines;
    move(slots, share * slices_, input.along_depth ? outers : depths,
         (input.along_depth ? depths : outers) * size_.element_bytes,
         input.along_depth ? slices_ > 1 : outers < all_outers);
    // Memory serves each line once, and the cache serves the other tiles.
    const bool is_a = &input == &call_.product.a;
    const auto readers =
        static_cast<double>(is_a ? tiling_.split.col_tiles : tiling_.split.row_tiles);
    const double shares = input.stride == 0 ? static_cast<double>(call_.product.batch_count) : 1;
    cut_lines = before + (cut_lines - before) / (readers * shares);
  }

  void move_result() {
    const Slots& c = tiling_.c;
    move(c, size_.reads_c ? 2 : 1, rows_, cols_ * size_.result_bytes, cols_ < size_.n);
    const double banded = size_.is_triangle ? std::min(1.0, 2 * rows_ / (size_.m + rows_)) : 0;
    const bool is_aligned = c.is_one_run || c.alignment == kChunkBytes;
    const double ragged = is_aligned ? 0 : 1, lines = entries_ * rows_;
    issued += lines * (ragged * weights_.ragged_line * (1 + 4.0 / size_.result_bytes) +
                       banded * weights_.banded_chunk[is_aligned ? 0 : 1] *
                           (c.chunks.value + 32.0 / size_.result_bytes));
    cut_lines += lines * banded * weights_.cut_triangle;
    cache += lines * ragged * weights_.cache_ragged_line;
  }

  // The passes through the banks that one load of a warp takes.
  double passes(const Input& input, const Slots& slots) const {
    const int bytes = size_.element_bytes,
              pitch = (slots.line_pitch << tiling_.sweep_bits) + slots.swizzle;
    if (kind_ == 4) return passes_of(kChunkBytes, 8, [&](int line) { return line * pitch; });
    const int step = bytes == 2 ? 2 : 1;
    if (bytes >= 8 || !input.along_depth) {
      // Four lines are read at once, of which wide elements take several turns.
      const int turns = std::max(1, bytes / 4), lanes = kLanes / turns;
      const int across = input.along_depth ? 4 : lanes / 4;
      return turns * step * passes_of(bytes, lanes, [&](int lane) {
               return lane / across * pitch + lane % across * bytes;
             });
    }
    return step *
           passes_of(bytes, kLanes, [&](int lane) { return lane / 4 * pitch + lane % 4 * bytes; });
  }

  double result_passes() const {
    const int bytes = size_.result_bytes, turns = std::max(1, bytes / 4);
    return turns * passes_of(bytes, kLanes / turns, [&](int lane) {
             return lane / 4 * tiling_.c.line_pitch + lane % 4 * (kind_ == 5 ? 1 : 2) * bytes;
           });
  }

  // The outers that are computed, on average, by tiles whose blocks have `step`.
  static double covered(double extent, int tile, int step) {
    const double tiles = rounds_of(extent, tile);
    return (rounds_of(tile, step) * (tiles - 1) + rounds_of(extent - (tiles - 1) * tile, step)) *
           step / tiles;
  }

  void multiply() {
    const Split& split = tiling_.split;
    const double share = size_.is_triangle
                             ? std::min(1.0, size_.tiles(tiling_.task_rows, tiling_.task_cols) *
                                                 tiling_.task_rows * tiling_.task_cols /
                                                 (size_.tiles(split.rows, split.cols) *
                                                  round_up(split.rows, tiling_.task_rows) *
                                                  round_up(split.cols, tiling_.task_cols)))
                             : 1;
    const double row_blocks = covered(size_.m, split.rows, 2 * kBlockSide) / kBlockSide;
    const double col_blocks = covered(size_.n, split.cols, kBlockSide) / kBlockSide;
    const double row_tasks = covered(size_.m, split.rows, tiling_.task_rows) / tiling_.task_rows;
    const double col_tasks = covered(size_.n, split.cols, tiling_.task_cols) / tiling_.task_cols;
    const double steps = share * entries_ * rounds_of(size_.k, size_.element_bytes == 2 ? 8 : 4);
    const double blocks = row_blocks * col_blocks, tasks = row_tasks * col_tasks;
    const double a_loads = steps * row_blocks * col_tasks, b_loads = steps * col_blocks * row_tasks;
    const double instructions =
        share * tasks * tiling_.entries_at_once.value * weights_.place +
        share * entries_ * (tasks * weights_.task + blocks * weights_.finish[kind_]) +
        steps * tasks * weights_.step + (a_loads + b_loads) * weights_.load[kind_];
    issued += instructions;
    tensor = steps * blocks * weights_.block[kind_];
    const double reads = weights_.bank_pass * (a_loads * passes(call_.product.a, tiling_.a) +
                                               b_loads * passes(call_.product.b, tiling_.b));
    banks += reads + entries_ * blocks * weights_.bank_result * result_passes();

    // The warp with the largest tasks finishes last.
    const double rounds =
        rounds_of(tiling_.row_tasks.value * tiling_.col_tasks.value * entries_, warps_);
    const double own_steps = rounds * steps / (share * entries_);
    const double own_blocks = std::min<double>(row_blocks, 1.0 * tiling_.task_rows / kBlockSide) *
                              tiling_.task_cols / kBlockSide;
    latency += (instructions * weights_.issue_latency + reads * weights_.bank_latency) * rounds /
                   (share * entries_ * tasks) +
               own_steps * (weights_.step_latency[kind_] +
                            own_blocks * weights_.block[kind_] * weights_.block_latency);
  }

  const ProductCall& call_;
  const Extents size_;
  const TensorTiling& tiling_;
  const TensorWeights& weights_;
  std::size_t kind_;
  double rows_, cols_;  // Of an average tile.
  double entries_, warps_, slices_;
};

}  // namespace

double CostModel::tensor(const ProductCall& call, BlockSize block_size) const {
  const TensorWeights& own = weights.tensor;
  const Extents size{call};
  const TensorTiling tiling = tile_for_tensor_cores(call, block_size, device);
  const TensorBlock block{call, tiling, own};
  const Split& split = tiling.split;
  const double share = rounds_of(static_cast<double>(call.product.batch_count), split.entries) *
                       call.product.piece_count * size.tiles(split.rows, split.cols) /
                       multiprocessors();
  const double blocks = std::ceil(share);
  const double resident = resident_blocks(device, tiling.warps.value, tiling.shared_bytes,
                                          size.element_bytes == 2 ? 80 : 128);
  // The last blocks have fewer beside them, and are faster for that.
  const double waves = std::pow(rounds_of(blocks, resident), own.whole_waves) *
                       std::pow(std::max(1.0, blocks / resident), 1 - own.whole_waves);
  const double traffic = own.memory_factor * memory(size.bytes()) +
                         memory(share * multiprocessors() * block.cut_lines * own.cut_line);
  const double terms[] = {blocks * block.issued / kSchedulers, blocks * block.tensor,
                          blocks * block.banks, share * block.cache, waves * block.latency};
  const double pace = own.pace[tiling.is_sliced ? 1 : 0]
                              [std::bit_width(static_cast<unsigned>(block_size.threads / 64))];
  // They overlap, but not fully.
  double sum = std::pow(traffic, own.overlap);
  for (const double term : terms) sum += std::pow(pace * term, own.overlap);
  // Measured on 16-bit entries of several tasks, which one or two warps take in too long a row.
  constexpr double kFewWarps = 1.12;
  const bool has_few_warps = size.element_bytes == 2 && !tiling.is_sliced &&
                             tiling.warps.value < 4 &&
                             tiling.row_tasks.value * tiling.col_tasks.value > 1;
  return (has_few_warps ? kFewWarps : 1) * std::pow(sum, 1 / own.overlap) +
         own.last_block * block.latency;
}

}  // namespace gbio::detail::level3
