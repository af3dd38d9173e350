#include "host/poa/launch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "host/runtime/message.hpp"
#include "host/runtime/occupancy.hpp"
#include "host/runtime/policy.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail::poa {
namespace {

// The steps on the graph work in whole chunks, and so touch a little more than there is.
constexpr int kSlack = 160;
constexpr int kMaxBandLanes = 256;
// Paths stray further from the diagonal in longer windows.
constexpr int kLongLength = 2048;
// Each of a warp's lanes has two columns in a word.
constexpr int kColumnsPerLaneWord = 64;
constexpr int kStripColumns = kColumnsPerLaneWord * kMaxLaneWords;
// Blocks get shared memory in these units.
constexpr int kSharedUnit = 128;
// With linear gaps, this much shared memory gains more as L1 cache for the traceback.
constexpr int kCacheBytes = 32 * 1024;

Recurrence recurrence_for(const PoaOptions& options) {
  const GapModel model = resolve(options.scores).model;
  if (model == GapModel::convex) return Recurrence::convex;
  if (model == GapModel::affine) return Recurrence::affine;
  return options.mode == PoaMode::global ? Recurrence::tilted : Recurrence::linear;
}

Capacity capacity_for(const PoaLimits& limits) {
  const std::int64_t most = greatest_nodes(limits.max_length);
  const std::int64_t nodes =
      std::min(limits.max_nodes != 0 ? limits.max_nodes : 4 * limits.max_length, most);
  // The deeper a graph, the more of its rows have a far successor.
  const std::int64_t far_rows =
      nodes * std::clamp<std::int64_t>(nodes / limits.max_length, 2, 12) / 96;
  return {static_cast<int>(limits.max_length), static_cast<int>(nodes),
          static_cast<int>(std::min(3 * nodes, most)), static_cast<int>(far_rows + 16)};
}

int whole_shared_units(int bytes) { return bytes / kSharedUnit * kSharedUnit; }

int widest_row_bytes(Recurrence recurrence) {
  return row_words(kMaxLaneWords, gap_planes(recurrence)) * 32 * static_cast<int>(sizeof(Word));
}

int team_shared_bytes(Recurrence recurrence, const PoaPolicy& policy) {
  return shared_bytes(recurrence, policy.warps, policy.ring_bytes);
}

int clamp_to_int(std::int64_t value) {
  return static_cast<int>(std::min<std::int64_t>(value, INT32_MAX));
}

const PairTable* plan_pair_table(const ScoreMatrix& matrix, int lift, Plan& plan) {
  PairTable table{};
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    table.letters[byte] = matrix.index_of(static_cast<char>(byte));
  }
  std::ranges::fill(table.scores, -1);
  for (int node = 0; node < matrix.size(); ++node) {
    for (int base = 0; base < matrix.size(); ++base) {
      table.scores[node * PairTable::kPitch + base] =
          static_cast<std::int8_t>(matrix.at(base, node));
    }
    for (unsigned code = 0; code < 4; ++code) {
      const int score = matrix.at(table.letters[base_of(code)], node) + lift;
      table.packed_keys[node] |= (score & 0xFFU) << 8 * code;
    }
  }
  auto* const on_device = plan.scratch<std::byte>(sizeof table);
  for (std::size_t at = 0; at < sizeof table; at += PairTablePart::kBytes) {
    PairTablePart part{on_device + at};
    std::memcpy(part.bytes, reinterpret_cast<const std::byte*>(&table) + at, sizeof part.bytes);
    plan.launch(pair_table_kernel(), {{1}, {PairTablePart::kBytes}}, part);
  }
  return reinterpret_cast<const PairTable*>(on_device);
}

}  // namespace

std::int64_t greatest_nodes(std::int64_t max_length) { return kMaxGraphSize - kSlack - max_length; }

std::int64_t class_length(std::int64_t length) {
  if (length <= kShortLength) return length;
  return std::max<std::int64_t>(length * 512 / kStripColumns + 1, kShortLength + 1);
}

Launcher::Launcher(const PoaOptions& options, const PoaLimits& limits, std::int64_t windows)
    : options_(options),
      recurrence_(recurrence_for(options)),
      capacity_(capacity_for(limits)),
      max_scratch_bytes_(limits.max_scratch_bytes),
      windows_(windows) {}

TuningKey Launcher::key() const {
  constexpr std::array kNames = {"global_linear", "linear", "affine", "convex"};
  TuningKey key{"poa", 3};
  key.add("recurrence", kNames.at(static_cast<std::size_t>(recurrence_)))
      .add("banded", options_.banded ? 1 : 0)
      .add_bucket("length", class_length(capacity_.length))
      .add_bucket("windows", std::min<std::int64_t>(windows_, 8192));
  return key;
}

