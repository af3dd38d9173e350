#include "host/ragged/gathering.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "host/matmul/operands.hpp"
#include "host/matmul/tensor_tiling.hpp"

namespace gbio::detail::ragged {
namespace {

using level3::BlockSize;
using level3::kChunkBytes;
using level3::ProductCall;
using level3::TensorTiling;
using Way = Placement::Way;

constexpr int kWarpThreads = 32;
constexpr int kThreadSide = 4;

// The bytes of a run, and of the room that it needs to start anywhere.
int padded_bytes(const Placement& placement) {
  const int phases = placement.phase_mask + 1;
  return round_up(placement.lines.value * placement.line_pitch + phases - placement.alignment,
                  phases);
}

Placement placement_of(const level3::Slots& slots, int length) {
  return {.offset = slots.offset,
          .line_pitch = slots.line_pitch,
          .line_step = static_cast<int>(slots.line_step),
          .alignment = slots.alignment,
          .phase_mask = slots.phase_mask,
          .swizzle = static_cast<std::uint8_t>(slots.swizzle),
          .way = slots.is_one_run ? Way::run : Way::lines,
          .lines = slots.lines,
          .length = Divisor::of(length),
          .chunks = slots.chunks};
}

// Picks the size of team that moves an operand in the fewest instructions.
void form_teams(Placement& placement, int entries, int threads) {
  // Instructions for each entry, for each place in its lines, and for each chunk.
  constexpr int kEntryCost = 45, kPlaceCost = 30, kChunkCost = 11;
  const int lines = placement.lines.value;
  const int chunks =
      placement.is_one_run() ? padded_bytes(placement) / kChunkBytes : placement.chunks.value;
  const int least_period = placement.swizzle != 0 ? level3::kCacheLineBytes / placement.swizzle
                                                  : kChunkBytes / placement.alignment;
  // A team takes a line of the cache at once, unless an entry is much smaller than that.
  const int entry_chunks = chunks * (placement.is_one_run() ? 1 : lines);
  const int least_team = entry_chunks <= 4 ? 2 : entry_chunks <= 48 ? 4 : 8;
  int fewest = INT_MAX;
  for (int team = entries == 1 ? threads : least_team; team <= threads; team += std::min(team, 8)) {
    if (threads % team != 0) continue;
    const int period = std::max(1, team / (chunks * least_period)) * least_period;
    const int cost = placement.is_one_run()
                         ? kChunkCost * divide_up(chunks, team)
                         : divide_up(std::min(period, lines) * chunks, team) *
                               (kPlaceCost + kChunkCost * divide_up(lines, period));
    const int total = divide_up(entries, threads / team) * (kEntryCost + cost);
    if (total >= fewest) continue;
    fewest = total;
    placement.team = Divisor::of(team);
    placement.teams = static_cast<std::int16_t>(threads / team);
    placement.period = static_cast<std::int16_t>(period);
  }
}

// The copy engine takes too long over each run for shorter ones.
bool suits_bulk(const Placement& placement, const DeviceInfo& device) {
  constexpr int kLeastBytes = 256;
  return device.compute_capability >= 90 && placement.is_one_run() &&
         placement.lines.value * placement.line_pitch >= kLeastBytes;
}

// Picks the way in which each operand moves, and the teams that move it.
Gathering with_movers(Gathering gathering, int element_bytes, const DeviceInfo& device) {
  constexpr int kMostTinyChunks = 40;
  const int entries = gathering.split.entries, threads = gathering.warps.value * kWarpThreads;
  for (Placement* placement : {&gathering.a, &gathering.b, &gathering.c}) {
    form_teams(*placement, entries, threads);
    const int bytes = placement->lines.value * placement->line_pitch;
    if (suits_bulk(*placement, device)) {
      placement->way = Way::bulk_run;
      // Slices are loaded by the threads. Otherwise a team has only the ends of a run to move.
      if (gathering.is_sliced) continue;
      const auto team = static_cast<int>(std::bit_floor(1U * std::clamp(threads / entries, 1, 8)));
      placement->team = Divisor::of(team);
      placement->teams = static_cast<std::int16_t>(threads / team);
      gathering.has_bulk_runs = true;
    } else if (entries > 1 && placement->is_one_run() && placement->phase_mask < kChunkBytes &&
               placement->line_pitch == placement->length.value * element_bytes &&
               bytes % kChunkBytes == 0 && bytes <= kMostTinyChunks * kChunkBytes) {
      placement->way = Way::tiny_run;
      placement->chunks = Divisor::of(bytes / kChunkBytes);
    }
  }
  return gathering;
}

// For units of one entry.
Gathering gathering_of(const level3::Product& product, const TensorTiling& tiling) {
  const level3::Split& split = tiling.split;
  const int addresses_offset = round_up(tiling.shared_bytes, kChunkBytes);
  return {.split = split,
          .task_rows = tiling.task_rows,
          .task_cols = tiling.task_cols,
          .row_tasks = tiling.row_tasks,
          .col_tasks = tiling.col_tasks,
          .entries_at_once = tiling.entries_at_once,
          .warps = tiling.warps,
          .a = placement_of(tiling.a, product.a.along_depth ? tiling.depth : split.rows),
          .b = placement_of(tiling.b, product.b.along_depth ? tiling.depth : split.cols),
          .c = placement_of(tiling.c, split.cols),
          .depth = tiling.depth,
          .stage_bytes = tiling.stage_bytes,
          .addresses_offset = addresses_offset,
          .shared_bytes = addresses_offset + (tiling.is_sliced ? 0 : kAddressBytes + kCounterBytes),
          .is_sliced = tiling.is_sliced,
          .mirrors = tiling.mirrors,
          .has_aligned_inputs = tiling.has_aligned_inputs};
}

// A copy is the faster the more of its place in a line of the cache it keeps, but each entry needs
// room for that. A size that fills such lines is likely to start on one.
void space_for_warps(Placement& placement, const DeviceInfo& device) {
  constexpr int kLine = level3::kCacheLineBytes, kSector = level3::kSectorBytes;
  const int bytes = placement.lines.value * placement.line_pitch;
  const int phases = !placement.is_one_run() || suits_bulk(placement, device) ? kChunkBytes
                     : bytes >= 8 * kLine && bytes % kLine != 0               ? kLine
                     : bytes > kLine && bytes % kSector != 0                  ? kSector
                                                                              : kChunkBytes;
  placement.phase_mask = static_cast<std::uint8_t>(phases - 1);
  placement.entry_pitch = padded_bytes(placement);
}

// The threads of a warp read several entries, which an odd number of chunks spreads over the banks.
void space_for_threads(Placement& placement) {
  placement.phase_mask = kChunkBytes - 1;
  placement.entry_pitch = padded_bytes(placement) | kChunkBytes;
}

// Makes one run of each entry without gaps. That saves more than the banks lose, unless all lines
// would start in the same one.
void join_lines(const ProductCall& call, Gathering& gathering) {
  const level3::Product& p = call.product;
  const bool reads_along_lines = p.n == 1 && !p.a.along_depth;
  for (Placement* placement : {&gathering.a, &gathering.b, &gathering.c}) {
    const int step = placement->line_step;
    if (step != placement->length.value * level3::size_of(call.type) ||
        (step % level3::kCacheLineBytes == 0 && !reads_along_lines) ||
        (placement == &gathering.c && p.part != level3::Part::all)) {
      continue;
    }
    placement->way = Way::run;
    placement->line_pitch = step;
  }
}

// Units of whole entries, whose operands have been spaced.
class EntryPacker {
 public:
  EntryPacker(const ProductCall& call, Gathering& gathering) : call_(call), gathering_(gathering) {}

