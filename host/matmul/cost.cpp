#include "host/matmul/cost.hpp"

#include <cmath>

#include "host/matmul/operands.hpp"
#include "host/runtime/occupancy.hpp"
#include "kernels/matmul/hopper.hpp"

namespace gbio::detail::level3 {
namespace {

constexpr int kLanes = 32;
constexpr int kSchedulers = 4;
constexpr int kSectorBytes = 32;

// In cycles.
constexpr double kRoundTrip = 1250;  // To global memory and through a barrier.
constexpr double kInstructionLatency = 2.3;
constexpr double kDependentLatency = 5.2;  // Where each instruction needs the one before.
constexpr double kCutLine = 2.2;           // What a line costs memory if a tile has only a part.
constexpr double kCutTriangleLine = 11;

double rounds_of(double total, double at_once) { return std::ceil(total / at_once); }

// A unit's phases overlap those of others, but not fully: this is a little above the greatest.
double overlapped(double a, double b, double c = 0) {
  return std::cbrt(a * a * a + b * b * b + c * c * c);
}

// For a call that moves `bytes`. One that fits in the L2 cache is taken to find them there.
double memory_cycles(double bytes, const DeviceInfo& device) {
  const double bytes_per_cycle = bytes < 0.75 * static_cast<double>(device.l2_bytes) ? 43 : 14;
  return bytes / bytes_per_cycle / std::max(1, device.multiprocessors);
}

// The sizes of a product, as the estimates need them.
struct Extents {
  explicit Extents(const ProductCall& call)
      : m(static_cast<double>(call.product.m)),
        n(static_cast<double>(call.product.n)),
        k(static_cast<double>(call.product.k)),
        batch(static_cast<double>(call.product.batch_count)),
        element_bytes(size_of(call.type)),
        is_triangle(call.product.part != Part::all),
        reads_c(!call.beta.is(0)) {}

  // A triangle's rows end within a sector, which is read as well as written.
  double bytes() const {
    const double row = std::min(1.5 * m, 0.5 * m + 3.0 * kSectorBytes / element_bytes);
    const double elements =
        is_triangle ? m * (k + row * (reads_c ? 1.5 : 1)) : k * (m + n) + m * n * (reads_c ? 2 : 1);
    return batch * elements * element_bytes;
  }

  // Those of one entry that are computed.
  double tiles(int rows, int cols) const {
    const double down = rounds_of(m, rows);
    const double across = rounds_of(n, cols);
    const double diagonal = (down + across) * (rows == cols ? 0.5 : 0.75);
    return is_triangle ? std::min(down * across, (down * across + diagonal) / 2) : down * across;
  }

  double m, n, k, batch;
  int element_bytes;
  bool is_triangle, reads_c;
};

// The lines of an operand that a unit stages for each of its entries.
struct Box {
  const Stage& stage;
  int lines, length;
};

// What one block of a kernel that stages its operands asks of its multiprocessor.
class Block {
 public:
  Block(NumberType type, int entries, int threads)
      : type_(type), element_bytes_(size_of(type)), entries_(entries), threads_(threads) {}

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
    double instructions = is_one_run(box) ? 18 : 34;
    if (!is_one_run(box) && run_length * element_bytes_ != per_run * kChunkBytes) {
      const int grains = kChunkBytes / (is_complex(type_) ? element_bytes_ / 2 : element_bytes_);
      instructions += 14 + 10.5 * grains * std::min(1.0, 40.0 / per_run);
    }
    spread(runs * per_run, times * instructions);
  }

  // A thread for each position walks down the lines.
  void move_elements(double lines, int length) { spread(entries_ * length, 16 * lines); }

  // `busy` warps' worth of workers each take `tasks` in turn.
  void compute(double busy, double tasks, double instructions, double latency) {
    // The first warps of blocks of two all fall to half of the schedulers.
    issued_ += busy * tasks * instructions * (warps() == 2 && busy == 1 ? 2 : 1);
    wait(rounds_of(busy, warps()) * std::ceil(tasks) * instructions * latency);
  }