// As many as there are narrow strips. The narrowest pay only for the costliest recurrence.
int Launcher::useful_warps() const {
  if (options_.banded) return 2;  // The second one is for layers that leave the band.
  const int lane_words = recurrence_ == Recurrence::convex ? kNarrowLaneWords : kMediumLaneWords;
  return std::min(capacity_.length / (kColumnsPerLaneWord * lane_words) + 1, kMaxWarps);
}

PoaPolicy Launcher::raised(PoaPolicy policy, int PoaPolicy::*member, std::int64_t most,
                           const DeviceInfo& device) const {
  policy.*member = static_cast<int>(std::max<std::int64_t>(most, 1));
  while (policy.*member > 1 && why_unusable(policy, device)) --(policy.*member);
  return policy;
}

// One warp for each window wastes the least. More are for long windows, when they or memory are
// few.
PoaPolicy Launcher::default_policy(const DeviceInfo& device) const {
  const bool has_linear_gaps = gap_planes(recurrence_) == 0;
  const bool is_short = capacity_.length <= kShortLength;
  const int for_warps = static_cast<int>(device.shared_bytes_per_multiprocessor) -
                        (has_linear_gaps ? kCacheBytes : 0);
  const int share = whole_shared_units(for_warps / resident_warps(recurrence_));
  const auto ring_within = [&](int bytes) {
    const int for_scan =
        round_up(scan_bytes(kShortestSeed) - plans_bytes(recurrence_), kSharedUnit);
    return std::max({whole_shared_units(bytes), widest_row_bytes(recurrence_), for_scan});
  };
  PoaPolicy policy{
      .warps = 1,
      .teams = 1,
      .ring_bytes = ring_within(share - kReservedSharedBytes - shared_bytes(recurrence_, 1, 0)),
      .band_lanes = is_short ? 2 : (capacity_.length <= kLongLength ? 4 : 16)};
  const std::int64_t spare =
      resident_windows(policy, device) / std::max<std::int64_t>(teams(policy, device), 1);
  if (spare <= 1 && is_short) {
    // Short windows have few layers that take long, so waiting for each other costs them little.
    policy.ring_bytes = ring_within(policy.ring_bytes / 2);
    return raised(policy, &PoaPolicy::teams, resident_warps(recurrence_) / 2, device);
  }
  if (capacity_.length < kStripColumns && recurrence_ != Recurrence::convex) return policy;
  policy = raised(policy, &PoaPolicy::warps, std::min<std::int64_t>(spare, useful_warps()), device);
  return policy.warps > resident_warps(recurrence_) / 4 ? with_fewest_waves(policy, device)
                                                        : policy;
}

// A multiprocessor holds so few large teams that the last wave of windows may leave most of the
// device idle. A window's time is taken to fall with its warps.
PoaPolicy Launcher::with_fewest_waves(PoaPolicy policy, const DeviceInfo& device) const {
  const auto time = [&](const PoaPolicy& tried) {
    const std::int64_t at_once = std::max<std::int64_t>(teams(tried, device), 1);
    return static_cast<double>(divide_up(windows_, at_once)) / tried.warps;
  };
  PoaPolicy best = policy;
  for (policy.warps = resident_warps(recurrence_) / 4; policy.warps <= useful_warps();
       ++policy.warps) {
    if (!why_unusable(policy, device) && time(policy) < time(best)) best = policy;
  }
  return best;
}

Params Launcher::default_params(const DeviceInfo& device) const {
  return to_params(default_policy(device));
}

std::vector<Params> Launcher::variants(const DeviceInfo& device) const {
  const PoaPolicy usual = default_policy(device);
  std::vector<PoaPolicy> all{usual};
  const auto vary = [&](int PoaPolicy::*member, int value) {
    PoaPolicy policy = usual;
    policy.*member = value;
    if (policy.warps > 1) policy.teams = 1;
    if (std::ranges::count(all, policy) == 0 && !why_unusable(policy, device))
      all.push_back(policy);
  };
  for (const int warps : {1, 2, 3, 4, 5, 8}) {
    vary(&PoaPolicy::warps, std::min(warps, useful_warps() + 1));
  }
  for (const int teams : {1, 4, resident_warps(recurrence_) / 2}) vary(&PoaPolicy::teams, teams);
  for (const int quarters : {2, 3, 6}) {
    vary(&PoaPolicy::ring_bytes, whole_shared_units(usual.ring_bytes * quarters / 4));
  }
  // The best band_lanes depends on the reads and not on the GPU, so no record should change it.
  return to_params(all);
}

std::optional<std::string> Launcher::why_unusable(const Params& params,
                                                  const DeviceInfo& device) const {
  if (auto reason = why_malformed<PoaPolicy>(params)) return reason;
  return why_unusable(from_params<PoaPolicy>(params), device);
}

