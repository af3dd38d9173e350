#include "host/blas/reduce_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "host/blas/call.hpp"

namespace gbio::detail::blas {
namespace {

constexpr int kThreads = 128;
constexpr int kTileKib = 16;
constexpr int kDirectThreads = 256;

// Long results are cut until there are about this many threads for each multiprocessor, so that
// the last wave of blocks is a small share of the time.
constexpr int kThreadsPerMultiprocessor = 8192;
// Less than this is not worth a second launch.
constexpr int kLeastTilesPerPart = 2;
constexpr int kLeastItemsPerLane = 64;
constexpr std::int64_t kMostPartItems = std::int64_t{1} << 30;
// Keeps Staging::row_reciprocal exact.
constexpr std::int64_t kMostResultsPerTile = 1 << 14;

// The power of two at or below `wanted`, kept within [1, most].
int lanes_near(std::int64_t wanted, int most) {
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(wanted, 1, most)));
}

int bits_of(int power_of_two) { return std::countr_zero(static_cast<unsigned>(power_of_two)); }

std::int64_t span_of(const Strided& operand, const Index& box) {
  const Index& step = operand.step;
  return 1 + (box.entry - 1) * std::abs(step.entry) + (box.row - 1) * std::abs(step.row) +
         (box.item - 1) * std::abs(step.item);
}

Window window_of(const Strided& operand, const Index& tile, std::size_t offset) {
  const auto step = [&](std::int64_t Index::*axis) {
    return tile.*axis > 1 ? static_cast<int>(operand.step.*axis) : 0;
  };
  return {{step(&Index::entry), step(&Index::row), step(&Index::item)}, static_cast<int>(offset)};
}

}  // namespace

bool ReducePlanner::has_aligned_rows() const {
  const auto aligned = [&](const Strided& operand) {
    const std::int64_t steps = (operand.step.entry | operand.step.row) * element_bytes_;
    return operand.step.item == 1 && misalignment(operand) == 0 && steps % kPackBytes == 0;
  };
  return aligned(problem_.a) && (!is_product() || aligned(problem_.x));
}

bool ReducePlanner::reads_across_results() const {
  const Index& step = problem_.a.step;
  const std::int64_t between = std::abs(problem_.extent.row > 1 ? step.row : step.entry);
  return between != 0 && between < std::abs(step.item);
}

int ReducePlanner::results_per_group() const {
  if (x_varies_by_row()) return 1;
  const int pack = kPackBytes / element_bytes_;
  const bool by_rows = problem_.extent.row > 1;
  const auto axis = by_rows ? &Index::row : &Index::entry;
  const auto in_packs = [&](const Strided& operand) {
    const std::int64_t others = operand.step.item | (by_rows ? operand.step.entry : 0);
    return operand.step.*axis == 1 && misalignment(operand) == 0 &&
           ((others | problem_.extent.*axis) & (pack - 1)) == 0;
  };
  return in_packs(problem_.a) && (by_rows || !is_product() || in_packs(problem_.x)) ? pack : 1;
}

std::int64_t ReducePlanner::staged_elements(const Index& box) const {
  return span_of(problem_.a, box) + (is_product() ? span_of(problem_.x, box) : 0);
}

// Grows a box along the items, the rows and the entries in turn, until the memory is used up.
Index ReducePlanner::tile_of(int tile_kib) const {
  const std::int64_t capacity = tile_kib * 1024 / element_bytes_;
  Index tile{1, 1, 1};
  for (const auto axis : {&Index::item, &Index::row, &Index::entry}) {
    const std::int64_t step = std::abs(problem_.a.step.*axis) + std::abs(problem_.x.step.*axis);
    const std::int64_t room = step == 0 ? capacity : 1 + (capacity - staged_elements(tile)) / step;
    const std::int64_t most = axis == &Index::item ? capacity : kMostResultsPerTile / tile.row;
    tile.*axis = std::min({problem_.extent.*axis, room, most});
    if (tile.*axis < problem_.extent.*axis) break;
  }
  // Successive tiles of a row keep its alignment, and the turn of the lanes.
  if (tile.item < problem_.extent.item) tile.item -= tile.item % kThreads;
  return tile;
}

bool ReducePlanner::is_dense(const Index& tile, int tile_kib) const {
  if (tile.item == 0) return false;
  const Index& extent = problem_.extent;
  const std::int64_t used = tile.entry * (tile.row + (is_product() ? 1 : 0)) * tile.item;
  const bool whole =
      tile.entry == extent.entry && tile.row == extent.row && tile.item == extent.item;
  return staged_elements(tile) <= 2 * used &&
         (whole || 4 * used * element_bytes_ >= tile_kib * 1024);
}