  // The same workers hold the banks of shared memory for so many cycles in each task.
  void occupy_banks(double busy, double tasks, double cycles) {
    bank_cycles_ += busy * tasks * cycles;
    wait(rounds_of(busy, warps()) * std::ceil(tasks) * cycles * 12);
  }

  void wait(double cycles) { latency_ += cycles; }
  void occupy_memory(double cycles) { memory_cycles_ += cycles; }

  // A block has one buffer, so only the other resident blocks can hide its latency.
  double cycles(double units, double bytes, int shared_bytes, int registers,
                const DeviceInfo& device) const {
    const double share = units / std::max(1, device.multiprocessors);
    const double blocks = std::ceil(share);
    const double memory = memory_cycles(bytes, device) + share * memory_cycles_;
    const double waves = rounds_of(blocks, resident(shared_bytes, registers, device));
    return overlapped(blocks * issued_ / kSchedulers + waves * (latency_ + 0.45 * memory / share),
                      blocks * bank_cycles_, memory);
  }

 private:
  void spread(int items, double instructions) {
    issued_ += divide_up(items, kLanes) * instructions;
    wait(divide_up(items, threads_) * instructions * kInstructionLatency);
  }

  int resident(int shared_bytes, int registers, const DeviceInfo& device) const {
    constexpr int kRegistersPerScheduler = 16384;
    constexpr int kMostBlocks = 32;
    const int by_memory = blocks_by_shared_memory(device, shared_bytes);
    const int by_registers = kRegistersPerScheduler / (registers * kLanes) * kSchedulers / warps();
    return std::clamp(std::min(by_memory, by_registers), 1, kMostBlocks);
  }

  NumberType type_;
  int element_bytes_, entries_, threads_;
  double issued_ = 0;   // Instructions of all warps.
  double latency_ = 0;  // Of the slowest warp, alone on the multiprocessor.
  double bank_cycles_ = 0;
  double memory_cycles_ = 0;  // Beyond those for the bytes.
};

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

constexpr double kTaskInstructions = 88;  // To begin a task and to write its results.
constexpr double kLoadInstructions = 1.6;

Task thread_task(const ProductCall& call, const Staging& staging) {
  // For one depth, in the order of NumberType.
  constexpr std::array kArithmetic{14.0, 19.0, 47.0, 84.0, 16.0, 16.0};
  const int bytes = size_of(call.type);
  const int pack = bytes <= 4 ? 4 : 2;
  const bool reads_packs =
      !is_complex(call.type) && std::min(staging.a.alignment, staging.b.alignment) >= pack * bytes;
  const double step =
      kArithmetic[static_cast<int>(call.type)] + kLoadInstructions * 8 / (reads_packs ? pack : 1);
  return {kTaskInstructions + static_cast<double>(call.product.k) * step, 0, bytes <= 4 ? 80 : 128};
}

Task warp_task(const ProductCall& call, const Staging& staging, Worker worker) {
  const int bytes = size_of(call.type);
  const bool is_double = bytes == 8;
  const bool is_wide = worker == Worker::warp_32x32;
  const int blocks = side_of(worker) / 8;
  const Accesses a = read_fragment(call.product.a, staging.a, bytes, blocks);
  const Accesses b = read_fragment(call.product.b, staging.b, bytes, blocks);
  const int results = std::min(blocks, divide_up(staging.split.rows, 8)) *
                      std::min(blocks, divide_up(staging.split.cols, 8));
  const double arithmetic = !is_double ? 11.5 : is_wide ? 109 : 20;
  const double steps = rounds_of(static_cast<double>(call.product.k), 8);
  const double passes =
      steps * blocks * (a.passes + b.passes) + results * access_pairs(staging.c, bytes).passes;
  return {
      kTaskInstructions + steps * (arithmetic + kLoadInstructions * blocks * (a.count + b.count)),
      passes * (is_double ? 0.24 : 0.52),
      !is_double ? 72
      : is_wide  ? 128
                 : 80};
}

void load_input(Block& block, const Input& input, const Stage& stage, int outers, double all_outers,
                int depths, const Extents& size) {
  const Box box{stage, input.along_depth ? outers : depths, input.along_depth ? depths : outers};
  const double slices = std::max(1.0, rounds_of(size.k, depths));
  block.move_chunks(box, slices);
  if (stage.run == Stage::Run::line && box.length < (input.along_depth ? size.k : all_outers)) {
    block.occupy_memory(slices * block.entries_in(box) * box.lines * kCutLine);
  }
  // No copy of 2 bytes is asynchronous, so the ends of a run that cuts a chunk are waited for.
  if (size.element_bytes == 2 && block.is_one_run(box) &&
      std::fmod(all_outers * size.k * block.entries_in(box), kChunkBytes / 2.0) != 0) {
    block.wait(slices * kRoundTrip);
  }
}

void move_result(Block& block, const Staging& staging, const Extents& size) {
  const Box c{staging.c, staging.split.rows, staging.split.cols};
  block.move_chunks(c, (size.reads_c ? 1 : 0) + (size.is_triangle ? 0 : 1));
  if (size.is_triangle) block.move_elements(c.lines, c.length);
  const bool cuts_sectors = std::fmod(size.n * size.element_bytes, kSectorBytes) != 0 ||
                            c.length * size.element_bytes % kSectorBytes != 0;
  if (c.length < size.n && cuts_sectors) {
    block.occupy_memory(staging.split.entries * c.lines *
                        (size.is_triangle ? kCutTriangleLine : kCutLine));
  }
}

// A kernel that takes one large tile at a time.
struct TiledKernel {
  int rows, cols;
  double terms_per_cycle;
  double idle_depths;    // To fill the pipeline and write a tile, as a length of k.
  double ragged_depths;  // More for a tile whose results must be checked one by one.
  double memory_factor;

