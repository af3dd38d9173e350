#include "host/matmul/staging.hpp"

#include "host/matmul/operands.hpp"

namespace gbio::detail::level3 {
namespace {

// Tiles start at multiples of this many elements, which keeps the alignment of their lines.
constexpr int kTileStep = 8;
// No tile is longer, which keeps every index into shared memory far inside an int.
constexpr int kMaxTile = 2048;

// Places boxes one after another in shared memory.
class Placement {
 public:
  // `shares_warps` tells that the threads of a warp work on several entries.
  Placement(int element_bytes, int entries, bool shares_warps)
      : element_bytes_(element_bytes), entries_(entries), shares_warps_(shares_warps) {}

  // `banded` lines are moved in part, and so cannot be joined into longer runs.
  // `needs_padding` lines are read in a way that only padding keeps free of bank conflicts.
  Stage add(const Lines& matrix, int lines, int length, bool banded = false,
            bool needs_padding = false) {
    Stage stage{.offset = static_cast<int>(bytes_),
                .alignment = alignment_of(matrix, element_bytes_)};
    // Short lines that could be one run lose more by separate copies than by conflicts.
    const bool could_join = matrix.ld == length && !banded && !needs_padding && element_bytes_ > 2;
    stage.line_pitch = pitch(length, matrix.ld, lines > 1, could_join ? 8 : 4);
    const int entry_elements = lines * stage.line_pitch;
    const int entries = matrix.stride == 0 ? 1 : entries_;
    stage.entry_pitch = entries == 1 ? 0 : pitch(entry_elements, matrix.stride, shares_warps_);

    stage.run = Stage::Run::line;
    std::int64_t run_length = length;
    Lines runs = matrix;
    if (!banded && matrix.ld == length && stage.line_pitch == length) {
      const bool joins = matrix.stride == entry_elements && stage.entry_pitch == entry_elements;
      stage.run = joins ? Stage::Run::box : Stage::Run::entry;
      run_length = std::int64_t{entry_elements} * (joins ? entries : 1);
      runs = {matrix.first, 0, joins ? run_length : matrix.stride};
    }
    const int lead = kChunkBytes - alignment_of(runs, element_bytes_);
    const auto chunks = divide_up(run_length * element_bytes_ + lead, kChunkBytes);
    stage.chunks_per_run = Divisor::of(static_cast<int>(chunks));
    stage.runs_per_entry = Divisor::of(stage.run == Stage::Run::line ? lines : 1);
    stage.elements_per_line = Divisor::of(length);

    const std::int64_t elements = std::int64_t{entries - 1} * stage.entry_pitch + entry_elements;
    bytes_ += divide_up(elements * element_bytes_ + lead, kChunkBytes) * kChunkBytes;
    return stage;
  }

  Stage add(const Input& input, int outers, int depths, bool by_warps = false) {
    const Lines& matrix = input;
    return input.along_depth ? add(matrix, outers, depths)
                             : add(matrix, depths, outers, false, by_warps);
  }

  // A square that is loaded by elements, and so need not resemble `matrix`.
  Stage add_square(const Lines& matrix, int order, int lines) {
    Stage stage{.offset = static_cast<int>(bytes_),
                .line_pitch = pitch(round_up(order, kStrip), 0, true),
                .elements_per_line = Divisor::of(order)};
    const int entry_elements = lines * stage.line_pitch;
    const int entries = matrix.stride == 0 ? 1 : entries_;
    stage.entry_pitch = entries == 1 ? 0 : pitch(entry_elements, 0, shares_warps_);
    bytes_ += (std::int64_t{entries - 1} * stage.entry_pitch + entry_elements) * element_bytes_;
    return stage;
  }

  // For the boxes that are added from now on.
  void set_element_bytes(int bytes) { element_bytes_ = bytes; }

  void leave_room(int elements) { bytes_ += round_up(elements * element_bytes_, kChunkBytes); }

  int bytes() const { return static_cast<int>(std::min<std::int64_t>(bytes_, 1 << 30)); }

