#include "host/rescore/error_model.hpp"

#include <algorithm>
#include <numeric>

namespace gbio::detail::rescore {
namespace {

using Kind = ErrorModel::Kind;
using ByKind = ErrorModel::ByKind;

// A context's own counts outweigh what it leans on once it has so many errors.
constexpr float kRunPrior = 10;
constexpr float kKmerPrior = 10;
constexpr float kQualityPrior = 10;
constexpr float kLowestRate = 1e-4F;
constexpr float kHighestRate = 0.3F;
// Right bases are so many that a sample gives their qualities.
constexpr int kQualityStride = 7;
// More add time and no accuracy.
constexpr std::int64_t kErrorsToLearnFrom = 30'000;

struct Site {
  Interval run;  // Its homopolymer.
  int run_context, kmer_context;
};

int code_of(char base, bool reverse) { return (base >> 1 & 3) ^ (reverse ? 2 : 0); }

// Calls visit(position, site) for each base.
void for_each_site(std::string_view bases, bool reverse, const auto& visit) {
  const auto length = static_cast<int>(bases.size());
  Interval run{0, 0};
  int kmer = 0;
  for (int at = -2; at < length; ++at) {
    if (at + 2 < length) {
      const int code = code_of(bases[at + 2], reverse);
      kmer = reverse ? kmer >> 2 | code << 8 : (kmer << 2 | code) & 1023;
    }
    if (at < 0) continue;
    if (at == run.end) {
      for (run.begin = at; run.end < length && bases[run.end] == bases[at];) ++run.end;
    }
    visit(at, Site{run,
                   4 * (std::min(run.size(), ErrorModel::kLongestRun) - 1) +
                       code_of(bases[at], reverse),
                   at >= 2 && at + 2 < length ? kmer : ErrorModel::kKmerContexts - 1});
  }
}

// The errors of the layers from one strand, at each base of a locus.
struct Tally {
  std::vector<ByKind> errors;
  std::vector<std::int32_t> depths;
};

struct Count {
  ByKind errors{}, chances{};

  void add(const ByKind& more_errors, const ByKind& more_chances) {
    for (int kind = 0; kind < Kind::kKinds; ++kind) {
      errors[kind] += more_errors[kind];
      chances[kind] += more_chances[kind];
    }
  }
  // The rates, drawn towards `prior` as if that had been seen in `weight` errors.
  ByKind rates(const ByKind& prior, float weight) const {
    ByKind rates;
    for (int kind = 0; kind < Kind::kKinds; ++kind) {
      rates[kind] = (errors[kind] + weight) / (chances[kind] + weight / prior[kind]);
    }
    return rates;
  }
};

// How often each quality is seen, and how long gaps are.
class SharedCounts {
 public:
  void add(const Layer& layer, const Alignment& alignment, const ReadText& text) {
    for (const Difference& d : alignment.differences) {
      if (d.is_mismatch()) continue;
      Gaps& gaps = d.read_length > 0 ? insertions_ : deletions_;
      gaps.count += 1;
      gaps.bases += static_cast<float>(std::min(d.read_length + d.target_length, 5));
    }
    if (text.qualities.empty()) return;
    const char* const bases = text.bases.data() + layer.text.offset;
    const auto length = static_cast<int>(layer.text.length);
    const auto quality = [&](int at) {
      const auto byte = static_cast<unsigned char>(text.qualities[layer.text.offset + at]);
      return std::clamp(byte - '!', 0, kHmmQualities - 1);
    };
    // A gap could lie anywhere in its homopolymer, and most likely at the lowest quality.
    const auto lowest_in_runs = [&](int first, int last) {
      while (first > 0 && bases[first - 1] == bases[first]) --first;
      while (last + 1 < length && bases[last + 1] == bases[last]) ++last;
      int lowest = kHmmQualities;
      for (int at = first; at <= last; ++at) lowest = std::min(lowest, quality(at));
      return lowest;
    };
    for (int at = 0; at + 1 < length; at += kQualityStride) {
      bases_[quality(at)] += 1;
      between_bases_[std::min(quality(at), quality(at + 1))] += 1;
    }
    for (const Difference& d : alignment.differences) {
      if (d.read == 0 || d.read_end() >= length) continue;
      if (d.is_mismatch()) {
        errors_[quality(d.read)] += 1;
      } else if (d.read_length > 0) {
        errors_[lowest_in_runs(d.read, d.read)] += 1;
      } else {
        deletion_sites_[lowest_in_runs(d.read - 1, d.read)] += 1;
      }
    }
  }

  HmmModel model() const {
    HmmModel model{.deletion_extension = deletions_.extension(),
                   .insertion_extension = insertions_.extension()};
    weigh(errors_, bases_, model.error_weights);
    weigh(deletion_sites_, between_bases_, model.deletion_weights);
    return model;
  }

 private:
  using Histogram = std::array<float, kHmmQualities>;

  struct Gaps {
    float count = 8, bases = 10;

    float extension() const { return 1 - count / bases; }
  };

  // Each weight leans on that of the quality below it.
  static void weigh(const Histogram& wrong, const Histogram& all, float* weights) {
    const float errors_per_sample = (std::accumulate(wrong.begin(), wrong.end(), 0.0F) + 1) /
                                    (std::accumulate(all.begin(), all.end(), 0.0F) + 1);
    float prior = 1;
    for (int quality = 0; quality < kHmmQualities; ++quality) {
      prior = weights[quality] = (wrong[quality] + kQualityPrior) /
                                 (all[quality] * errors_per_sample + kQualityPrior / prior);
    }
  }