  double cycles(const Extents& size, const DeviceInfo& device) const {
    const double tiles = size.tiles(rows, cols);
    const double down = std::floor(size.m / rows);
    const double across = std::floor(size.n / cols);
    double plain = size.is_triangle ? (down * across - std::max(down, across)) / 2 : down * across;
    if (std::fmod(size.n * size.element_bytes, kChunkBytes) != 0) plain = 0;
    const double depths =
        8 * rounds_of(size.k, 8) + idle_depths +
        (1 - std::max(0.0, plain) / tiles) * ragged_depths * (size.reads_c ? 4 : 1);
    const double turns = rounds_of(tiles * size.batch, std::max(1, device.multiprocessors));
    return overlapped(turns * rows * cols * depths / terms_per_cycle,
                      memory_factor * memory_cycles(size.bytes(), device));
  }
};

bool has_aligned_inputs(const ProductCall& call) {
  const int bytes = size_of(call.type);
  return std::min(alignment_of(call.product.a, bytes), alignment_of(call.product.b, bytes)) ==
         kChunkBytes;
}

}  // namespace

double staged_cycles(const ProductCall& call, Worker worker, BlockSize block_size,
                     const DeviceInfo& device) {
  const Extents size{call};
  const Staging staging = stage_product(call, worker, block_size, device);
  const Split& split = staging.split;
  Block block{call.type, split.entries, staging.threads};
  load_input(block, call.product.a, staging.a, split.rows, size.m, staging.depth, size);
  if (!staging.b_is_a) {
    load_input(block, call.product.b, staging.b, split.cols, size.n, staging.depth, size);
  }
  move_result(block, staging, size);

  const Task task =
      worker == Worker::thread_4x4 ? thread_task(call, staging) : warp_task(call, staging, worker);
  const int at_once = std::min(split.entries, staging.entries_at_once);
  const int busy = divide_up(
      staging.row_tasks.value * staging.col_tasks.value * at_once * threads_of(worker), kLanes);
  const double tasks = 1.0 * split.entries / at_once;
  const double slices = std::max(1.0, rounds_of(size.k, staging.depth));
  constexpr double kSliceInstructions = 46;
  block.wait(slices * kRoundTrip);
  block.compute(busy, slices, kSliceInstructions, kInstructionLatency);
  block.compute(busy, tasks, task.instructions, kInstructionLatency);
  block.occupy_banks(busy, tasks, task.bank_cycles);
  const double units = rounds_of(size.batch, split.entries) * size.tiles(split.rows, split.cols);
  return block.cycles(units, size.bytes(), staging.shared_bytes, task.registers, device);
}

