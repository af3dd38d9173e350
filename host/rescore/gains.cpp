#include "host/rescore/gains.hpp"

#include <algorithm>
#include <cstdlib>

#include "host/runtime/parallel.hpp"

namespace gbio::detail::rescore {
namespace {

constexpr int kFlank = 10;
// Nearer than this to an end of the sequence, the reads' own ends would decide.
constexpr int kShortestFlank = 5;
// No one read counts for more, since it may be of another haplotype or copy.
constexpr float kMostPerRead = 7;
// Without it, homopolymers drift longer.
constexpr float kCostOfNewBase = 2;
// From this growth on, the band cannot hold both versions, and a read's length decides.
constexpr int kLongEdit = 10;
// So many reads that lack an edit leave no doubt, even if each counts only as a noisy one does.
constexpr int kOverwhelmingReads = 16;
constexpr float kLossPerRead = 3;
// A batch has so many reads and haplotype bases, of about 24 bytes each. It grows with the reads'
// text, because on a busy GPU each batch waits for its turn.
constexpr std::int64_t kFewestItemsAtOnce = 1 << 18;
constexpr std::int64_t kBasesPerItem = 16;

// The bases that the two versions of an edit differ in and share.
Interval context_of(const Locus& locus, const Edit& edit) {
  const auto length = static_cast<std::int32_t>(locus.sequence.size());
  if (edit.position < kShortestFlank || edit.end() > length - kShortestFlank) return {0, 0};
  const Interval repeat = repeat_around(locus.sequence, edit);
  return {std::max(repeat.begin - kFlank, 0), std::min(repeat.end + kFlank, length)};
}

bool spans(const Layer& layer, Interval context) {
  return context.size() > 0 && layer.begin <= context.begin && layer.end >= context.end;
}

// Calls visit(layer, range) with the part of each layer that spans the context.
void for_each_spanning(const Locus& locus, Interval context, const auto& visit) {
  for (const Layer& layer : locus.layers) {
    if (!spans(layer, context)) continue;
    const Alignment alignment = locus.alignment(layer);
    const std::int32_t begin = alignment.read_begin_at(context.begin);
    visit(layer, TextRange{layer.text.offset + begin, alignment.read_end_at(context.end) - begin});
  }
}

bool is_overwhelmed(const Edit& edit) {
  return edit.is_hopeless && edit.reads >= kOverwhelmingReads;
}

bool needs_hmm(const Edit& edit) {
  return edit.reads > 0 && std::abs(edit.growth()) < kLongEdit && !is_overwhelmed(edit);
}

// Places in the pair HMM's input. An edit has four haplotypes: without and with it, for each
// strand. Each of its reads has two pairs.
struct Place {
  std::int64_t read = 0, haplotype = 0, haplotype_base = 0;
};

// Counts each edit's reads, scores those that need no HMM, and returns the room for the others.
Place count_reads(Locus& locus) {
  Place room;
  for (Edit& edit : locus.edits) {
    const Interval context = context_of(locus, edit);
    edit.reads = static_cast<std::int32_t>(std::ranges::count_if(
        locus.layers, [&](const Layer& layer) { return spans(layer, context); }));
    edit.gain = 0;
    if (needs_hmm(edit)) {
      room = {room.read + edit.reads, room.haplotype + 4,
              room.haplotype_base + 4 * context.size() + 2 * edit.growth()};
      continue;
    }
    if (is_overwhelmed(edit)) {
      edit.gain = -kLossPerRead * static_cast<float>(edit.reads);
      continue;
    }
    for_each_spanning(locus, context, [&](const Layer&, TextRange read) {
      const std::int64_t excess = read.length - context.size();
      edit.gain +=
          std::abs(excess - edit.growth()) < std::abs(excess) ? kMostPerRead : -kMostPerRead;
    });
  }
  return room;
}

struct Trials {
  // It keeps its memory from batch to batch.
  void resize(const Place& room) {
    reads.resize(room.read);
    haplotypes.resize(room.haplotype);
    pairs.resize(2 * room.read);
    bases.resize(room.haplotype_base);
    rates.resize(room.haplotype_base);
  }