  // As many as fit, and few enough to spread over the device.
  int most_entries(BlockSize size, const DeviceInfo& device) const {
    const int fixed = lay_out(0), each = lay_out(kManyEntries) / kManyEntries;
    const std::int64_t share =
        divide_up(call_.product.batch_count, 4 * std::max(1, device.multiprocessors));
    auto entries =
        static_cast<int>(std::min<std::int64_t>((size.kib * 1024 - fixed) / each + 1, share));
    while (entries > 1 && lay_out(entries) > size.kib * 1024) --entries;
    return std::max(1, entries);
  }

  // The entries fill whole rounds of so many at once.
  void pack(int entries, int at_once) const {
    const level3::Product& p = call_.product;
    entries -= entries % at_once;
    gathering_.entries_at_once = Divisor::of(at_once);
    gathering_.split = level3::split_of(p.batch_count, p.m, p.n, entries, gathering_.split.rows,
                                        gathering_.split.cols);
    gathering_.shared_bytes = lay_out(entries);
  }

 private:
  static constexpr int kManyEntries = 1024;

  // Sets the offsets, and returns the bytes.
  int lay_out(int entries) const {
    const level3::Product& p = call_.product;
    const int size = level3::size_of(call_.type);
    // The tensor cores' last instruction reads depths that an entry lacks.
    const int lacking = round_up(gathering_.depth, size == 2 ? 8 : 4) - gathering_.depth;
    int bytes = 0;
    const auto place = [&](Placement& placement, int overrun) {
      placement.offset = round_up(bytes, level3::kCacheLineBytes);
      bytes = placement.offset + entries * placement.entry_pitch + overrun;
    };
    place(gathering_.a, lacking * (p.a.along_depth ? size : gathering_.a.line_pitch));
    if (!gathering_.mirrors)
      place(gathering_.b, lacking * (p.b.along_depth ? size : gathering_.b.line_pitch));
    place(gathering_.c, 0);
    gathering_.addresses_offset = bytes;
    return bytes + entries * kAddressBytes + kCounterBytes;
  }