double pipelined_cycles(const ProductCall& call, const DeviceInfo& device) {
  const double pace = has_aligned_inputs(call) ? 1 : 0.82;
  const TiledKernel kernel =
      call.type == NumberType::f32
          ? TiledKernel{Pipeline<float>::kRows, Pipeline<float>::kCols, 95 * pace, 4, 38, 1.1}
          : TiledKernel{Pipeline<double>::kRows, Pipeline<double>::kCols, 88 * pace, 8, 36, 1.1};
  return kernel.cycles(Extents{call}, device);
}

double hopper_cycles(const ProductCall& call, const DeviceInfo& device) {
  return TiledKernel{Hopper::kRows, Hopper::kCols, 1750, 350, 500, 1.1}.cycles(Extents{call},
                                                                               device);
}

// cuBLAS behaves much as the better of two kernels, with tiles of 32 and of 64.
double cublas_cycles(const ProductCall& call, const DeviceInfo& device) {
  struct Fit {
    double small_rate, large_rate, idle_depths, memory_factor;
  };
  // In the order of NumberType, and then for 16-bit lines that are not aligned.
  constexpr Fit kFits[] = {{85, 103, 24, 1.23}, {79, 90, 40, 1.07},    {27.5, 30, 12, 1.12},
                           {26, 27, 14, 1.34},  {140, 1000, 88, 1.07}, {140, 1000, 88, 1.07},
                           {177, 290, 58, 1.63}};
  const bool is_ragged = size_of(call.type) == 2 && (!has_aligned_inputs(call) ||
                                                     alignment_of(call.product.c, 2) < kChunkBytes);
  const Fit& fit = kFits[is_ragged ? std::size(kFits) - 1 : static_cast<std::size_t>(call.type)];
  const auto cycles = [&](int side, double rate) {
    return TiledKernel{side, side, rate, fit.idle_depths, 0, fit.memory_factor}.cycles(
        Extents{call}, device);
  };
  constexpr double kSlowerLaunch = 3000;
  return kSlowerLaunch + std::min(cycles(32, fit.small_rate), cycles(64, fit.large_rate));
}

double solve_cycles(const SystemCall& call, BlockSize size, const DeviceInfo& device) {
  const System& system = call.system;
  const SolveStaging staging = stage_system(call, size, device);
  const Split& split = staging.split;
  const auto order = static_cast<double>(system.order);
  const int rows = static_cast<int>(std::min<double>(order, kSolveBlock));
  const double diagonal = rounds_of(order, kSolveBlock);
  const double squares = diagonal * (diagonal + 1) / 2;
  Block block{call.type, split.entries, size.threads};
  const bool by_sides = system.b.along_depth;
  block.move_chunks({staging.unknown, by_sides ? split.cols : rows, by_sides ? rows : split.cols},
                    squares + diagonal);
  block.move_elements(squares * order / diagonal, rows);
  block.wait(squares * kRoundTrip);

  // To subtract one known from a strip and to solve for one unknown, in the order of NumberType.
  constexpr std::array kSubtraction{5.4, 5.9, 15.0, 32.0};
  constexpr std::array kDivision{12.0, 24.0, 37.0, 73.0};
  constexpr double kStripInstructions = 33;
  const auto type = static_cast<int>(call.type);
  const double strips = rounds_of(order, kStrip);
  const double instructions = strips * (strips - 1) / 2 * kStrip * kSubtraction[type] +
                              order * kDivision[type] +
                              (strips * (diagonal + 1) / 2 + squares) * kStripInstructions;
  block.compute(divide_up(split.entries * split.cols, kLanes), 1, instructions, kDependentLatency);
  const int bytes = size_of(call.type);
  const double elements = order * (0.75 * order + 2.0 * static_cast<double>(system.sides));
  return block.cycles(static_cast<double>(split.units),
                      static_cast<double>(system.batch_count) * elements * bytes,
                      staging.shared_bytes, bytes <= 8 ? 80 : 128, device);
}

}  // namespace gbio::detail::level3