 private:
  // The least pitch that holds `length` elements and equals `step` modulo a chunk. Where threads
  // read across it, one of `long_chunks` or more is made an odd number of chunks, which spreads
  // them over the banks.
  int pitch(int length, std::int64_t step, bool is_crossed, int long_chunks = 4) const {
    const int chunk = kChunkBytes / element_bytes_;
    const int least = length + static_cast<int>((step - length) & (chunk - 1));
    const bool is_padded = is_crossed && least >= long_chunks * chunk && least % (2 * chunk) == 0;
    return is_padded ? least + chunk : least;
  }

  int element_bytes_;
  int entries_;
  bool shares_warps_;
  std::int64_t bytes_ = 0;
};

// How many entries a unit takes, of `fitting` that fit: whole rounds of its workers, and few enough
// that a small batch still spreads over the device.
int entries_of(int fitting, int tasks, int workers, std::int64_t batch_count,
               const DeviceInfo& device) {
  const std::int64_t share = divide_up(batch_count, 2 * std::max(1, device.multiprocessors));
  int entries = static_cast<int>(std::min<std::int64_t>(fitting, share));
  const int at_once = std::max(1, workers / tasks);
  if (entries > at_once) entries -= entries % at_once;
  // Groups of packed entries of any size then start on a chunk.
  if (entries >= 2 * kTileStep) entries -= entries % kTileStep;
  return std::max(1, entries);
}

// How many entries fit in `budget`, given the bytes of a unit of any number.
template <class BytesOf>
int fitting_entries(int budget, const BytesOf& bytes_of) {
  const int two = bytes_of(2);
  if (two > budget) return 1;
  // This many more entries fill whole chunks. The size of each of three boxes is rounded up.
  constexpr int kSample = 16;
  const int sample = bytes_of(2 + kSample) - two;
  const int spare = std::max(0, budget - two - 3 * kChunkBytes);
  return 2 + std::min(kMaxTile, spare * kSample / std::max(1, sample));
}

class ProductStager {
 public:
  ProductStager(const ProductCall& call, Worker worker, int threads)
      : product_(call.product),
        element_bytes_(size_of(call.type)),
        result_bytes_(result_size_of(call)),
        side_(side_of(worker)),
        worker_threads_(threads_of(worker)),
        workers_(threads / worker_threads_),
        step_(std::max(kTileStep, side_)),
        rows_(tile_of(product_.m, kMaxTile, step_)),
        cols_(tile_of(product_.n, kMaxTile, step_)),
        depth_(static_cast<int>(std::clamp<std::int64_t>(product_.k, 1, kMaxTile))) {}

  Staging stage(int budget, const DeviceInfo& device) {
    // Tiles shrink to one round of tasks before k is cut, since sums must then stay in registers.
    while (!fits(budget) && tasks() > workers_ && halve_tile()) {
    }
    int entries = 1;
    if (fits(budget)) {
      entries = fitting_entries(budget, [this](int count) { return lay_out(count).shared_bytes; });
      entries = entries_of(entries, tasks(), workers_, product_.batch_count, device);
    } else {
      entries = entries_of(workers_ / tasks(), tasks(), workers_, product_.batch_count, device);
      cut_depth(entries, budget);
    }
    const auto limit = static_cast<int>(device.shared_bytes_per_block);
    while (lay_out(entries).shared_bytes > limit && halve_tile()) {
    }
    Staging staging = lay_out(entries);
    staging.split = split_of(product_.batch_count, product_.m, product_.n, entries, rows_, cols_);
    staging.a.is_reread = is_reread(product_.a, product_.m, whole_depth(product_), element_bytes_);
    staging.b.is_reread = is_reread(product_.b, product_.n, whole_depth(product_), element_bytes_);
    staging.threads = threads_for(std::min(entries, staging.entries_at_once) * tasks());
    return staging;
  }

 private:
  bool by_warps() const { return worker_threads_ > 1; }
  int tasks() const { return divide_up(rows_, side_) * divide_up(cols_, side_); }

  // Leaves out the warps that the rounds can spare, but keeps four for the copies.
  int threads_for(int tasks_at_once) const {
    const int busy = divide_up(tasks_at_once, divide_up(tasks_at_once, workers_));
    return std::min(workers_ * worker_threads_,
                    std::max(128, round_up(busy * worker_threads_, 32)));
  }

  // Whether one entry's tile fits with all of k.
  bool fits(int budget) const { return depth_ >= product_.k && lay_out(1).shared_bytes <= budget; }

