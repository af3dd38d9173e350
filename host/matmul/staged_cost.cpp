// The estimates of the products that stage whole tiles in one buffer, and those of the solves.
#include "host/matmul/cost.hpp"
#include "host/matmul/cost_terms.hpp"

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

}  // namespace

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

double CostModel::solve_by_warps(const SystemCall& call, int threads) const {
  const System& system = call.system;
  const Split split = split_among_warps(system, threads, device);
  const auto type = static_cast<std::size_t>(call.type);
  const auto order = static_cast<double>(system.order);
  const double sides = std::min<double>(split.cols, static_cast<double>(system.sides));
  const int bytes = size_of(call.type);
  Block block{*this, call.type, 1, threads};
  block.move_elements(8, static_cast<int>(system.order) * kLanes);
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
  const int most_rows = 1 << staging.block_bits;
  const int rows = static_cast<int>(std::min<double>(order, most_rows));
  const double diagonal = rounds_of(order, most_rows);
  const double squares = diagonal * (diagonal + 1) / 2;
  Block block{*this, call.type, split.entries, size.threads};
  const bool by_sides = system.b.along_depth;
  block.move_chunks({staging.unknown, by_sides ? split.cols : rows, by_sides ? rows : split.cols},
                    squares + diagonal);
  block.move_elements(squares * order / diagonal, rows);
  block.wait(squares * weights.round_trip);

  const auto type = static_cast<int>(call.type);
  const double strips = rounds_of(order, kStrip);
  const double per_block = strips / diagonal, subtraction = kStrip * weights.subtraction[type];
  const double within = strips * (per_block - 1) / 2, between = strips * (strips - 1) / 2 - within;
  const int sides = split.entries * split.cols;
  block.compute(
      divide_up(sides, kLanes), 1,
      within * subtraction + order * weights.division[type] + (strips + squares) * weights.strip,
      weights.dependent_latency);
  // Off the diagonal, spare threads share the strips.
  const double tasks = diagonal > 1 && 2 * sides <= size.threads
                           ? rounds_of(strips - 1.0 * most_rows / kStrip, diagonal - 1)
                           : 1;
  block.compute(rounds_of(sides * tasks, kLanes), 1,
                (between * subtraction + strips * (diagonal - 1) / 2 * weights.strip) / tasks,
                weights.dependent_latency);
  const int bytes = size_of(call.type);
  const double elements = order * (0.75 * order + 2.0 * static_cast<double>(system.sides));
  return block.cycles(static_cast<double>(split.units),
                      static_cast<double>(system.batch_count) * elements * bytes,
                      staging.shared_bytes, bytes <= 8 ? 80 : 128);
}

}  // namespace gbio::detail::level3