bool ReducePlanner::can_stage(int tile_kib) const {
  return results() > 0 && problem_.extent.item > 0 && !x_varies_by_row() &&
         is_dense(tile_of(tile_kib), tile_kib);
}

int ReducePlanner::staged_lanes(int threads, const Index& tile) const {
  const bool wide = has_aligned_rows() && tile.item * element_bytes_ >= kPackBytes;
  const int access_bytes = wide ? kPackBytes : element_bytes_;
  const std::int64_t accesses = tile.item * element_bytes_ / access_bytes;
  // Rows that are a multiple of some banks apart collide in them, unless a group covers those
  // banks.
  const Index& step = problem_.a.step;
  const std::int64_t between = (tile.row > 1 ? step.row : step.entry) * element_bytes_;
  const std::int64_t banks = std::min<std::int64_t>(between & -between, 128);
  const std::int64_t for_banks = banks / (wide ? 2 * kPackBytes : 4 * element_bytes_);
  const std::int64_t for_threads = threads / (tile.entry * tile.row);
  return lanes_near(std::min(std::max(for_threads, for_banks), accesses), threads);
}

int ReducePlanner::direct_lanes(int threads) const {
  const Index& extent = problem_.extent;
  if (!reads_across_results()) return lanes_near(divide_up(extent.item, 4), threads);
  // A warp should span as many adjacent results as there are.
  const int adjacent =
      lanes_near((extent.row > 1 ? extent.row : extent.entry) / results_per_group(), 32);
  return lanes_near(
      std::max<std::int64_t>(extent.item / 32, std::min<std::int64_t>(32 / adjacent, extent.item)),
      threads / adjacent);
}

ReducePolicy ReducePlanner::fitted(int threads, int tile_kib) const {
  return {threads, tile_kib > 0 ? staged_lanes(threads, tile_of(tile_kib)) : direct_lanes(threads),
          tile_kib};
}

ReducePolicy ReducePlanner::defaults() const {
  if (!can_stage(kTileKib)) return fitted(kDirectThreads, 0);
  // A tile with only a row or two of a matrix would stage x again for each, or the other rows.
  constexpr int kLongRowLanes = 64;
  const bool has_long_rows = tile_of(kTileKib).row < std::min<std::int64_t>(3, problem_.extent.row);
  if (has_long_rows) return {kThreads, kLongRowLanes, 0};
  // Many lanes of a group would meet in two banks, while direct reads take whole sectors.
  const ReducePolicy staged = fitted(kThreads, kTileKib);
  const bool crowds_banks = staged.lanes >= 8 && reads_across_results() &&
                            problem_.a.step.item * element_bytes_ % 64 == 0;
  return crowds_banks ? fitted(kDirectThreads, 0) : staged;
}

void ReducePlanner::plan(const ReducePolicy& policy, Plan& plan) const { launch(policy, 0, plan); }

void ReducePlanner::plan_reproducibly(Plan& plan) const {
  constexpr std::int64_t kLeastPartItems = 1 << 14;
  constexpr std::int64_t kMostParts = 1 << 13;
  const std::int64_t items = problem_.extent.item;
  const std::int64_t part_items = round_up(divide_up(items, kMostParts), kLeastPartItems);
  const int lanes = lanes_near(items / (items < 1024 ? 8 : 16), kThreads);
  const bool staged = can_stage(kTileKib);
  launch({staged ? kThreads : kMaxReduceThreads, lanes, staged ? kTileKib : 0},
         std::clamp(part_items, kLeastPartItems, kMostPartItems), plan);
}

// Lays the operands out in shared memory from `offset` on, and returns where they end.
std::size_t ReducePlanner::place_tile(const Index& tile, std::size_t offset,
                                      Staging& staging) const {
  const auto place = [&](const Strided& operand) {
    const Window window = window_of(operand, tile, offset);
    offset += round_up(span_of(operand, tile) * element_bytes_, kLineBytes) + kLineBytes;
    return window;
  };
  staging.tile = {static_cast<int>(tile.entry), static_cast<int>(tile.row),
                  static_cast<int>(tile.item)};
  staging.a = place(problem_.a);
  if (is_product()) staging.x = place(problem_.x);
  staging.tiles_per_entry = WideDivisor{divide_up(problem_.extent.row, tile.row)};
  staging.row_reciprocal = static_cast<std::uint32_t>(divide_up(std::int64_t{1} << 31, tile.row));
  return offset;
}