std::optional<std::string> Launcher::why_unusable(const PoaPolicy& policy,
                                                  const DeviceInfo& device) const {
  const auto [warps, per_block, ring_bytes, band_lanes] = policy;
  if (per_block < 1 || per_block > (warps == 1 ? resident_warps(recurrence_) : 1)) {
    return concat("teams must be from 1 to ", resident_warps(recurrence_),
                  ", and 1 with several warps");
  }
  if (warps < 1 || warps > kMaxWarps) return concat("warps must be from 1 to ", kMaxWarps);
  if (ring_bytes < widest_row_bytes(recurrence_) || ring_bytes % 16 != 0) {
    return concat("ring_bytes must be a multiple of 16, from ", widest_row_bytes(recurrence_));
  }
  if (band_lanes < 2 || band_lanes > kMaxBandLanes ||
      !std::has_single_bit(static_cast<unsigned>(band_lanes))) {
    return concat("band_lanes must be a power of two from 2 to ", kMaxBandLanes);
  }
  const auto limit = static_cast<int>(device.shared_bytes_per_block);
  if (ring_bytes > limit || per_block * team_shared_bytes(recurrence_, policy) > limit) {
    return concat("a block has only ", limit, " bytes of shared memory");
  }
  if (warps > 1 && max_scratch_bytes_ != 0 && least_scratch_bytes(policy) > max_scratch_bytes_) {
    return "so many warps need more scratch memory than is allowed";
  }
  return std::nullopt;
}

// A team's arrays lie together, so that it needs few entries of the TLB.
std::size_t Launcher::lay_out(const PoaPolicy& policy, Job& job) const {
  std::size_t bytes = 0;
  const auto place = [&]<class T>(Offset<T>& array, std::size_t count) {
    array.bytes = bytes;
    bytes += (count * sizeof(T) + 127) / 128 * 128;
  };
  // A layer is added before the graph's size is checked.
  const std::size_t length = capacity_.length;
  const std::size_t rows = capacity_.nodes + kSlack;
  const std::size_t edges = capacity_.edges + kSlack;
  Scratch& scratch = job.scratch;
  for (auto& half : scratch.nodes) place(half, rows + length);
  for (auto& half : scratch.edges) place(half, edges + length);
  for (auto& bitmap : scratch.bitmaps) place(bitmap, (edges + length) / 32);
  place(scratch.facts, rows + length);
  place(scratch.backbone_rows, length);
  place(scratch.records, rows);
  place(scratch.briefs, rows);
  place(scratch.notes, rows);
  place(scratch.end_rows, rows);
  place(scratch.boundaries, rows);
  place(scratch.hits, length / kShortestSeed);
  place(scratch.anchors, length / kShortestSeed + 2);
  place(scratch.pieces, length / kShortestSeed + 1);
  place(scratch.paired_rows, length);
  place(scratch.deviations, length);
  place(scratch.rewritten_bases, length);
  place(scratch.row_map, rows);
  place(scratch.stack, edges + rows);
  place(scratch.visits, rows);
  place(scratch.picks, rows);

  const int planes = gap_planes(recurrence_);
  const std::size_t distant_rows = kSpillRows + 1 + capacity_.far_rows;
  place(scratch.distant_rows, distant_rows * policy.warps * row_words(kMaxLaneWords, planes) * 32);
  // A band may double. Graphs seldom fill their room, so long windows leave that to the spare rows,
  // and more of them fit the device.
  const int band_lanes = policy.band_lanes * (capacity_.length > kLongLength ? 1 : 2);
  const int exact_words = band_lanes * band_words(kMaxLaneWords, planes);
  const int sliding_words = options_.banded ? 32 * band_words(kSlidingLaneWords, planes) : 0;
  job.capacity.band_words = rows * std::max(exact_words, sliding_words);
  place(scratch.band, job.capacity.band_words);
  return bytes;
}

std::size_t Launcher::team_bytes(const PoaPolicy& policy) const {
  Job unused{};
  return lay_out(policy, unused);
}

std::size_t Launcher::least_scratch_bytes(const PoaPolicy& policy) const {
  const std::size_t table = options_.matrix ? sizeof(PairTable) + Plan::kScratchAlignment : 0;
  return team_bytes(policy) + table + 2 * Plan::kScratchAlignment;
}

std::size_t Launcher::least_scratch_bytes(const Params& params) const {
  return least_scratch_bytes(from_params<PoaPolicy>(params));
}

std::int64_t Launcher::resident_windows(const PoaPolicy& policy, const DeviceInfo& device) const {
  const int teams = policy.teams;
  const int by_registers = resident_warps(recurrence_) / (teams * policy.warps);
  const int by_shared_memory =
      blocks_by_shared_memory(device, teams * team_shared_bytes(recurrence_, policy));
  return std::int64_t{device.multiprocessors} * teams *
         std::clamp(by_shared_memory, 1, by_registers);
}