  bool halve_tile() {
    if (std::max(rows_, cols_) <= step_) return false;
    int& tile = rows_ >= cols_ ? rows_ : cols_;
    tile = tile_of(rows_ >= cols_ ? product_.m : product_.n, round_up(tile / 2, step_), step_);
    return true;
  }

  // Gives up entries rather than make the lines along k shorter than 64 bytes.
  void cut_depth(int& entries, int budget) {
    const int least = std::max(kTileStep, 64 / element_bytes_);
    while (lay_out(entries).shared_bytes > budget || depth_ % kTileStep != 0) {
      if (depth_ > least) {
        depth_ = static_cast<int>(std::bit_floor(depth_ - 1U));
      } else if (entries > 1 && lay_out(entries).shared_bytes > budget) {
        entries /= 2;
      } else {
        break;
      }
    }
  }

  Stage add_input(Placement& place, const Input& input, int outers) const {
    const Stage stage = place.add(input, outers, depth_, by_warps());
    if (by_warps()) {
      const int more_depths = round_up(depth_, kTileStep) - depth_;
      const int more_outers = round_up(outers, side_) - outers;
      place.leave_room(input.along_depth ? more_depths
                                         : more_depths * stage.line_pitch + more_outers);
    }
    return stage;
  }

  Staging lay_out(int entries) const {
    Placement place{element_bytes_, entries, !by_warps() && tasks() < 32};
    Staging staging{.depth = depth_,
                    .row_tasks = Divisor::of(divide_up(rows_, side_)),
                    .col_tasks = Divisor::of(divide_up(cols_, side_)),
                    .entries_at_once = std::max(1, workers_ / tasks())};
    staging.b_is_a = has_one_input(product_) && rows_ == product_.m && cols_ == product_.n;
    staging.a = add_input(place, product_.a, rows_);
    staging.b = staging.b_is_a ? staging.a : add_input(place, product_.b, cols_);
    place.set_element_bytes(result_bytes_);
    staging.c = place.add(product_.c, rows_, cols_, product_.part != Part::all);
    staging.shared_bytes = place.bytes();
    return staging;
  }

