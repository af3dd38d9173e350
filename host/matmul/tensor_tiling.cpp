#include "host/matmul/tensor_tiling.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/matmul/cost_terms.hpp"

namespace gbio::detail::level3 {
namespace {

// No side of a unit is longer, which keeps every index into shared memory far inside an int.
constexpr int kLongestSide = 2048;
// The bytes of all banks of shared memory.
constexpr int kBankRow = 128;
// Every sweep may end with a partial step, which a shorter sum would feel.
constexpr int kLeastSweptDepth = 128;

// One operand, as the kernel moves it.
struct Operand {
  const Lines& matrix;
  int size;  // Of an element.
  bool along_depth, is_result;
  std::int64_t lines, length;  // Of a whole entry.
};

// Whether lines that are `pitch` bytes apart, of which a warp reads several at once, meet in few
// banks.
bool crowds_banks(std::int64_t pitch, int size) {
  const auto turn = static_cast<int>(pitch % kBankRow);
  return pitch >= 64 && (std::min(turn, kBankRow - turn) < 12 || (size <= 4 && turn == 64));
}

// The least pitch that equals `step` modulo a chunk, and keeps runs of `bytes` in separate chunks.
int pitch_of(int bytes, std::int64_t step, int alignment) {
  const int least = bytes + kChunkBytes - alignment;
  return least + static_cast<int>((step - least) & (kChunkBytes - 1));
}

// The bytes that a warp takes from each line at once.
int width_of(const Operand& operand) {
  if (operand.size == 16 && operand.along_depth) return 64;
  const bool is_narrow =
      operand.size == 2 || (operand.size == 4 && operand.along_depth && !operand.is_result);
  return is_narrow ? 16 : 32;
}

// Lines are an odd number of widths apart, or as near to it as their alignment allows.
int line_pitch_of(const Operand& operand, int bytes, int alignment) {
  const int width = width_of(operand);
  int pitch = pitch_of(bytes, operand.matrix.ld * operand.size, alignment);
  while ((pitch + kChunkBytes / 2 - width) % (2 * width) >= kChunkBytes && pitch > width)
    pitch += kChunkBytes;
  return pitch;
}

class TensorTiler {
 public:
  TensorTiler(const ProductCall& call, BlockSize size, const DeviceInfo& device,
              TensorAbilities abilities)
      : product_(call.product),
        device_(device),
        abilities_(abilities),
        a_(input(product_.a, product_.m, call)),
        b_(input(product_.b, product_.n, call)),
        c_{product_.c, result_size_of(call), true, true, product_.m, product_.n},
        warps_(size.threads / 32),
        budget_(size.kib * 1024),
        task_cols_(most_task_cols(is_complex(call.type))),
        depth_(static_cast<int>(std::min<std::int64_t>(product_.k, kLongestSide))) {}

  TensorTiling tile() {
    set_tile(kLongestSide, kLongestSide);
    if (fits() && is_whole()) {
      if (!abilities_.has_long_tasks || !add_entries_of_long_tasks()) add_entries();
    } else {
      set_one_round();
      if (fits()) grow_tile();
    }
    if (!fits() || (entries_ == 1 && tasks() <= warps_)) slice();
    TensorTiling tiling = lay_out();
    tiling.split = split_of(product_.batch_count, product_.m, product_.n, entries_, rows_, cols_);
    tiling.has_aligned_inputs = has_aligned_inputs();
    tiling.mirrors = has_one_input(product_) && rows_ == cols_;
    tiling.a.last_chunk = last_chunk_of(a_);
    tiling.b.last_chunk = last_chunk_of(b_);
    tiling.c.last_chunk = last_chunk_of(c_);
    tiling.a.is_reread = is_reread(product_.a, product_.m, whole_depth(product_), a_.size);
    tiling.b.is_reread = is_reread(product_.b, product_.n, whole_depth(product_), b_.size);
    return tiling;
  }

 private:
  static Operand input(const Input& input, std::int64_t outers, const ProductCall& call) {
    const std::int64_t depths = whole_depth(call.product);
    return {input,
            size_of(call.type),
            input.along_depth,
            false,
            input.along_depth ? outers : depths,
            input.along_depth ? depths : outers};
  }