  void add(const Locus& locus, const Edit& edit, const ErrorModel& model, Place& at) {
    const Interval context = context_of(locus, edit);
    for_each_spanning(locus, context, [&](const Layer& layer, TextRange text) {
      const auto read = static_cast<std::int32_t>(at.read++);
      const auto unedited = static_cast<std::int32_t>(at.haplotype + (layer.reverse ? 1 : 0));
      reads[read] = text;
      pairs[2 * read] = {read, unedited, locus.model};
      pairs[2 * read + 1] = {read, unedited + 2, locus.model};
    });
    std::string version = locus.sequence.substr(context.begin, context.size());
    for (const bool is_edited : {false, true}) {
      if (is_edited) version.replace(edit.position - context.begin, edit.removed, edit.inserted);
      for (const bool reverse : {false, true}) {
        std::ranges::copy(version, &bases[at.haplotype_base]);
        model.rates_of(version, reverse, &rates[at.haplotype_base]);
        haplotypes[at.haplotype++] = {at.haplotype_base, std::ssize(version)};
        at.haplotype_base += std::ssize(version);
      }
    }
  }

  std::vector<TextRange> reads, haplotypes;
  std::vector<HmmPair> pairs;
  std::vector<char> bases;
  std::vector<HmmRates> rates;
};

float gain_of(const Edit& edit, const float* likelihoods) {
  float gain = -kCostOfNewBase * static_cast<float>(std::clamp(edit.growth(), -2, 2));
  for (std::int32_t read = 0; read < edit.reads; ++read) {
    const float without = likelihoods[2 * read], with = likelihoods[2 * read + 1];
    // Both may be minus infinity.
    if (with != without) gain += std::clamp(with - without, -kMostPerRead, kMostPerRead);
  }
  return gain;
}

}  // namespace

std::int64_t score_edits(const Context& ctx, Span<Locus* const> loci, const ReadText& text,
                         Span<const ErrorModel> models, std::size_t memory_budget) {
  const int threads = ctx.device().threads();
  std::vector<Place> rooms(loci.size());
  parallel_for(threads, loci.size(),
               [&](int, std::int64_t index) { rooms[index] = count_reads(*loci[index]); });
  std::vector<HmmModel> shared;
  for (const ErrorModel& model : models) shared.push_back(model.shared());

  std::int64_t on_cpu = 0;
  const std::int64_t items_at_once =
      std::max(text.bases.size() / kBasesPerItem, kFewestItemsAtOnce);
  Trials trials;
  for (std::int64_t first = 0; first < loci.size();) {
    std::vector<Place> starts(1);
    std::int64_t end = first;
    for (; end < loci.size() && starts.back().read + starts.back().haplotype_base < items_at_once;
         ++end) {
      const Place at = starts.back(), room = rooms[end];
      starts.push_back({at.read + room.read, at.haplotype + room.haplotype,
                        at.haplotype_base + room.haplotype_base});
    }
    const auto for_each_edit = [&](const auto& body) {
      parallel_for(threads, end - first, [&](int, std::int64_t index) {
        Locus& locus = *loci[first + index];
        for (Place at = starts[index]; Edit & edit : locus.edits) {
          if (needs_hmm(edit)) body(locus, edit, at);
        }
      });
    };
    trials.resize(starts.back());
    for_each_edit([&](const Locus& locus, const Edit& edit, Place& at) {
      trials.add(locus, edit, models[locus.model], at);
    });
    const HmmResults results = pair_hmm_batch(ctx,
                                              {{text.bases, trials.reads},
                                               text.qualities,
                                               {trials.bases, trials.haplotypes},
                                               trials.rates,
                                               shared,
                                               trials.pairs},
                                              memory_budget);
    for_each_edit([&](const Locus&, Edit& edit, Place& at) {
      edit.gain = gain_of(edit, &results.log_likelihoods[2 * at.read]);
      at.read += edit.reads;
    });
    on_cpu += results.on_cpu;
    first = end;
  }
  return on_cpu;
}

}  // namespace gbio::detail::rescore