  const Product& product_;
  int element_bytes_;
  int result_bytes_;
  int side_;  // Of a task.
  int worker_threads_;
  int workers_;
  int step_;
  int rows_, cols_, depth_;
};

SolveStaging lay_out(const SystemCall& call, int entries, int sides, int block = kSolveBlock) {
  const System& system = call.system;
  const int rows = static_cast<int>(std::min<std::int64_t>(system.order, block));
  Placement place{size_of(call.type), entries, sides < 32};
  SolveStaging staging{.sides = Divisor::of(sides),
                       .block_bits = std::countr_zero(static_cast<unsigned>(block))};
  staging.matrix = place.add_square(system.a, rows, rows + (is_complex(call.type) ? 1 : 0));
  staging.unknown = place.add(system.b, sides, rows);
  if (system.order > block) staging.known = place.add(system.b, sides, rows);
  staging.shared_bytes = place.bytes();
  return staging;
}

}  // namespace

int tile_of(std::int64_t extent, int limit, int step) {
  if (extent <= limit) return static_cast<int>(extent);
  const std::int64_t tiles = divide_up(extent, std::max(step, limit / step * step));
  return round_up(static_cast<int>(divide_up(extent, tiles)), step);
}

Split split_of(std::int64_t batch_count, std::int64_t m, std::int64_t n, int entries, int rows,
               int cols) {
  const std::int64_t row_tiles = divide_up(m, rows);
  const std::int64_t col_tiles = divide_up(n, cols);
  return {entries,   rows,      cols,
          row_tiles, col_tiles, divide_up(batch_count, entries) * row_tiles * col_tiles};
}

std::optional<std::string> why_unusable_threads(int threads) {
  if (threads > 0 && threads <= kMaxStagedThreads && threads % 32 == 0) return std::nullopt;
  return concat("threads must be a multiple of 32 up to ", kMaxStagedThreads);
}

std::optional<std::string> BlockSize::why_unusable(const DeviceInfo& device) const {
  if (auto reason = why_unusable_threads(threads)) return reason;
  if (kib > 0 && fits(device)) return std::nullopt;
  return concat("kib must be from 1 to ", device.shared_bytes_per_block / 1024);
}

Staging stage_product(const ProductCall& call, Worker worker, BlockSize size,
                      const DeviceInfo& device) {
  if (call.product.batch_count == 0) return {};
  return ProductStager{call, worker, size.threads}.stage(size.kib * 1024, device);
}

SolveStaging stage_system(const SystemCall& call, BlockSize size, const DeviceInfo& device) {
  const System& system = call.system;
  if (system.batch_count == 0) return {};
  const int budget = size.kib * 1024;
  int sides = tile_of(system.sides, kMaxTile, kTileStep);
  // A few large systems are cut down to a warp's worth, so that they spread over the device.
  const auto is_too_wide = [&] {
    return lay_out(call, 1, sides).shared_bytes > budget ||
           system.batch_count * divide_up(system.sides, sides) < device.multiprocessors;
  };
  while (sides > 32 && is_too_wide()) sides = tile_of(system.sides, round_up(sides / 2, 32), 32);
  const auto entries_with = [&](int block) {
    const int fitting = fitting_entries(
        budget, [&](int count) { return lay_out(call, count, sides, block).shared_bytes; });
    return entries_of(fitting, sides, size.threads, system.batch_count, device);
  };
  // Where shared memory would hold work for few of the threads, smaller blocks make room for more.
  const int usual = entries_with(kSolveBlock);
  const bool is_starved =
      4 * usual * sides < size.threads && entries_with(kSolveBlock / 2) >= 2 * usual;
  const int block = is_starved ? kSolveBlock / 2 : kSolveBlock;
  const int entries = is_starved ? entries_with(block) : usual;
  SolveStaging staging = lay_out(call, entries, sides, block);
  staging.split = split_of(system.batch_count, 1, system.sides, entries, 1, sides);
  return staging;
}

Split split_among_warps(const System& system, int threads, const DeviceInfo& device) {
  if (system.batch_count == 0) return {};
  // Each block stages the triangle anew, so there are no more of them than fill the device.
  constexpr int kBlocksPerMultiprocessor = 3;
  const int warps = threads / 32;
  const std::int64_t blocks = std::max<std::int64_t>(
      1, kBlocksPerMultiprocessor * device.multiprocessors / system.batch_count);
  const std::int64_t sides = round_up(divide_up(system.sides, blocks), warps);
  return split_of(system.batch_count, 1, system.sides, 1, 1,
                  static_cast<int>(std::min<std::int64_t>(sides, kMaxTile)));
}

ThinSplit split_thin(const Product& product, const DeviceInfo& device) {
  constexpr std::int64_t kEnoughThreads = 2048;  // For each multiprocessor.
  const bool b_is_long = product.n > product.m;
  const Input& longer = b_is_long ? product.b : product.a;
  ThinSplit split{.b_is_long = b_is_long,
                  .lanes_are_adjacent = longer.along_depth,
                  .long_tasks = divide_up(std::max(product.m, product.n), kThinSide),
                  .short_tasks = divide_up(std::min(product.m, product.n), kThinSide)};
  const std::int64_t tasks = split.long_tasks * split.short_tasks * product.batch_count;
  const auto lanes = [&] { return std::int64_t{1} << split.lane_bits; };
  // Lanes are added until a warp reads whole sectors, and then until the device is busy.
  const auto wants_more = [&] {
    const bool is_scattered = longer.along_depth ? lanes() < 16 : lanes() * split.long_tasks < 16;
    return is_scattered ||
           (tasks * product.piece_count * lanes() < kEnoughThreads * device.multiprocessors &&
            (longer.along_depth || lanes() < 4 || lanes() * split.long_tasks < 32));
  };
  while (lanes() < 32 && 4 * lanes() <= product.k && wants_more()) ++split.lane_bits;
  split.warps = divide_up(tasks * lanes(), 32);
  return split;
}

Tiling tile_product(const ProductCall& call, int rows, int cols) {
  const Product& product = call.product;
  const auto is_aligned = [&](const Lines& matrix, int bytes) {
    return alignment_of(matrix, bytes) == kChunkBytes;
  };
  return {split_of(product.batch_count, product.m, product.n, 1, rows, cols),
          is_aligned(product.a, size_of(call.type)), is_aligned(product.b, size_of(call.type)),
          is_aligned(product.c, result_size_of(call))};
}

}  // namespace gbio::detail::level3