  std::uintptr_t last_chunk_of(const Operand& operand) const {
    const Lines& matrix = operand.matrix;
    const std::int64_t elements =
        std::max<std::int64_t>(0, (product_.batch_count - 1) * matrix.stride) +
        (operand.lines - 1) * matrix.ld + operand.length;
    const std::uintptr_t end =
        reinterpret_cast<std::uintptr_t>(matrix.first) + elements * operand.size;
    return end % kChunkBytes == 0 ? UINTPTR_MAX : end - end % kChunkBytes;
  }

  bool is_whole() const { return rows_ >= product_.m && cols_ >= product_.n; }
  int row_tasks() const { return divide_up(rows_, task_rows_); }
  int col_tasks() const { return divide_up(cols_, task_cols_); }
  int tasks() const { return row_tasks() * col_tasks(); }
  std::int64_t units() const {
    return divide_up(product_.batch_count, entries_) * divide_up(product_.m, rows_) *
           divide_up(product_.n, cols_) * product_.piece_count;
  }

  // Whether the unit fits with all of k.
  bool fits() const {
    return depth_ >= product_.k && rows_ * cols_ * c_.size <= budget_ &&
           (rows_ + cols_) * depth_ * a_.size <= 2 * budget_ && lay_out().shared_bytes <= budget_;
  }

  void set_tile(int most_rows, int most_cols) {
    rows_ = tile_of(product_.m, most_rows, 2 * kBlockSide);
    cols_ = tile_of(product_.n, most_cols, kBlockSide);
  }

  // As many as fit, in whole rounds of the warps, and few enough to spread over the device.
  void add_entries() {
    const int one = lay_out().shared_bytes;
    const std::int64_t share =
        divide_up(product_.batch_count, 4 * std::max(1, device_.multiprocessors));
    entries_ = 2;
    const int each = std::max(kChunkBytes, lay_out().shared_bytes - one);
    entries_ = static_cast<int>(std::min<std::int64_t>(1 + (budget_ - one) / each, share));
    while (entries_ > 1 && !fits()) entries_ -= divide_up(entries_, 8);
    const int at_once = entries_at_once();
    if (entries_ > at_once) entries_ -= entries_ % at_once;
  }

  // They are fewer than the usual ones, and alike. Returns whether they suit.
  bool add_entries_of_long_tasks() {
    const bool saves_tasks = cols_ > task_cols_ && cols_ <= kMostLongTaskCols &&
                             divide_up(rows_, 2 * kBlockSide) < tasks() &&
                             rows_ <= kMostLongTaskCols;
    if (a_.size != 2 || has_aligned_inputs() || !saves_tasks) return false;
    const int rows = std::exchange(task_rows_, 2 * kBlockSide);
    const int cols = std::exchange(task_cols_, kMostLongTaskCols);
    add_entries();
    if (entries_ > 1) return true;
    task_rows_ = rows;
    task_cols_ = cols;
    return false;
  }

  // Tasks differ in size, so warps take whole entries where there are enough.
  int entries_at_once() const {
    if (tasks() == 1) return std::min(entries_, warps_);
    return std::gcd(warps_, static_cast<int>(std::bit_floor(static_cast<unsigned>(entries_))));
  }

  int busy_warps() const { return std::min(warps_, tasks() * entries_at_once()); }

  // Of the tiles with at most a task for each warp, the one that loads the least.
  void set_one_round() {
    // Smaller tasks give a small product enough warps to hide their latencies.
    const auto is_sparse = [&](int warps) {
      return results_of(product_) * product_.piece_count * (product_.part == Part::all ? 1 : 0.5) <
             1.0 * task_rows_ * task_cols_ * warps * device_.multiprocessors;
    };
    if (warps_ > 1 && is_sparse(8)) task_rows_ /= 2;
    if (warps_ > 2 && task_cols_ > task_rows_ && is_sparse(8)) task_cols_ /= 2;
    double least = INFINITY;
    int best = 1;
    for (int down = 1; down <= warps_; ++down) {
      const auto row_tiles = static_cast<double>(divide_up(product_.m, down * task_rows_));
      const auto col_tiles = static_cast<double>(divide_up(product_.n, warps_ / down * task_cols_));
      const double loads = row_tiles * static_cast<double>(product_.n) +
                           col_tiles * static_cast<double>(product_.m) + row_tiles * col_tiles;
      if (loads < least) {
        least = loads;
        best = down;
      }
    }
    set_tile(best * task_rows_, warps_ / best * task_cols_);
  }