  Gaps insertions_, deletions_;
  Histogram bases_{}, errors_{}, between_bases_{}, deletion_sites_{};
};

Tally tally_strand(const Locus& locus, bool reverse, const ReadText& text) {
  const std::string& sequence = locus.sequence;
  const auto length = static_cast<int>(sequence.size());
  Tally tally{std::vector<ByKind>(length + 1), std::vector<std::int32_t>(length + 1)};
  for (const Layer& layer : locus.layers) {
    if (layer.reverse != reverse) continue;
    ++tally.depths[layer.begin];
    --tally.depths[layer.end];
    for (const Difference& d : locus.alignment(layer).differences) {
      if (d.target_length > 0) {
        tally.errors[d.target][d.is_mismatch() ? Kind::kMismatch : Kind::kDeletion] += 1;
      } else if (d.target > 0 && d.target < length) {
        const char base = text.bases[layer.text.offset + d.read];
        const int at = base == sequence[d.target] ? d.target : d.target - 1;
        tally.errors[at][base == sequence[at] ? Kind::kRepetition : Kind::kInsertion] += 1;
      }
    }
  }
  std::partial_sum(tally.depths.begin(), tally.depths.end(), tally.depths.begin());
  return tally;
}

// One base of a locus, as the layers from one strand have read it.
struct Observation {
  int run_context, kmer_context;
  ByKind errors;
  float depth;
};

void observe(const Locus& locus, bool reverse, const ReadText& text,
             std::vector<Observation>& all) {
  Tally tally = tally_strand(locus, reverse, text);
  ByKind in_run{};
  for_each_site(locus.sequence, reverse, [&](int at, const Site& site) {
    // The place of a gap within a homopolymer is the aligner's choice, so its bases share them.
    for (const Kind kind : {Kind::kDeletion, Kind::kRepetition}) {
      if (at == site.run.begin) {
        in_run[kind] = 0;
        for (int i = at; i < site.run.end; ++i) in_run[kind] += tally.errors[i][kind];
      }
      tally.errors[at][kind] = in_run[kind] / static_cast<float>(site.run.size());
    }
    if (at < locus.core.begin || at >= locus.core.end || tally.depths[at] == 0) return;
    all.push_back({site.run_context, site.kmer_context, tally.errors[at],
                   static_cast<float>(tally.depths[at])});
  });
}

ByKind scaled(ByKind values, float factor) {
  for (float& value : values) value *= factor;
  return values;
}

constexpr ByKind kOnes{1, 1, 1, 1};

}  // namespace

ErrorModel::ErrorModel(Span<const Locus> loci, const ReadText& text, Effort effort) {
  SharedCounts shared;
  std::vector<Observation> observations;
  std::int64_t errors = 0;
  for (const Locus& locus : loci) errors += std::ssize(locus.differences);
  const std::int64_t stride = std::max<std::int64_t>(errors / kErrorsToLearnFrom, 1);
  for (std::int64_t index = 0; index < loci.size(); index += stride) {
    const Locus& locus = loci[index];
    observations.reserve(2 * locus.sequence.size());
    for (const Layer& layer : locus.layers) shared.add(layer, locus.alignment(layer), text);
    for (const bool reverse : {false, true}) observe(locus, reverse, text, observations);
  }
  shared_ = shared.model();

  std::array<Count, kRunContexts> by_run;
  for (const Observation& seen : observations) {
    by_run[seen.run_context].add(seen.errors, scaled(kOnes, seen.depth));
  }
  ByKind of_length = scaled(kOnes, 0.005F);
  for (int first = 0; first < kRunContexts; first += 4) {
    Count any_base;
    for (int context = first; context < first + 4; ++context) {
      any_base.add(by_run[context].errors, by_run[context].chances);
    }
    of_length = any_base.rates(of_length, kRunPrior);
    for (int context = first; context < first + 4; ++context) {
      by_run_[context] = by_run[context].rates(of_length, kRunPrior);
    }
  }
  if (effort == Effort::quick) return;

  by_kmer_.resize(kKmerContexts);
  std::vector<Count> by_kmer(kKmerContexts);
  for (const Observation& seen : observations) {
    by_kmer[seen.kmer_context].add(seen.errors, scaled(by_run_[seen.run_context], seen.depth));
  }
  for (int context = 0; context < kKmerContexts; ++context) {
    by_kmer_[context] = by_kmer[context].rates(kOnes, kKmerPrior);
  }
}

void ErrorModel::rates_of(std::string_view haplotype, bool reverse, HmmRates* rates) const {
  for_each_site(haplotype, reverse, [&](int at, const Site& site) {
    const ByKind& factors = by_kmer_.empty() ? kOnes : by_kmer_[site.kmer_context];
    const auto rate = [&](Kind kind) {
      return std::clamp(by_run_[site.run_context][kind] * factors[kind], kLowestRate, kHighestRate);
    };
    rates[at] = {rate(kMismatch), rate(kDeletion), rate(kRepetition), rate(kInsertion)};
  });
}

}  // namespace gbio::detail::rescore
