#include "host/matmul/cost.hpp"

#include <cmath>

#include "host/matmul/cost_terms.hpp"
#include "kernels/matmul/hopper.hpp"

namespace gbio::detail::level3 {
namespace {

// The lines of an operand that a unit stages for each of its entries.
struct Box {
  const Stage& stage;
  int lines, length;
};

// What one block of a kernel that stages its operands asks of its multiprocessor.
class Block {
 public:
  Block(const CostModel& model, NumberType type, int entries, int threads)
      : model_(model),
        weights_(model.weights),
        type_(type),
        element_bytes_(size_of(type)),
        entries_(entries),
        threads_(threads) {}

  const Weights& weights() const { return weights_; }
  int warps() const { return threads_ / kLanes; }
  int entries_in(const Box& box) const { return box.stage.entry_pitch == 0 ? 1 : entries_; }
  bool is_one_run(const Box& box) const {
    return box.stage.run == Stage::Run::box ||
           (box.stage.run == Stage::Run::entry && entries_in(box) == 1);
  }

  // Runs cost arithmetic on addresses, and ragged ones send some lane down the slow path.
  void move_chunks(const Box& box, double times) {
    const Stage& stage = box.stage;
    const int per_run = stage.chunks_per_run.value;
    const int runs =
        stage.run == Stage::Run::box ? 1 : entries_in(box) * stage.runs_per_entry.value;
    const int run_length = box.length * (stage.run == Stage::Run::line ? 1 : box.lines);
    double instructions = is_one_run(box) ? weights_.run_chunk : weights_.line_chunk;
    if (!is_one_run(box) && run_length * element_bytes_ != per_run * kChunkBytes) {
      const int grains = kChunkBytes / (is_complex(type_) ? element_bytes_ / 2 : element_bytes_);
      instructions +=
          weights_.ragged_chunk + weights_.ragged_grain * grains * std::min(1.0, 40.0 / per_run);
    }
    spread(runs * per_run, times * instructions);
    if (stage.run == Stage::Run::line) bank_cycles_ += times * runs * weights_.padded_line;
  }

  // A thread for each position walks down the lines.
  void move_elements(double lines, int length) {
    spread(entries_ * length, weights_.element_move * lines);
  }

  // `busy` warps' worth of workers each take `tasks` in turn.
  void compute(double busy, double tasks, double instructions, double latency) {
    // The first warps of blocks of two all fall to half of the schedulers.
    issued_ += busy * tasks * instructions * (warps() == 2 && busy == 1 ? 2 : 1);
    wait(rounds_of(busy, warps()) * std::ceil(tasks) * instructions * latency);
  }

  // The same workers hold the banks of shared memory for so many cycles in each task.
  void occupy_banks(double busy, double tasks, double cycles) {
    bank_cycles_ += busy * tasks * cycles;
    wait(rounds_of(busy, warps()) * std::ceil(tasks) * cycles * weights_.bank_latency);
  }

  void wait(double cycles) { latency_ += cycles; }
  void occupy_memory(double cycles) { memory_cycles_ += cycles; }

  // A block has one buffer, so only the other resident blocks can hide its latency.
  double cycles(double units, double bytes, int shared_bytes, int registers) const {
    const double share = units / model_.multiprocessors();
    const double blocks = std::ceil(share);
    const double memory = model_.memory(bytes) + share * memory_cycles_;
    const double waves =
        rounds_of(blocks, resident_blocks(model_.device, warps(), shared_bytes, registers));
    return overlapped(
        blocks * issued_ / kSchedulers + waves * (latency_ + weights_.memory_wait * memory / share),
        blocks * bank_cycles_, memory);
  }

 private:
  void spread(int items, double instructions) {
    issued_ += divide_up(items, kLanes) * instructions;
    wait(divide_up(items, threads_) * instructions * weights_.instruction_latency);
  }

