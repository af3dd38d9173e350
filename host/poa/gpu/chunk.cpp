#include "host/poa/gpu/chunk.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/poa/gpu/packing.hpp"
#include "host/poa/graph_builder.hpp"
#include "host/poa/launch.hpp"
#include "host/poa/sequence.hpp"
#include "host/poa/validate.hpp"

namespace gbio::detail::poa {
namespace {

constexpr std::int64_t kSampledSequences = 3;

Weighting weighting_of(const PoaSequence& sequence) {
  if (!sequence.weights.empty()) return Weighting::words;
  if (!sequence.qualities.empty()) return Weighting::qualities;
  if (sequence.weight > kMaxPhred) return Weighting::words;
  return sequence.weight == 1 ? Weighting::none : Weighting::qualities;
}

std::int32_t within_reach(std::int64_t room) {
  return static_cast<std::int32_t>(std::min(room, greatest_nodes(kPoaMaxLength)));
}

void give_room(Item& item, std::int64_t longest) {
  item.longest = static_cast<std::int32_t>(std::min(longest, kPoaMaxLength));
  // Errors repeat, so graphs grow ever more slowly with depth. This holds up to about 20% of them.
  const double growth = 0.75 * std::sqrt(static_cast<double>(item.bases) * item.longest);
  item.nodes = within_reach(std::min(item.bases, longest + 64 + static_cast<std::int64_t>(growth)));
  item.slot = within_reach(longest + longest / 4 + 32);
}

}  // namespace

bool Uploaded::holds(const PoaSequence& sequence) const {
  const auto offset_in = [](const UploadedText& text, std::string_view part) {
    return reinterpret_cast<std::uintptr_t>(part.data()) -
           reinterpret_cast<std::uintptr_t>(text.host.data());
  };
  const std::uintptr_t offset = offset_in(bases, sequence.bases);
  const auto size = static_cast<std::uintptr_t>(bases.host.size());
  if (offset > size || sequence.bases.size() > size - offset) return false;
  if (qualities.host.empty()) return weighting_of(sequence) == Weighting::none;
  return qualities.device != nullptr && qualities.host.size() == bases.host.size() &&
         sequence.weights.empty() && !sequence.qualities.empty() &&
         offset_in(qualities, sequence.qualities) == offset;
}

Item measure(const PoaWindow& window, const PoaOptions& options, const Uploaded& uploaded) {
  // A trace is laid out like the bases, so windows that are traced must not share any.
  Item item{.is_uploaded = uploaded.bases.device != nullptr && !options.graph};
  std::int64_t longest = 0;
  for_each_used(window, options, [&](const PoaSequence& sequence) {
    ++item.sequences;
    item.bases += std::ssize(sequence.bases);
    longest = std::max<std::int64_t>(longest, std::ssize(sequence.bases));
    item.weighting = std::max(item.weighting, weighting_of(sequence));
    item.is_uploaded = item.is_uploaded && uploaded.holds(sequence);
  });
  give_room(item, longest);
  return item;
}

void prefetch_for_guess(const PoaWindow& window) {
  for (std::int64_t at = 0; at <= kSampledSequences && at < std::ssize(window); ++at) {
    __builtin_prefetch(&window[at]);
  }
}

Item guess(const PoaWindow& window, const PoaOptions& options) {
  std::int64_t sequences = std::ssize(window);
  if (options.max_depth > 0) sequences = std::min(sequences - 1, options.max_depth) + 1;
  Item item{.sequences = static_cast<std::int32_t>(sequences)};
  if (sequences == 0) return item;
  const std::int64_t backbone = std::ssize(window[0].bases);
  std::int64_t layer = 0;
  item.weighting = weighting_of(window[0]);
  for (std::int64_t at = 1; at < std::min(sequences, kSampledSequences); ++at) {
    layer = std::max<std::int64_t>(layer, std::ssize(window[at].bases));
    item.weighting = std::max(item.weighting, weighting_of(window[at]));
  }
  item.bases = backbone + (sequences - 1) * layer;
  give_room(item, std::max(backbone, layer));
  item.slot += item.slot / 4;  // Later sequences may be longer.
  return item;
}

std::size_t text_bytes(const Item& item) {
  constexpr std::array<std::size_t, 3> kBytesOfWeight{0, 1, sizeof(std::uint32_t)};
  if (item.is_uploaded) return 0;
  return item.bases * (1 + kBytesOfWeight.at(static_cast<std::size_t>(item.weighting)));
}

std::size_t staged_bytes(const Item& item, const PoaOptions& options) {
  std::size_t per_base = 0;
  std::size_t per_sequence = sizeof(PoaSpan) + sizeof(std::int64_t);
  std::size_t per_slot = 1 + sizeof(std::uint32_t);
  if (item.is_uploaded) {
    per_sequence = sizeof(PoaSpan) + sizeof(TextRange);
  } else if (options.graph) {
    per_base = 2 * sizeof(std::int32_t);
    per_sequence += 1;
    per_slot += sizeof(std::int32_t);
  }
  const std::size_t numbers = options.min_coverages.empty() ? 2 : 3;
  return numbers * sizeof(std::int64_t) + sizeof(PoaOutcome) + item.bases * per_base +
         item.sequences * per_sequence + item.slot * per_slot;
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

Arrays::Arrays(Lane& lane, const Totals& totals, const PoaOptions& options,
               const Uploaded& uploaded, bool may_pack)
    : ctx_(lane.context()),
      options_(options),
      uploaded_(totals.is_uploaded ? std::optional{uploaded} : std::nullopt),
      has_packed_bases_(may_pack && !uploaded_ && totals.weighting == Weighting::qualities &&
                        !options.either_strand) {
  window_offsets_ = lane.input<std::int64_t>(totals.windows + 1);
  slot_offsets_ = lane.input<std::int64_t>(totals.windows + 1);
  spans_ = lane.input<PoaSpan>(totals.sequences);
  if (!options.min_coverages.empty()) min_coverages_ = lane.input<std::int64_t>(totals.windows);
  window_offsets_.host[0] = slot_offsets_.host[0] = 0;
  if (uploaded_) {
    ranges_ = lane.input<TextRange>(totals.sequences);
  } else {
    sequence_offsets_ = lane.input<std::int64_t>(totals.sequences + 1);
    sequence_offsets_.host[0] = 0;
    bases_.device = lane.temporary<char>(totals.bases);
    if (totals.weighting == Weighting::qualities && !has_packed_bases_) {
      qualities_.device = lane.temporary<char>(totals.bases);
    }
    if (totals.weighting == Weighting::words) {
      weights_.device = lane.temporary<std::uint32_t>(totals.bases);
    }
  }
  outcomes_ = lane.output<PoaOutcome>(totals.windows);
  consensus_ = lane.output<char>(totals.slots);
  coverage_ = lane.output<std::uint32_t>(totals.slots);
  if (!options.graph) return;
  traced_nodes_ = lane.output<std::int32_t>(totals.bases);
  traced_partners_ = lane.output<std::int32_t>(totals.bases);
  traced_consensus_ = lane.output<std::int32_t>(totals.slots);
  traced_strands_ = lane.output<std::uint8_t>(totals.sequences);
}

void Arrays::place(const Item& item, const Totals& before) const {
  const Totals after = before.with(item);
  window_offsets_.host[after.windows] = after.sequences;
  slot_offsets_.host[after.windows] = after.slots;
  if (!uploaded_) sequence_offsets_.host[after.sequences] = after.bases;
}

std::size_t Arrays::text_bytes() const {
  return weights_.device.size() * sizeof(std::uint32_t) + bases_.device.size() +
         qualities_.device.size();
}

void Arrays::stage_text(std::byte* pinned) {
  weights_.host = {reinterpret_cast<std::uint32_t*>(pinned), weights_.device.size()};
  bases_.host = {reinterpret_cast<char*>(weights_.host.end()), bases_.device.size()};
  qualities_.host = {bases_.host.end(), qualities_.device.size()};
}

void Arrays::upload_text() const {
  const auto upload = [&]<class T>(const Staged<T>& array) {
    ctx_.copy_bytes(array.device.data(), array.host.data(), array.host.size() * sizeof(T));
  };
  upload(bases_);
  upload(qualities_);
  upload(weights_);
  ctx_.synchronize();
}

bool Arrays::pack(std::int64_t place, const PoaWindow& window) const {
  std::int64_t next = window_offsets_.host[place];
  const std::int64_t end = window_offsets_.host[place + 1];
  bool fits = true;
  for_each_used(window, options_, [&](const PoaSequence& sequence) {
    const auto length = std::ssize(sequence.bases);
    spans_.host[next] = sequence.span;
    if (uploaded_) {
      ranges_.host[next++] = {sequence.bases.data() - uploaded_->bases.host.data(), length};
      return;
    }
    const std::int64_t offset = sequence_offsets_.host[next];
    if (has_packed_bases_) {
      fits = pack_bytes(sequence, bases_.host.data() + offset) && fits;
    } else {
      std::ranges::copy(sequence.bases, bases_.host.data() + offset);
      pack_weights(sequence, offset);
    }
    // The window's end has been placed, and the next window's thread reads it.
    if (++next < end) sequence_offsets_.host[next] = offset + length;
  });
  return fits;
}

void Arrays::pack_weights(const PoaSequence& sequence, std::int64_t offset) const {
  const Oriented given{sequence, Strand::given};
  if (!weights_.host.empty()) {
    for (std::int32_t at = 0; at < given.size(); ++at) {
      weights_.host[offset + at] = static_cast<std::uint32_t>(given.weight(at));
    }
  } else if (!sequence.qualities.empty()) {
    std::ranges::copy(sequence.qualities, qualities_.host.data() + offset);
  } else if (!qualities_.host.empty()) {
    std::fill_n(qualities_.host.data() + offset, given.size(),
                static_cast<char>(sequence.weight + kPhredOffset));
  }
}

Poa Arrays::routine(const PoaLimits& limits) const {
  PoaInput input{window_offsets_.device, sequence_offsets_.device, bases_.device,
                 qualities_.device,      weights_.device,          spans_.device};
  if (uploaded_ && !ranges_.device.empty()) {
    input.sequences = {{uploaded_->bases.device, uploaded_->bases.host.size()}, ranges_.device};
    input.qualities = {uploaded_->qualities.device, uploaded_->qualities.host.size()};
  }
  PoaOptions options = options_;
  options.min_coverages = min_coverages_.device;
  return {input,
          output(),
          options,
          limits,
          {traced_nodes_.device.data(), traced_partners_.device.data(),
           traced_consensus_.device.data(), traced_strands_.device.data()},
          has_packed_bases_};
}

PoaResult Arrays::unpack(std::int64_t place, const PoaWindow& window) const {
  const PoaOutcome& outcome = outcomes_.host[place];
  const std::int64_t slot = slot_offsets_.host[place];
  const std::uint32_t* coverage = coverage_.host.data() + slot;
  PoaResult result{.consensus = std::string(consensus_.host.data() + slot, outcome.length),
                   .coverage = {coverage, coverage + outcome.length},
                   .sequences_used = outcome.sequences_used,
                   .cells = outcome.cells,
                   .touched_band_edge = outcome.touched_band_edge};
  if (!options_.graph) return result;

  const std::int64_t first = window_offsets_.host[place];
  const std::int64_t begin = sequence_offsets_.host[first];
  const std::int64_t bases = sequence_offsets_.host[window_offsets_.host[place + 1]] - begin;
  const Span<std::int32_t> path =
      traced_consensus_.host.subspan(slot, slot_offsets_.host[place + 1] - slot);
  result.graph = build_graph(
      window, options_,
      {traced_nodes_.host.subspan(begin, bases), traced_partners_.host.subspan(begin, bases),
       path.subspan(0, std::ranges::find(path, -1) - path.begin()),
       traced_strands_.host.subspan(first, outcome.sequences_used)});
  return result;
}

}  // namespace gbio::detail::poa