  const ProductCall& call_;
  Gathering& gathering_;
};

// Of a tile of a transpose. Lines that would share their banks are an odd number of chunks apart.
Placement tile_placement(const UniformOperand& operand, const UniformProduct& shape, int size,
                         const level3::Split& split, const DeviceInfo& device) {
  const int lines = operand.along_depth ? split.rows : split.cols;
  const int length = operand.along_depth ? split.cols : split.rows;
  const int step = operand.ld * size, alignment = std::gcd(step, kChunkBytes);
  const int chunks = divide_up(length * size + kChunkBytes - alignment, kChunkBytes);
  const bool is_one_run =
      operand.ld == length && length == (operand.along_depth ? shape.n : shape.m) && step % 64 != 0;
  Placement placement{
      .line_pitch = is_one_run ? step : (chunks | 1) * kChunkBytes + step % kChunkBytes,
      .line_step = step,
      .alignment = static_cast<std::uint8_t>(alignment),
      .way = is_one_run ? Way::run : Way::lines,
      .lines = Divisor::of(lines),
      .length = Divisor::of(length),
      .chunks = Divisor::of(chunks)};
  space_for_warps(placement, device);
  return placement;
}

// It has several entries if two fit, whatever the batch has.
TensorTiling tile_whole_entries(ProductCall call, const DeviceInfo& device) {
  call.product.batch_count = INT_MAX;
  return level3::tile_for_tensor_cores(call, {kWarpThreads, 96}, device,
                                       {.has_long_tasks = false, .has_sweeps = false});
}

}  // namespace

bool suits_threads(const ProductCall& call, const DeviceInfo& device) {
  return tile_whole_entries(call, device).split.entries > 1;
}

Gathering gather_for_threads(const ProductCall& call, BlockSize size, const DeviceInfo& device) {
  Gathering gathering = gathering_of(call.product, tile_whole_entries(call, device));
  join_lines(call, gathering);
  for (Placement* placement : {&gathering.a, &gathering.b, &gathering.c})
    space_for_threads(*placement);
  gathering.row_tasks = Divisor::of(static_cast<int>(divide_up(call.product.m, kThreadSide)));
  gathering.col_tasks = Divisor::of(static_cast<int>(divide_up(call.product.n, kThreadSide)));
  gathering.warps = Divisor::of(size.threads / kWarpThreads);
  const EntryPacker packer{call, gathering};
  const int entries = packer.most_entries(size, device);
  const int tasks = gathering.row_tasks.value * gathering.col_tasks.value;
  packer.pack(entries, std::clamp(size.threads / tasks, 1, entries));
  return with_movers(gathering, level3::size_of(call.type), device);
}

Gathering gather_for_tensor_cores(const ProductCall& call, BlockSize size,
                                  const DeviceInfo& device) {
  Gathering gathering = gathering_of(
      call.product, level3::tile_for_tensor_cores(call, size, device, {.has_sweeps = false}));
  const bool is_whole = !gathering.is_sliced && gathering.split.rows >= call.product.m &&
                        gathering.split.cols >= call.product.n;
  if (!is_whole) return with_movers(gathering, level3::size_of(call.type), device);
  join_lines(call, gathering);
  for (Placement* placement : {&gathering.a, &gathering.b, &gathering.c})
    space_for_warps(*placement, device);
  const EntryPacker packer{call, gathering};
  const int entries = packer.most_entries(size, device), warps = size.threads / kWarpThreads;
  const int tasks = gathering.row_tasks.value * gathering.col_tasks.value;
  // Tasks differ in size, so warps take whole entries where there are enough.
  const int at_once =
      tasks == 1
          ? std::min(entries, warps)
          : std::gcd(warps, static_cast<int>(std::bit_floor(static_cast<unsigned>(entries))));
  gathering.warps = Divisor::of(std::min(warps, tasks * at_once));
  packer.pack(entries, at_once);
  return with_movers(gathering, level3::size_of(call.type), device);
}

Gathering gather_for_transpose(const UniformProduct& shape, int element_bytes, BlockSize size,
                               const DeviceInfo& device) {
  // Rows of the result stay whole where they can, since then no sector of it is cut.
  constexpr int kLeastSide = 16;
  const int elements =
      std::max(kLeastSide * kLeastSide, size.kib * kTileBytesPerKib / element_bytes);
  const int side = static_cast<int>(std::sqrt(elements));
  const int for_all_rows = elements / std::max(kLeastSide, shape.m);
  const int most_cols = std::max(for_all_rows, shape.n <= 2 * side ? 2 * side : side);
  // Short lines take more room than their elements, unless they have no gaps.
  const bool is_whole = std::max(shape.a.span, shape.c.span) == std::int64_t{shape.m} * shape.n &&
                        shape.c.span <= elements;
  const int cols = is_whole ? shape.n : level3::tile_of(shape.n, most_cols, kLeastSide);
  const int most_rows = std::max(kLeastSide, elements / std::max(kLeastSide, cols));
  const int rows = is_whole ? shape.m : level3::tile_of(shape.m, most_rows, kLeastSide);
  const level3::Split tile{.rows = rows, .cols = cols};
  Gathering gathering{.warps = Divisor::of(size.threads / kWarpThreads),
                      .a = tile_placement(shape.a, shape, element_bytes, tile, device),
                      .c = tile_placement(shape.c, shape, element_bytes, tile, device)};
  gathering.b = gathering.a;
  const int each = gathering.a.entry_pitch + gathering.c.entry_pitch + kAddressBytes;
  const std::int64_t share = divide_up(shape.batch_count, 4 * std::max(1, device.multiprocessors));
  const int entries =
      rows < shape.m || cols < shape.n
          ? 1
          : static_cast<int>(std::clamp<std::int64_t>(size.kib * 1024 / each, 1, share));
  gathering.split = level3::split_of(shape.batch_count, shape.m, shape.n, entries, rows, cols);
  // Long strips repay what a warp does for each.
  const auto steps = [&](int along, int across) {
    return divide_up(entries * divide_up(across, kStripWidth), gathering.warps.value) *
           (8 + divide_up(along, kWarpThreads / kStripWidth));
  };
  gathering.has_strips_of_rows = steps(cols, rows) < steps(rows, cols);
  gathering.col_tasks =
      Divisor::of(divide_up(gathering.has_strips_of_rows ? rows : cols, kStripWidth));
  gathering.c.offset = round_up(entries * gathering.a.entry_pitch, level3::kCacheLineBytes);
  gathering.addresses_offset = gathering.c.offset + entries * gathering.c.entry_pitch;
  gathering.shared_bytes = gathering.addresses_offset + entries * kAddressBytes + kCounterBytes;
  // Short lines are padded, so a tile may take twice what it aims at.
  if (static_cast<std::size_t>(gathering.shared_bytes) > device.shared_bytes_per_block &&
      size.kib > 1)
    return gather_for_transpose(shape, element_bytes, {size.threads, size.kib * 3 / 4}, device);
  return with_movers(gathering, element_bytes, device);
}

}  // namespace gbio::detail::ragged