  const CostModel& model_;
  const Weights& weights_;
  NumberType type_;
  int element_bytes_, entries_, threads_;
  double issued_ = 0;   // Instructions of all warps.
  double latency_ = 0;  // Of the slowest warp, alone on the multiprocessor.
  double bank_cycles_ = 0;
  double memory_cycles_ = 0;  // Beyond those for the bytes.
};

// A warp's accesses to shared memory, for one block of 8 x 8.
struct Accesses {
  double count;
  int passes;
};

// Each lane takes two neighbours in a line.
Accesses access_pairs(const Stage& stage, int bytes) {
  const int count = stage.alignment >= 2 * bytes ? 1 : 2;
  const auto offset = [&](int lane) {
    return (lane / 4 * stage.line_pitch + lane % 4 * 2) * bytes;
  };
  return {1.0 * count, count * passes_of(2 * bytes / count, kLanes, offset)};
}

Accesses read_fragment(const Input& input, const Stage& stage, int bytes, int blocks) {
  const int pitch = stage.line_pitch;
  if (bytes == 2 && stage.alignment == kChunkBytes) {
    return {1.0 / blocks, passes_of(kChunkBytes, 8, [&](int line) { return line * pitch * 2; })};
  }
  if (input.along_depth) return access_pairs(stage, bytes);
  const auto offset = [&](int lane) { return (lane / 8 * 2 * pitch + lane % 8) * bytes; };
  return {2, 2 * passes_of(bytes, kLanes, offset)};
}

// The work of one task, and the registers of its kernel.
struct Task {
  double instructions;
  double bank_cycles;
  int registers;
};

Task thread_task(const ProductCall& call, const Staging& staging, const Weights& weights) {
  const auto type = static_cast<std::size_t>(call.type);
  const int bytes = size_of(call.type);
  const int pack = bytes <= 4 ? 4 : 2;
  const bool reads_packs =
      !is_complex(call.type) && std::min(staging.a.alignment, staging.b.alignment) >= pack * bytes;
  const double loads = 8.0 / (reads_packs ? pack : 1);
  const auto k = static_cast<double>(call.product.k);
  return {weights.task + k * (weights.thread_depth[type] + weights.load * loads),
          k * loads * weights.thread_banks[type], bytes <= 4 ? 80 : 128};
}

Task warp_task(const ProductCall& call, const Staging& staging, Worker worker,
               const Weights& weights) {
  const int bytes = size_of(call.type);
  const bool is_double = bytes == 8;
  const bool is_wide = worker == Worker::warp_32x32;
  const int blocks = side_of(worker) / 8;
  const Accesses a = read_fragment(call.product.a, staging.a, bytes, blocks);
  const Accesses b = read_fragment(call.product.b, staging.b, bytes, blocks);
  const int results = std::min(blocks, divide_up(staging.split.rows, 8)) *
                      std::min(blocks, divide_up(staging.split.cols, 8));
  const int kind = bytes == 16 ? 4 : (is_double ? 2 : 0) + (is_wide ? 1 : 0);
  const double steps = rounds_of(static_cast<double>(call.product.k), 8);
  const double passes =
      steps * blocks * (a.passes + b.passes) + results * access_pairs(staging.c, bytes).passes;
  return {weights.task +
              steps * (weights.warp_step[kind] + weights.load * blocks * (a.count + b.count)),
          passes * weights.bank_pass[kind],
          bytes == 2               ? 72
          : is_wide || bytes == 16 ? 128
                                   : 80};
}

void load_input(Block& block, const Input& input, const Stage& stage, int outers, double all_outers,
                int depths, const Extents& size) {
  const Box box{stage, input.along_depth ? outers : depths, input.along_depth ? depths : outers};
  const double slices = std::max(1.0, rounds_of(size.k, depths));
  block.move_chunks(box, slices);
  if (stage.run == Stage::Run::line && box.length < (input.along_depth ? size.k : all_outers)) {
    block.occupy_memory(slices * block.entries_in(box) * box.lines * block.weights().cut_line);
  }
  // No copy of 2 bytes is asynchronous, so the ends of a run that cuts a chunk are waited for.
  if (size.element_bytes == 2 && block.is_one_run(box) &&
      std::fmod(all_outers * size.k * block.entries_in(box), kChunkBytes / 2.0) != 0) {
    block.wait(slices * block.weights().round_trip);
  }
}

void move_result(Block& block, const Staging& staging, const Extents& size) {
  const Box c{staging.c, staging.split.rows, staging.split.cols};
  block.move_chunks(c, (size.reads_c ? 1 : 0) + (size.is_triangle ? 0 : 1));
  if (size.is_triangle) block.move_elements(c.lines, c.length);
  const bool cuts_sectors = std::fmod(size.n * size.element_bytes, kSectorBytes) != 0 ||
                            c.length * size.element_bytes % kSectorBytes != 0;
  if (c.length < size.n && cuts_sectors) {
    block.occupy_memory(
        staging.split.entries * c.lines *
        (size.is_triangle ? block.weights().cut_triangle_line : block.weights().cut_line));
  }
}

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

double CostModel::staged(const ProductCall& call, Worker worker, BlockSize block_size) const {
  const Extents size{call};
  const Staging staging = stage_product(call, worker, block_size, device);
  const Split& split = staging.split;
  Block block{*this, call.type, split.entries, staging.threads};
  load_input(block, call.product.a, staging.a, split.rows, size.m, staging.depth, size);
  if (!staging.b_is_a) {
    load_input(block, call.product.b, staging.b, split.cols, size.n, staging.depth, size);
  }
  move_result(block, staging, size);

  const Task task = worker == Worker::thread_4x4 ? thread_task(call, staging, weights)
                                                 : warp_task(call, staging, worker, weights);
  const int at_once = std::min(split.entries, staging.entries_at_once);
  const int busy = divide_up(
      staging.row_tasks.value * staging.col_tasks.value * at_once * threads_of(worker), kLanes);
  const double tasks = 1.0 * split.entries / at_once;
  const double slices = std::max(1.0, rounds_of(size.k, staging.depth));
  block.wait(slices * weights.round_trip);
  block.compute(busy, slices, weights.slice, weights.instruction_latency);
  block.compute(busy, tasks, task.instructions, weights.instruction_latency);
  block.occupy_banks(busy, tasks, task.bank_cycles);
  const double units = rounds_of(static_cast<double>(call.product.batch_count), split.entries) *
                       call.product.piece_count * size.tiles(split.rows, split.cols);
  const auto queueing = [&](const Input& input, const Stage& stage, std::int64_t tiles) {
    const double readers =
        input.stride == 0 ? units / static_cast<double>(tiles * call.product.piece_count) : 0;
    return readers * weights.shared_input[stage.alignment == kChunkBytes ? 0 : 1];
  };
  return overlapped(block.cycles(units, size.bytes(), staging.shared_bytes, task.registers),
                    queueing(call.product.a, staging.a, split.row_tiles),
                    queueing(call.product.b, staging.b, split.col_tiles));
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

double CostModel::hopper(const ProductCall& call, int cols) const {
  const HopperWeights& own = weights.hopper[cols == Hopper::kWide ? 0 : 1];
  const Extents size{call};
  const double tiles = size.tiles(Hopper::kRows, cols);
  const double turns = rounds_of(tiles * size.batch, multiprocessors());
  const double stages = rounds_of(size.k, Hopper::kSquare);
  const double squares = rounds_of(size.m, Hopper::kSquare) / rounds_of(size.m, Hopper::kRows) +
                         rounds_of(size.n, Hopper::kSquare) / rounds_of(size.n, cols);
  const double results = std::min<double>(size.m, Hopper::kRows) * size.n / rounds_of(size.n, cols);
  const bool in_chunks = !call.product.keeps_wide && alignment_of(call.product.c, 2) == kChunkBytes;
  const double finish =
      own.tile + results * own.result[in_chunks ? 0 : 1][size.reads_c ? 1 : 0] +
      (size.is_triangle ? own.diagonal * rounds_of(size.m, Hopper::kRows) / tiles : 0);
  // Lines that start within a line of the cache take two of them.
  const bool straddles = (call.product.a.ld | call.product.b.ld) % Hopper::kSquare != 0;
  return own.start + overlapped(turns * (stages * own.stage + finish),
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
    const double blocks = size.batch * rounds_of(std::max(size.m, size.n), 8) / multiprocessors();
    const double one =
        size.batch == 1
            ? streaming + weights.cublas_split
            : overlapped(streaming, std::max(blocks, 8.0) *
                                        (own.vector_entry[way] + size.k * own.vector_depth[way]) /
                                        8);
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
  return weights.cublas_launch + best + (has_scalars_in_memory(call) ? weights.cublas_guard : 0);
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

double CostModel::solve_by_warps(const SystemCall& call, int threads) const {
  const System& system = call.system;
  const Split split = split_among_warps(system, threads, device);
  const auto type = static_cast<std::size_t>(call.type);
  const auto order = static_cast<double>(system.order);
  const double sides = std::min<double>(split.cols, static_cast<double>(system.sides));
  const int bytes = size_of(call.type);
  Block block{*this, call.type, 1, threads};
  block.move_elements(order, kMaxWarpSolveOrder / 2);
  block.wait(weights.round_trip * (1 + rounds_of(sides, block.warps())));
  block.compute(sides, 1, order * weights.warp_solve_step[type],
                weights.warp_solve_latency[type] / weights.warp_solve_step[type]);
  const double elements = order * (0.6 * order + 2.0 * static_cast<double>(system.sides));
  return block.cycles(static_cast<double>(split.units),
                      static_cast<double>(system.batch_count) * elements * bytes,
                      warp_solve_bytes(static_cast<int>(system.order), bytes), 64);
}

double CostModel::solve_in_chains(const SystemCall& call) const {
  const System& system = call.system;
  const auto type = static_cast<std::size_t>(call.type);
  const auto order = static_cast<double>(system.order);
  const double links = rounds_of(order, kLinkRows);
  const double share = static_cast<double>(system.batch_count * system.sides) / multiprocessors();
  const double bytes = static_cast<double>(system.batch_count) * order * order * size_of(call.type);
  return weights.launch +
         overlapped(links * weights.link_latency[type],
                    share * links *
                        (weights.link_time[type] + (links - 1) / 2 * weights.square_time[type]),
                    weights.merge_factor * memory(bytes / 4));
}

double CostModel::solve_staged(const SystemCall& call, BlockSize size) const {
  const System& system = call.system;
  const SolveStaging staging = stage_system(call, size, device);
  const Split& split = staging.split;
  const auto order = static_cast<double>(system.order);
  const int rows = static_cast<int>(std::min<double>(order, kSolveBlock));
  const double diagonal = rounds_of(order, kSolveBlock);
  const double squares = diagonal * (diagonal + 1) / 2;
  Block block{*this, call.type, split.entries, size.threads};
  const bool by_sides = system.b.along_depth;
  block.move_chunks({staging.unknown, by_sides ? split.cols : rows, by_sides ? rows : split.cols},
                    squares + diagonal);
  block.move_elements(squares * order / diagonal, rows);
  block.wait(squares * weights.round_trip);

  const auto type = static_cast<int>(call.type);
  const double strips = rounds_of(order, kStrip);
  const double instructions = strips * (strips - 1) / 2 * kStrip * weights.subtraction[type] +
                              order * weights.division[type] +
                              (strips * (diagonal + 1) / 2 + squares) * weights.strip;
  block.compute(divide_up(split.entries * split.cols, kLanes), 1, instructions,
                weights.dependent_latency);
  const int bytes = size_of(call.type);
  const double elements = order * (0.75 * order + 2.0 * static_cast<double>(system.sides));
  return block.cycles(static_cast<double>(split.units),
                      static_cast<double>(system.batch_count) * elements * bytes,
                      staging.shared_bytes, bytes <= 8 ? 80 : 128);
}

}  // namespace gbio::detail::level3