  // A short k leaves room for several rounds. Longer lines of c come first.
  void grow_tile() {
    while (units() >= 16 * std::max(1, device_.multiprocessors) && !is_whole()) {
      const int rows = rows_, cols = cols_;
      const bool widens = rows_ >= product_.m || (cols_ < product_.n && cols_ <= 2 * rows_);
      if ((widens ? cols : rows) > kLongestSide / 2) return;
      set_tile(round_up(rows, task_rows_) * (widens ? 1 : 2),
               round_up(cols, task_cols_) * (widens ? 2 : 1));
      if (fits()) continue;
      rows_ = rows;
      cols_ = cols;
      return;
    }
  }

  // Warps that are left over halve the tasks, and slices are as deep as the ring has room for.
  void slice() {
    is_sliced_ = true;
    if (divide_up(rows_, 2 * kBlockSide) * col_tasks() <= warps_) task_rows_ = 2 * kBlockSide;
    if (row_tasks() * divide_up(cols_, task_cols_ / 2) <= warps_) task_cols_ /= 2;
    const int outers = rows_ + (shares_input() ? 0 : cols_);
    if (depth_ >= product_.k && outers * depth_ * a_.size <= budget_ && ring_bytes() <= budget_)
      return;
    const int most = std::min(kLongestSide, budget_ / (kRingStages * outers * a_.size));
    // Lines along depth fill whole rows if they can.
    const bool fills_rows =
        most * a_.size >= kCacheLineBytes &&
        ((a_.along_depth && may_swizzle(a_)) || (b_.along_depth && may_swizzle(b_)));
    const int least = std::max(
        {kSliceStep, 4 << sweep_bits(), (fills_rows ? kCacheLineBytes : kSectorBytes) / a_.size});
    depth_ = std::max(least, most / least * least);
    while (depth_ > least && ring_bytes() > budget_)
      depth_ -= round_up(divide_up(depth_, 8), least);
  }

  bool shares_input() const { return has_one_input(product_) && is_whole(); }

  // Only for a long Gram matrix whose input is packed across depth. Its lines then stay one run,
  // and those of a sweep are an odd number of sectors apart.
  int sweep_bits() const {
    const bool may_sweep = abilities_.has_sweeps && is_sliced_ && a_.size == 8 && shares_input() &&
                           !a_.along_depth && product_.a.ld == product_.m &&
                           product_.k >= kLeastSweptDepth;
    return may_sweep ? std::max(0, 2 - std::countr_zero(static_cast<unsigned>(product_.m))) : 0;
  }

  int ring_bytes() const { return stages() * lay_out().stage_bytes; }
  int stages() const {
    return static_cast<int>(std::min<std::int64_t>(kRingStages, divide_up(product_.k, depth_)));
  }

  bool has_aligned_inputs() const {
    return std::min(alignment_of(product_.a, a_.size), alignment_of(product_.b, b_.size)) ==
           kChunkBytes;
  }

  // 16-bit inputs are swizzled only if they are read as whole fragments.
  bool may_swizzle(const Operand& operand) const {
    if (operand.is_result) return false;
    return operand.size == 2 ? has_aligned_inputs()
                             : alignment_of(operand.matrix, operand.size) == kChunkBytes;
  }

  // Small gaps in an input are loaded with it.
  bool lies_in_one_run(const Operand& operand, int entries, int lines, int length) const {
    const auto is_near = [&](std::int64_t step, std::int64_t extent) {
      return step >= extent && step <= extent + (operand.is_result ? 0 : extent / 4);
    };
    const Lines& matrix = operand.matrix;
    return length >= operand.length && is_near(matrix.ld, length) &&
           (entries == 1 ||
            (lines == operand.lines && is_near(matrix.stride, lines * matrix.ld))) &&
           !crowds_banks(matrix.ld * operand.size << (operand.is_result ? 0 : sweep_bits()),
                         operand.size) &&
           (!operand.is_result || product_.part == Part::all);
  }

