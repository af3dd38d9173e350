#include "host/rescore/rescorer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/rescore/candidates.hpp"
#include "host/rescore/gains.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::rescore {
namespace {

constexpr int kMostRounds = 4;
// Edits that are nearer to each other may be two ways to mend one error.
constexpr int kEditsApart = 12;
constexpr float kLeastDoubt = 1e-5F;

// The edits that gain, the best first where they compete, in order of position.
std::vector<Edit> winners_of(const Locus& locus) {
  std::vector<const Edit*> gaining;
  for (const Edit& edit : locus.edits) {
    if (edit.gain > 0) gaining.push_back(&edit);
  }
  std::ranges::stable_sort(gaining, std::greater{}, &Edit::gain);
  std::vector<Edit> winners;
  std::vector<Interval> taken;
  for (const Edit* edit : gaining) {
    const Interval repeat = repeat_around(locus.sequence, *edit);
    const auto is_near = [&](Interval other) {
      return repeat.begin <= other.end + kEditsApart && other.begin <= repeat.end + kEditsApart;
    };
    if (std::ranges::any_of(taken, is_near)) continue;
    taken.push_back(repeat);
    winners.push_back(*edit);
  }
  std::ranges::sort(winners, {}, &Edit::position);
  return winners;
}

// A base is wrong if one of the edits that lost is right, or if all of a few reads have one error.
void set_doubts(Locus& locus) {
  constexpr float kDoubtPerRead = 0.3F;
  const std::vector<std::int32_t> depths = locus.depths();
  std::array<float, 12> by_depth{kDoubtPerRead};
  for (std::size_t depth = 1; depth < by_depth.size(); ++depth) {
    by_depth[depth] = by_depth[depth - 1] * kDoubtPerRead;
  }
  by_depth[0] = 1;
  locus.doubts.resize(depths.size());
  for (std::size_t at = 0; at < locus.doubts.size(); ++at) {
    locus.doubts[at] =
        kLeastDoubt + by_depth[std::min<std::size_t>(depths[at], by_depth.size() - 1)];
  }
  for (const Edit& edit : locus.edits) locus.doubts[edit.position] += chance_of(edit.gain);
}

}  // namespace

float chance_of(float gain) {
  // Reads share errors, so their evidence counts for less than the model says.
  constexpr float kTrust = 0.45F;
  return 1 / (1 + std::exp(-kTrust * gain));
}

char quality_of(float doubt) {
  return static_cast<char>('!' +
                           std::lround(-10 * std::log10(std::clamp(doubt, kLeastDoubt, 1.0F))));
}

std::vector<Locus*> Rescorer::all_loci() const {
  std::vector<Locus*> loci;
  for (Locus& locus : loci_) loci.push_back(&locus);
  return loci;
}

void Rescorer::align(const std::vector<Locus*>& loci) {
  std::string sequences;
  std::vector<TextRange> reads, targets;
  std::vector<std::size_t> first_pairs;
  for (const Locus* locus : loci) {
    first_pairs.push_back(reads.size());
    for (const Layer& layer : locus->layers) {
      reads.push_back(layer.text);
      targets.push_back({std::ssize(sequences) + layer.begin, layer.end - layer.begin});
    }
    sequences += locus->sequence;
  }
  const EditAlignments paths = aligner_(reads, {sequences, targets});
  count_cpu_work(paths.on_cpu);
  parallel_for(ctx_.device().threads(), std::ssize(loci), [&](int, std::int64_t index) {
    Locus& locus = *loci[index];
    std::size_t most = 0;
    for (std::size_t i = 0; i < locus.layers.size(); ++i)
      most += paths.distances[first_pairs[index] + i];
    locus.differences.clear();
    locus.differences.reserve(most);
    for (std::size_t pair = first_pairs[index]; Layer & layer : locus.layers) {
      layer.first_difference = static_cast<std::int32_t>(locus.differences.size());
      append_differences(
          {text_.bases.data() + layer.text.offset, static_cast<std::size_t>(layer.text.length)},
          std::string_view{locus.sequence}.substr(layer.begin, layer.end - layer.begin),
          paths.path(pair++).data(), layer.begin, locus.differences);
      layer.differences =
          static_cast<std::int32_t>(locus.differences.size()) - layer.first_difference;
    }
  });
}

void Rescorer::learn() {
  models_.resize(loci_.empty() ? 0 : loci_[loci_.size() - 1].model + 1);
  parallel_for(ctx_.device().threads(), std::ssize(models_), [&](int, std::int64_t model) {
    Locus* const first = std::ranges::lower_bound(loci_, model, {}, &Locus::model);
    Locus* const last = std::ranges::upper_bound(loci_, model, {}, &Locus::model);
    models_[model] = {{first, last - first}, text_, effort_};
  });
}

void Rescorer::score(const std::vector<Locus*>& loci) {
  count_cpu_work(score_edits(ctx_, loci, text_, models_, budget_));
}

void Rescorer::refine() {
  std::vector<Locus*> changed = all_loci();
  for (int round = 0; !changed.empty(); ++round) {
    align(changed);
    if (round == 0) learn();
    const auto for_each_changed = [&](const auto& body) {
      parallel_for(ctx_.device().threads(), std::ssize(changed),
                   [&](int, std::int64_t index) { body(changed[index]); });
    };
    for_each_changed([&](Locus* locus) { locus->edits = find_candidates(*locus, text_, effort_); });
    score(changed);
    for_each_changed([&](Locus*& locus) {
      const std::vector<Edit> winners =
          round < kMostRounds ? winners_of(*locus) : std::vector<Edit>{};
      locus->apply(winners);
      if (winners.empty()) set_doubts(*std::exchange(locus, nullptr));
    });
    std::erase(changed, nullptr);
  }
}

void Rescorer::score_own_edits() { score(all_loci()); }

}  // namespace gbio::detail::rescore
