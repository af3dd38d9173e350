#include "host/poa/gpu/chunk.hpp"

#include <algorithm>
#include <cmath>

#include "host/poa/graph_builder.hpp"
#include "host/poa/launch.hpp"
#include "host/poa/sequence.hpp"
#include "host/poa/validate.hpp"

namespace gbio::detail::poa {
namespace {

Weighting weighting_of(const PoaSequence& sequence) {
  if (!sequence.weights.empty()) return Weighting::words;
  if (!sequence.qualities.empty()) return Weighting::qualities;
  if (sequence.weight > kMaxPhred) return Weighting::words;
  return sequence.weight == 1 ? Weighting::none : Weighting::qualities;
}

std::int32_t within_reach(std::int64_t room) {
  return static_cast<std::int32_t>(std::min(room, greatest_nodes(kPoaMaxLength)));
}

}  // namespace

Item measure(const PoaWindow& window, std::int64_t index, const PoaOptions& options) {
  Item item{.index = index};
  std::int64_t longest = 0;
  for_each_used(window, options, [&](const PoaSequence& sequence) {
    ++item.sequences;
    item.bases += std::ssize(sequence.bases);
    longest = std::max<std::int64_t>(longest, std::ssize(sequence.bases));
    item.weighting = std::max(item.weighting, weighting_of(sequence));
  });
  item.longest = static_cast<std::int32_t>(std::min(longest, kPoaMaxLength));
  // Errors repeat, so graphs grow ever more slowly with depth. This holds up to about 20% of them.
  const double growth = 0.75 * std::sqrt(static_cast<double>(item.bases) * item.longest);
  item.nodes = within_reach(std::min(item.bases, longest + 64 + static_cast<std::int64_t>(growth)));
  item.slot = within_reach(longest + longest / 4 + 32);
  return item;
}

bool enlarge(Item& item, const PoaOutcome& outcome) {
  item.is_retry = true;
  if (outcome.status == PoaStatus::output_too_small) {
    item.slot = outcome.length;
    return true;
  }
  const std::int32_t before = item.nodes;
  item.nodes = within_reach(2 * std::int64_t{before});
  return outcome.status == PoaStatus::too_large && item.nodes > before;
}

Arrays::Arrays(const Totals& totals, bool with_trace, std::byte* memory) {
  static const DeviceInfo kAnyDevice;
  Plan carver{kAnyDevice, memory};
  const auto place = [&]<class T>(Span<T>& array, std::int64_t count) {
    array = {carver.scratch<T>(count), count};
  };
  place(window_offsets_, totals.windows + 1);
  place(sequence_offsets_, totals.sequences + 1);
  place(slot_offsets_, totals.windows + 1);
  place(spans_, totals.sequences);
  place(bases_, totals.bases);
  place(qualities_, totals.weighting == Weighting::qualities ? totals.bases : 0);
  place(weights_, totals.weighting == Weighting::words ? totals.bases : 0);
  input_bytes_ = carver.scratch_bytes();
  place(outcomes_, totals.windows);
  place(consensus_, totals.slots);
  place(coverage_, totals.slots);
  if (with_trace) {
    trace_ = {
        carver.scratch<std::int32_t>(totals.bases), carver.scratch<std::int32_t>(totals.bases),
        carver.scratch<std::int32_t>(totals.slots), carver.scratch<std::uint8_t>(totals.sequences)};
  }
  bytes_ = carver.scratch_bytes();
}

PoaInput Arrays::input() const {
  return {window_offsets_, sequence_offsets_, bases_, qualities_, weights_, spans_};
}

void Arrays::pack(const PoaWindow& window, const Item& item, const Totals& before,
                  const PoaOptions& options) const {
  if (before.windows == 0) window_offsets_[0] = sequence_offsets_[0] = slot_offsets_[0] = 0;
  std::int64_t next = before.sequences;
  std::int64_t offset = before.bases;
  for_each_used(window, options, [&](const PoaSequence& sequence) {
    std::ranges::copy(sequence.bases, bases_.data() + offset);
    pack_weights(sequence, offset);
    spans_[next] = sequence.span;
    offset += std::ssize(sequence.bases);
    sequence_offsets_[++next] = offset;
  });
  slot_offsets_[before.windows + 1] = before.slots + item.slot;
  window_offsets_[before.windows + 1] = next;
}

void Arrays::pack_weights(const PoaSequence& sequence, std::int64_t offset) const {
  const Oriented given{sequence, Strand::given};
  if (!weights_.empty()) {
    for (std::int32_t at = 0; at < given.size(); ++at) {
      weights_[offset + at] = static_cast<std::uint32_t>(given.weight(at));
    }
  } else if (!sequence.qualities.empty()) {
    std::ranges::copy(sequence.qualities, qualities_.data() + offset);
  } else if (!qualities_.empty()) {
    std::fill_n(qualities_.data() + offset, given.size(),
                static_cast<char>(sequence.weight + kPhredOffset));
  }
}

PoaResult Arrays::unpack(std::int64_t place, const PoaWindow& window,
                         const PoaOptions& options) const {
  const PoaOutcome& outcome = outcomes_[place];
  const std::int64_t slot = slot_offsets_[place];
  const std::uint32_t* coverage = coverage_.data() + slot;
  PoaResult result{.consensus = std::string(consensus_.data() + slot, outcome.length),
                   .coverage = {coverage, coverage + outcome.length},
                   .sequences_used = outcome.sequences_used,
                   .cells = outcome.cells,
                   .touched_band_edge = outcome.touched_band_edge};
  if (!options.graph) return result;

  const std::int64_t first = window_offsets_[place];
  const std::int64_t begin = sequence_offsets_[first];
  const std::int64_t bases = sequence_offsets_[window_offsets_[place + 1]] - begin;
  const std::int32_t* path = trace_.consensus + slot;
  const std::int32_t* slot_end = trace_.consensus + slot_offsets_[place + 1];
  result.graph = build_graph(window, options,
                             {{trace_.nodes + begin, bases},
                              {trace_.partners + begin, bases},
                              {path, std::find(path, slot_end, -1) - path},
                              {trace_.reversed + first, outcome.sequences_used}});
  return result;
}

}  // namespace gbio::detail::poa