  // Places a box at `offset`, and moves that past it.
  Slots place(const Operand& operand, int outers, int depths, int& offset) const {
    const Lines& matrix = operand.matrix;
    const int size = operand.size;
    const int lines = operand.along_depth ? outers : depths;
    const int length = operand.along_depth ? depths : outers;
    const int entries = matrix.stride == 0 ? 1 : entries_;
    const int alignment = alignment_of(matrix, size);
    const bool is_one_run = lies_in_one_run(operand, entries, lines, length);
    const bool joins_entries =
        entries > 1 && lines == operand.lines && matrix.stride == lines * matrix.ld;
    const int row_bytes = round_up(length * size, kCacheLineBytes);
    const bool swizzles =
        is_sliced_ && !is_one_run && may_swizzle(operand) && 2 * row_bytes <= 3 * length * size;
    const int line_pitch = is_one_run ? static_cast<int>(matrix.ld) * size
                           : swizzles ? row_bytes
                                      : line_pitch_of(operand, length * size, alignment);
    const int entry_bytes = lines * line_pitch;
    const int lead = kChunkBytes - alignment;
    const int chunks = divide_up(length * size + lead, kChunkBytes);
    const int least_period =
        swizzles ? kCacheLineBytes / width_of(operand) : kChunkBytes / alignment;
    const int team = 32 * (entries > 1 && !joins_entries ? 1 : busy_warps());
    const int phases = is_one_run ? kCacheLineBytes : swizzles ? kChunkBytes : kSectorBytes;
    offset = round_up(offset, swizzles ? kCacheLineBytes : phases);
    const Slots slots{.offset = offset,
                      .line_pitch = line_pitch,
                      .entry_pitch = entries == 1 ? 0
                                     : is_one_run ? static_cast<int>(matrix.stride) * size
                                     : joins_entries
                                         ? entry_bytes
                                         : pitch_of(entry_bytes, matrix.stride * size, alignment),
                      .line_step = static_cast<unsigned>(matrix.ld * size),
                      .alignment = static_cast<std::uint8_t>(alignment),
                      .phase_mask = static_cast<std::uint8_t>(phases - 1),
                      .joins_entries = joins_entries,
                      .is_one_run = is_one_run,
                      .swizzle = swizzles ? width_of(operand) : 0,
                      .lines = Divisor::of(lines),
                      .chunks = Divisor::of(chunks),
                      .period = std::max(1, team / (chunks * least_period)) * least_period};
    // The last instruction reads depths that the box lacks.
    const int lacking = operand.is_result || (swizzles && operand.along_depth)
                            ? 0
                            : round_up(depths, size == 2 ? 8 : 4 << sweep_bits()) - depths;
    const int bytes = (entries - 1) * slots.entry_pitch + entry_bytes + phases - alignment +
                      lacking * (operand.along_depth ? size : line_pitch);
    offset += round_up(bytes, kChunkBytes);
    return slots;
  }

  TensorTiling lay_out() const {
    TensorTiling tiling{.task_rows = task_rows_,
                        .task_cols = round_up(divide_up(cols_, col_tasks()), kBlockSide),
                        .row_tasks = Divisor::of(row_tasks()),
                        .col_tasks = Divisor::of(col_tasks()),
                        .warps = Divisor::of(busy_warps()),
                        .entries_at_once = Divisor::of(entries_at_once()),
                        .is_sliced = is_sliced_,
                        .depth = depth_,
                        .sweep_bits = sweep_bits()};
    int offset = 0;
    tiling.a = place(a_, rows_, depth_, offset);
    tiling.b = shares_input() ? tiling.a : place(b_, cols_, depth_, offset);
    tiling.stage_bytes = round_up(offset, kCacheLineBytes);
    if (is_sliced_) offset = 0;
    tiling.c = place(c_, rows_, cols_, offset);
    tiling.shared_bytes = std::max(offset, stages() * tiling.stage_bytes);
    return tiling;
  }

  const Product& product_;
  const DeviceInfo& device_;
  TensorAbilities abilities_;
  Operand a_, b_, c_;
  int warps_, budget_;
  int task_rows_ = kMostTaskRows, task_cols_;
  int entries_ = 1, rows_ = 0, cols_ = 0, depth_;
  bool is_sliced_ = false;
};

}  // namespace

TensorTiling tile_for_tensor_cores(const ProductCall& call, BlockSize size,
                                   const DeviceInfo& device, TensorAbilities abilities) {
  // The results of eight warps may be more than an older GPU's shared memory holds.
  for (;; size.threads = std::max(32, size.threads / 64 * 32)) {
    TensorTiling tiling = TensorTiler{call, size, device, abilities}.tile();
    tiling.has_host_scalars = !has_scalars_in_memory(call);
    const auto bytes = static_cast<std::size_t>(tiling.shared_bytes);
    if (bytes <= device.shared_bytes_per_block || size.threads == 32) return tiling;
  }
}

}  // namespace gbio::detail::level3