bool ReducePlanner::is_short(const ReducePolicy& policy) const {
  return policy.tile_kib == 0 && policy.lanes == 1 && is_product() && results_per_group() == 1 &&
         element_bytes_ <= kMostShortBytes && problem_.extent.item <= kMostShortItems;
}

ReducePlanner::Cut ReducePlanner::cut_of(const ReducePolicy& policy, const Index& tile,
                                         int multiprocessors) const {
  const Index& extent = problem_.extent;
  const bool staged = policy.tile_kib > 0;
  const std::int64_t per_block = std::int64_t{policy.threads / policy.lanes} *
                                 (is_short(policy) ? kShortProducts : results_per_group());
  const std::int64_t tiles =
      staged ? divide_up(extent.entry, tile.entry) * divide_up(extent.row, tile.row)
             : divide_up(results(), per_block);
  if (tiles == 0) return {};
  const std::int64_t grain = staged ? tile.item : policy.lanes;
  std::int64_t least = grain * (staged ? kLeastTilesPerPart : kLeastItemsPerLane);
  // Once the second launch is paid for, smaller parts fill the device more evenly.
  if (!staged && extent.item > least) least /= 2;
  const std::int64_t wanted_parts =
      kThreadsPerMultiprocessor / policy.threads * multiprocessors / tiles;
  const std::int64_t share = divide_up(extent.item, std::max<std::int64_t>(wanted_parts, 1));
  return {tiles, round_up(std::clamp(share, least, kMostPartItems), grain)};
}

bool ReducePlanner::cuts_results(const ReducePolicy& policy, const DeviceInfo& device) const {
  const Index tile = policy.tile_kib > 0 ? tile_of(policy.tile_kib) : Index{};
  const Cut cut = cut_of(policy, tile, device.multiprocessors);
  return cut.tiles > 0 && cut.part_items < problem_.extent.item;
}

void ReducePlanner::launch(const ReducePolicy& policy, std::int64_t fixed_part_items,
                           Plan& plan) const {
  const bool staged = policy.tile_kib > 0;
  ReduceArgs args{.problem = problem_, .lane_bits = bits_of(policy.lanes)};
  if (!staged && reads_across_results()) args.spread_bits = bits_of(policy.threads / policy.lanes);
  std::size_t shared_bytes = exchange_bytes(policy.threads, args.lane_bits, args.spread_bits);
  const Index tile = staged ? tile_of(policy.tile_kib) : Index{};
  if (staged) {
    shared_bytes = place_tile(tile, shared_bytes, args.staging);
    args.staging.wide = fixed_part_items == 0 && has_aligned_rows();
  }

  const auto [tiles, part_items] = cut_of(policy, tile, plan.device().multiprocessors);
  if (tiles > 0) {
    args.part_items = fixed_part_items > 0 ? fixed_part_items : part_items;
    args.parts = std::max<std::int64_t>(1, divide_up(problem_.extent.item, args.part_items));
    args.rows = WideDivisor{problem_.extent.row};
    args.tiles = WideDivisor{tiles};
  }
  if (args.parts > 1) args.partials = plan.scratch<char>(results() * args.parts * kMaxFoldBytes);

  plan.launch(staged             ? staged_kernel(problem_.op, type_)
              : is_short(policy) ? short_product_kernel(type_)
                                 : direct_kernel(problem_.op, type_, results_per_group() > 1),
              {grid_of(tiles * args.parts), {static_cast<unsigned>(policy.threads)}, shared_bytes},
              args);
  launch_merge(args, plan);
}

void ReducePlanner::launch_merge(ReduceArgs& args, Plan& plan) const {
  const int lanes = lanes_near(args.parts, kMaxReduceThreads);
  const int threads = std::max(lanes, kThreads);
  args.lane_bits = bits_of(lanes);
  args.spread_bits = 0;
  const std::int64_t blocks = args.parts > 1 ? divide_up(results(), threads / lanes) : 0;
  plan.launch(merge_kernel(problem_.op, type_),
              {grid_of(blocks),
               {static_cast<unsigned>(threads)},
               static_cast<std::size_t>(exchange_bytes(threads, args.lane_bits, 0))},
              args);
}

}  // namespace gbio::detail::blas
