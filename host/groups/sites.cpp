#include "host/groups/sites.hpp"

#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

#include "host/groups/reads.hpp"

namespace gbio::detail::groups {
namespace {

using rescore::Interval;
using rescore::Layer;
using rescore::Locus;

// From this error rate on, a sequencer has errors that depend on the strand.
constexpr double kNoisyRate = 0.005;
constexpr std::size_t kLongestSpelling = 256;

std::int32_t distance_between(std::string_view a, std::string_view b) {
  std::vector<std::int32_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char base : a) {
    std::int32_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::int32_t paired = diagonal + (base != b[at - 1] ? 1 : 0);
      diagonal = std::exchange(row[at], std::min({paired, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

// The repeat of which two spellings have different numbers of units.
struct Slippage {
  double copies = 0, units = 0;
  double period = 1;
};

// They have the same homopolymers, in other lengths. The longest that differs counts.
std::optional<Slippage> in_homopolymers(std::string_view a, std::string_view b) {
  const auto take_run = [](std::string_view& text) {
    const std::size_t length = std::min(text.find_first_not_of(text.front()), text.size());
    text.remove_prefix(length);
    return static_cast<double>(length);
  };
  Slippage slippage;
  while (!a.empty() && !b.empty() && a.front() == b.front()) {
    const auto [shorter, longer] = std::minmax({take_run(a), take_run(b)});
    if (shorter < longer && longer > slippage.copies) slippage = {longer, longer - shorter};
  }
  return a.empty() && b.empty() ? std::optional{slippage} : std::nullopt;
}

std::optional<Slippage> slippage_between(std::string_view longer, std::string_view shorter) {
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  const auto extra = std::ssize(longer) - std::ssize(shorter);
  const auto prefix = std::ranges::mismatch(shorter, longer).in1 - shorter.begin();
  const auto suffix =
      std::mismatch(shorter.rbegin(), shorter.rend(), longer.rbegin()).first - shorter.rbegin();
  // The gap can slide by as much as the common ends overlap.
  const auto slide = prefix + suffix - std::ssize(shorter);
  if (extra == 0) return std::nullopt;
  if (slide < 0) return in_homopolymers(longer, shorter);
  const std::string unit{longer.substr(prefix, extra)};
  const auto period = static_cast<double>((unit + unit).find(unit, 1));
  return Slippage{static_cast<double>(slide + extra) / period, static_cast<double>(extra) / period,
                  period};
}

class SiteFinder {
 public:
  SiteFinder(const Locus& locus, const rescore::ReadText& text, std::int64_t least_reads)
      : locus_(locus), text_(text), least_reads_(least_reads) {
    constexpr double kLowestRate = 0.003;
    std::int64_t noisy = 0;
    std::vector<double> rates;
    for (const Layer& layer : locus.layers) {
      rates.push_back((layer.differences + 0.5) / (layer.end - layer.begin + 1));
      // One difference may be the allele's.
      noisy += layer.differences - 1 > kNoisyRate * (layer.end - layer.begin) ? 1 : 0;
    }
    are_noisy_ = 2 * noisy > std::ssize(rates);
    rate_ = std::max(quantile(std::move(rates), 0.5), kLowestRate);
  }

  // The stretches, with their repeats, in which enough reads differ from the consensus.
  std::vector<Interval> disputed(Interval range) const {
    const auto length = static_cast<std::int32_t>(locus_.sequence.size());
    std::vector<std::int32_t> reads(length + 1);
    for (const Layer& layer : locus_.layers) {
      std::int32_t counted = 0;
      for (const rescore::Difference& d : locus_.alignment(layer).differences) {
        const Interval repeat = rescore::repeat_around(
            locus_.sequence,
            {d.target, d.target_length, std::string{text_of(layer, d.read, d.read_end())}});
        const std::int32_t begin = std::max(repeat.begin - 1, counted);
        counted = std::max(std::min(repeat.end + 1, length), begin);
        ++reads[begin];
        --reads[counted];
      }
    }
    std::partial_sum(reads.begin(), reads.end(), reads.begin());
    // Among noisy reads, some differ at any place.
    const auto least = std::max(static_cast<double>(least_reads_),
                                (0.1 + 2 * rate_) * static_cast<double>(locus_.layers.size()));
    std::vector<Interval> stretches;
    for (std::int32_t at = range.begin; at < range.end; ++at) {
      if (reads[at] < least) continue;
      if (stretches.empty() || stretches.back().end < at) stretches.push_back({at, at});
      ++stretches.back().end;
    }
    return stretches;
  }

  // The kinds are the two commonest spellings of a stretch, and a read is of the nearer.
  std::optional<Site> by_spelling(Interval place) const {
    std::map<std::string_view, std::int64_t> counts;
    for (const Layer& layer : locus_.layers) {
      if (const auto text = spelling(layer, place)) ++counts[*text];
    }
    if (counts.size() < 2) return std::nullopt;
    const auto take_commonest = [&] {
      const auto by_count = [](const auto& entry) { return entry.second; };
      return counts.extract(std::ranges::max_element(counts, {}, by_count));
    };
    const auto first = take_commonest(), second = take_commonest();
    if (2 * second.mapped() <= least_reads_ ||
        std::max(first.key().size(), second.key().size()) > kLongestSpelling) {
      return std::nullopt;
    }
    Site site{place, {}, confusion(first.key(), second.key())};
    for (const Layer& layer : locus_.layers) {
      const auto text = spelling(layer, place);
      const std::int32_t lead =
          text ? distance_between(*text, second.key()) - distance_between(*text, first.key()) : 0;
      site.votes.push_back(static_cast<std::int8_t>(std::clamp(lead, -1, 1)));
    }
    // Up to this many decibels are chance.
    constexpr double kUsualDrop = 3;
    site.error *= std::pow(10, std::max(quality_drop(site) - kUsualDrop, 0.0) / 10);
    site.error = std::min(site.error, 0.5);
    return if_credible(std::move(site));
  }

  // The kinds are two lengths, for long gaps that no two noisy reads spell alike.
  std::optional<Site> by_length(Interval place) const {
    constexpr double kLeastGap = 8;
    constexpr double kLeastDeviations = 4;
    constexpr double kError = 0.01;
    std::vector<double> lengths;
    for (const Layer& layer : locus_.layers) {
      if (const auto text = spelling(layer, place)) lengths.push_back(std::ssize(*text));
    }
    if (std::ssize(lengths) < 2 * least_reads_) return std::nullopt;
    std::ranges::sort(lengths);
    // The widest gap, which may have a few stray reads in it.
    const std::int64_t strays = std::ssize(lengths) / 32;
    const auto gap_at = [&](std::int64_t at) {
      return lengths[at + strays] - lengths[at - 1 - strays];
    };
    std::int64_t cut = least_reads_;
    if (cut <= strays) return std::nullopt;
    for (std::int64_t at = cut; at + least_reads_ <= std::ssize(lengths); ++at) {
      if (gap_at(at) > gap_at(cut)) cut = at;
    }
    const double spread = std::max(std::sqrt(rate_ * place.size()), 1.0);
    if (gap_at(cut) < std::max(kLeastGap, kLeastDeviations * spread)) return std::nullopt;
    const double middle = lengths[cut + strays] - gap_at(cut) / 2;
    Site site{place, {}, kError};
    for (const Layer& layer : locus_.layers) {
      const auto text = spelling(layer, place);
      site.votes.push_back(static_cast<std::int8_t>(!text                        ? 0
                                                    : std::ssize(*text) < middle ? 1
                                                                                 : -1));
    }
    return if_credible(std::move(site));
  }

 private:
  std::string_view text_of(const Layer& layer, std::int32_t begin, std::int32_t end) const {
    return {text_.bases.data() + layer.text.offset + begin, static_cast<std::size_t>(end - begin)};
  }

  // What a read has for a stretch, with the insertions at both its ends.
  std::optional<std::string_view> spelling(const Layer& layer, Interval place) const {
    if (layer.begin > place.begin || layer.end < place.end) return std::nullopt;
    const rescore::Alignment alignment = locus_.alignment(layer);
    return text_of(layer, alignment.read_end_at(place.begin), alignment.read_begin_at(place.end));
  }

  // The chance of reading one spelling as the other. The errors that many reads share are
  // short gaps, above all where they miscount the units of a repeat.
  double confusion(std::string_view a, std::string_view b) const {
    const auto gap = std::abs(std::ssize(a) - std::ssize(b));
    const double least = gap == 1 || gap == 2 ? 2 * rate_ : rate_;
    const auto slippage = slippage_between(a, b);
    if (!slippage) return least;
    // Longer units slip less.
    const double one_unit =
        std::min(rate_ * std::pow(slippage->copies / slippage->period, 2) / 4, 0.5);
    return std::max(std::pow(one_unit, std::sqrt(slippage->units)), least);
  }

  // Where a sequencer keeps erring, it also gives lower qualities. This is by how much they are
  // lower at a site than elsewhere in the same reads, for the kind that has it worse.
  double quality_drop(const Site& site) const {
    constexpr std::int64_t kSamples = 16;
    std::array<double, 2> drops{}, reads{};
    for (std::size_t i = 0; i < site.votes.size(); ++i) {
      const Layer& layer = locus_.layers[i];
      const std::string_view text = spelling(layer, site.place).value_or("");
      if (site.votes[i] == 0 || text.empty()) continue;
      const auto lowest_from = [&](std::int64_t offset) {
        return std::ranges::min(text_.qualities.subspan(offset, std::ssize(text)));
      };
      double usual = 0;
      for (std::int64_t sample = 0; sample < kSamples; ++sample) {
        usual += lowest_from(layer.text.offset +
                             (layer.text.length - std::ssize(text)) * sample / kSamples);
      }
      drops[site.votes[i] > 0 ? 1 : 0] +=
          usual / kSamples - lowest_from(text.data() - text_.bases.data());
      reads[site.votes[i] > 0 ? 1 : 0] += 1;
    }
    // The added read draws the mean of a few towards 0.
    return std::max(drops[0] / (reads[0] + 1), drops[1] / (reads[1] + 1));
  }

  // Noisy reads must have each kind on each strand.
  std::optional<Site> if_credible(Site site) const {
    std::array<std::array<std::int64_t, 2>, 2> counts{};  // By strand and kind.
    for (std::size_t i = 0; i < site.votes.size(); ++i) {
      if (site.votes[i] != 0) ++counts[locus_.layers[i].reverse ? 1 : 0][site.votes[i] > 0 ? 1 : 0];
    }
    const std::array totals{counts[0][0] + counts[1][0], counts[0][1] + counts[1][1]};
    if (std::ranges::min(totals) < least_reads_) return std::nullopt;
    for (const auto& strand : counts) {
      const std::int64_t reads = strand[0] + strand[1];
      if (are_noisy_ && reads >= 2 && 10 * std::min(strand[0], strand[1]) < reads)
        return std::nullopt;
    }
    return site;
  }

  const Locus& locus_;
  rescore::ReadText text_;
  std::int64_t least_reads_;
  double rate_;  // Of errors for each base, in a usual read.
  bool are_noisy_;
};

}  // namespace

std::vector<Site> find_sites(const Locus& locus, bool spanning, const rescore::ReadText& text,
                             std::int64_t least_reads) {
  constexpr std::int32_t kNarrowestWindow = 64;
  const SiteFinder finder{locus, text, least_reads};
  std::vector<Site> sites;
  const auto keep = [&](std::optional<Site> site) {
    if (site) sites.push_back(std::move(*site));
  };
  // The ends of a read are poor, and its adapters and poly-A tail differ with its strand.
  const auto without_ends = [&](std::int32_t bases) {
    if (spanning) return Interval{0, static_cast<std::int32_t>(locus.sequence.size())};
    const std::int32_t margin = std::min(bases, locus.core.size() * bases / 600);
    return Interval{locus.core.begin + margin, locus.core.end - margin};
  };
  for (const Interval place : finder.disputed(without_ends(20))) keep(finder.by_spelling(place));
  const Interval range = without_ends(100);
  // An alignment scatters a long gap, and puts it anywhere in a repeat, so windows have all widths.
  for (std::int32_t width = kNarrowestWindow; width / 4 < range.size() + kNarrowestWindow / 4;
       width *= 4) {
    for (std::int32_t begin = range.begin; begin < range.end; begin += width / 2) {
      keep(finder.by_length({begin, std::min(begin + width, range.end)}));
      if (begin + width >= range.end) break;
    }
  }
  return sites;
}

}  // namespace gbio::detail::groups