std::int64_t Launcher::resident_windows(const Params& params, const DeviceInfo& device) const {
  return resident_windows(from_params<PoaPolicy>(params), device);
}

std::int64_t Launcher::teams(const PoaPolicy& policy, const DeviceInfo& device) const {
  const std::size_t allowed =
      max_scratch_bytes_ != 0 ? max_scratch_bytes_ : device.memory_bytes / 4;
  const std::size_t further = allowed - std::min(allowed, least_scratch_bytes(policy));
  const auto affordable = static_cast<std::int64_t>(1 + further / team_bytes(policy));
  return std::min({windows_, resident_windows(policy, device), affordable});
}

// With other than linear gaps, layers differ too much in their time.
bool Launcher::has_convoys(const PoaPolicy& policy, int team_count,
                           const DeviceInfo& device) const {
  return policy.warps == 1 && policy.teams == 1 && gap_planes(recurrence_) == 0 &&
         team_count > device.multiprocessors;
}

Settings Launcher::settings(const PoaPolicy& policy) const {
  const std::int64_t depth = options_.max_depth != 0 ? options_.max_depth : INT32_MAX;
  return {
      .scoring = resolve(options_),
      .pairs = nullptr,
      .coverage = CoverageRule::of(options_),
      .mode = options_.mode,
      .max_sequences = clamp_to_int(std::int64_t{clamp_to_int(depth)} + 1),
      .trim = options_.trim,
      .plain = options_.plain,
      .either_strand = options_.either_strand,
      .banded = options_.banded,
      .warps = policy.warps,
      .teams = policy.teams,
      .team_shared_bytes = team_shared_bytes(recurrence_, policy),
      .lane_widths = capacity_.length < kColumnsPerLaneWord * kMediumLaneWords ? kForShortLayers
                                                                               : kForLongLayers,
      .ring_bytes = policy.ring_bytes,
      .band_lanes = policy.band_lanes,
      .credit = options_.either_strand
                    ? 0
                    : cut_into_seeds(0, kShortestSeed, resolve(options_), options_.mode).credit};
}

void Launcher::plan(const PoaInput& input, const PoaOutput& output, const TraceOutput& trace,
                    bool has_packed_bases, const Params& params, Plan& plan) const {
  const auto policy = from_params<PoaPolicy>(params);
  const auto data_or_null = [](auto span) { return span.empty() ? nullptr : span.data(); };
  const auto bytes = [&](Span<const char> text) {
    return reinterpret_cast<const std::uint8_t*>(data_or_null(text));
  };
  const bool has_ranges = input.sequence_offsets.empty();
  const Span<const char> text = has_ranges ? input.sequences.text : input.bases;
  const std::int64_t sequences =
      has_ranges ? input.sequences.size() : input.sequence_offsets.size() - 1;
  Job job{.input = {input.window_offsets.data(), data_or_null(input.sequence_offsets), bytes(text),
                    input.weights.empty() ? bytes(input.qualities) : nullptr,
                    data_or_null(input.weights), data_or_null(input.spans), text.size(),
                    clamp_to_int(sequences), clamp_to_int(windows_), plan.scratch<unsigned>(1),
                    data_or_null(input.sequences.ranges), data_or_null(options_.min_coverages)},
          .output = {output.offsets.data(), output.consensus.data(), data_or_null(output.coverage),
                     output.outcomes.data(), output.consensus.size()},
          .trace = trace,
          .settings = settings(policy),
          .capacity = capacity_};
  job.settings.has_packed_bases = has_packed_bases;
  if (options_.matrix) {
    const int lift = pair_lift(recurrence_, job.settings.scoring);
    job.settings.pairs = plan_pair_table(*options_.matrix, lift, plan);
  }
  job.settings.team_count = static_cast<int>(teams(policy, plan.device()));
  job.settings.is_crowded =
      policy.warps == 1 && job.settings.team_count > 4 * plan.device().multiprocessors;
  job.settings.has_convoys = has_convoys(policy, job.settings.team_count, plan.device());
  job.team_bytes = lay_out(policy, job);
  job.memory = plan.scratch<std::byte>(job.settings.team_count * job.team_bytes);
  const auto per_block = static_cast<unsigned>(job.settings.teams);
  plan.fill(job.input.next_window, 1, 0);
  plan.launch(consensus_kernel(recurrence_),
              {{(job.settings.team_count + per_block - 1) / per_block},
               {32 * per_block * job.settings.warps},
               std::size_t{per_block} * job.settings.team_shared_bytes},
              job);
}

}  // namespace gbio::detail::poa
