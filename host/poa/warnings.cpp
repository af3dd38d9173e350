#include <algorithm>
#include <bit>

#include "gbio/poa_warnings.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio {
namespace {

// The bits of a window's problems, in the order of their texts.
enum WindowProblem : std::uint8_t {
  kTooFewSequences = 1,
  kBothStrands = 2,
  kBothCases = 4,
  kBothTAndU = 8,
  kNoWeight = 16,
  kSomeQualities = 32,
  kBelowMinCoverage = 64,
  kGaps = 128,
};

// Options have the command's name, and then that of C++ and Python.
constexpr const char* kProblemTexts[] = {
    "have no layer, or too few, and come back as their first sequence, unchanged; give all reads "
    "of one molecule as one group, as gbio consensus --by file and gbio spoa do",
    "have reads of both strands, which do not align; give -s (either_strand)",
    "mix upper and lower case, which do not match; change all bases to upper case",
    "mix reads with T and reads with U, which do not match; replace U by T",
    "have no quality above 0 ('!'), so no base outweighs another; give them without qualities",
    "mix reads with and without qualities, and a base without one weighs only 1; give qualities to "
    "all reads or to none",
    "have fewer sequences than the least coverage, so their consensus is empty; lower "
    "--min-coverage (min_coverage)",
    "hold the gaps of an alignment, '-' or '.', which are aligned like bases; remove them"};

// The words of a sequence, as bits of a hash table.
class WordSet {
 public:
  explicit WordSet(std::string_view bases)
      : shift_(32 - std::bit_width(std::clamp<std::size_t>(256 * bases.size(), 64, 1 << 22) - 1)),
        bits_((std::size_t{1} << (32 - shift_)) / 64),
        share_(static_cast<double>(bases.size()) / (64 * bits_.size())) {
    for_each_word(bases, [&](std::uint32_t at, std::uint32_t) {
      bits_[at / 64] |= std::uint64_t{1} << at % 64;
    });
  }

  // Whether the middle of `bases` is far more like the other strand than like this one.
  bool is_opposite(std::string_view bases) const {
    constexpr std::size_t kProbe = 200;
    bases = bases.substr(bases.size() > kProbe ? (bases.size() - kProbe) / 2 : 0, kProbe);
    int same = 0;
    int opposite = 0;
    for_each_word(bases, [&](std::uint32_t forward, std::uint32_t reverse) {
      same += static_cast<int>(bits_[forward / 64] >> forward % 64 & 1);
      opposite += static_cast<int>(bits_[reverse / 64] >> reverse % 64 & 1);
    });
    return opposite >= 6 + 3 * same + 3 * share_ * kProbe;
  }

 private:
  static constexpr int kWord = 11;

  // Calls visit(slot, slot of the reverse complement). Bits 1 and 2 of a letter tell the bases
  // apart.
  template <class Visit>
  void for_each_word(std::string_view bases, const Visit& visit) const {
    const auto slot = [&](std::uint32_t word) { return word * 2654435761U >> shift_; };
    std::uint32_t forward = 0;
    std::uint32_t reverse = 0;
    for (std::size_t at = 0; at < bases.size(); ++at) {
      const std::uint32_t code = bases[at] >> 1 & 3;
      forward = (forward << 2 | code) & ((1U << 2 * kWord) - 1);
      reverse = reverse >> 2 | (code ^ 2) << 2 * (kWord - 1);
      if (at + 1 >= kWord) visit(slot(forward), slot(reverse));
    }
  }

  int shift_;
  std::vector<std::uint64_t> bits_;
  double share_;  // Of the bits that are set.
};

// Layers with a span were oriented by whatever placed them.
bool has_both_strands(const PoaWindow& window, const PoaOptions& options) {
  constexpr std::size_t kMostProbes = 12;
  if (options.either_strand || window.size() < 2) return false;
  if (!options.plain && std::ranges::any_of(window, [](auto& s) { return s.span.end > 0; })) {
    return false;
  }
  const WordSet first{window.front().bases};
  const std::size_t step = (window.size() / kMostProbes) | 1;  // Odd, as strands may alternate.
  for (std::size_t index = 1; index < window.size(); index += step) {
    if (first.is_opposite(window[index].bases)) return true;
  }
  return false;
}

int letter_problems(const PoaWindow& window) {
  // How close any byte comes from above to a letter. Minima vectorise where flags do not.
  std::uint8_t above_lower = UINT8_MAX;
  std::uint8_t above_upper = UINT8_MAX;
  std::uint8_t above_dash = UINT8_MAX;  // The dot follows it.
  bool has_dna = false;
  bool has_rna = false;
  for (const PoaSequence& sequence : window) {
    std::uint8_t above_t = UINT8_MAX;
    std::uint8_t above_u = UINT8_MAX;
    for (const char base : sequence.bases) {
      above_lower = std::min<std::uint8_t>(above_lower, base - 'a');
      above_upper = std::min<std::uint8_t>(above_upper, base - 'A');
      above_dash = std::min<std::uint8_t>(above_dash, base - '-');
      above_t = std::min<std::uint8_t>(above_t, (base | 0x20) - 't');
      above_u = std::min<std::uint8_t>(above_u, (base | 0x20) - 'u');
    }
    has_dna = has_dna || (above_t == 0 && above_u != 0);
    has_rna = has_rna || (above_u == 0 && above_t != 0);
  }
  return (above_lower < 26 && above_upper < 26 ? kBothCases : 0) |
         (has_dna && has_rna ? kBothTAndU : 0) | (above_dash < 2 ? kGaps : 0);
}

int window_problems(const PoaWindow& window, const PoaOptions& options) {
  std::int64_t reads = 0;
  std::int64_t with_qualities = 0;
  std::int64_t weightless = 0;
  std::int64_t of_weight_1 = 0;
  for (std::size_t index = options.plain ? 0 : 1; index < window.size(); ++index) {
    const PoaSequence& read = window[index];
    if (read.bases.empty()) continue;
    ++reads;
    if (!read.weights.empty()) continue;
    of_weight_1 += read.qualities.empty() && read.weight == 1 ? 1 : 0;
    if (read.qualities.empty()) continue;
    ++with_qualities;
    weightless += read.qualities.find_first_not_of('!') == read.qualities.npos ? 1 : 0;
  }
  if (reads < 2) return kTooFewSequences;
  return letter_problems(window) | (has_both_strands(window, options) ? kBothStrands : 0) |
         (weightless == reads ? kNoWeight : 0) |
         (with_qualities > 0 && of_weight_1 > 0 ? kSomeQualities : 0) |
         (options.min_coverage > std::ssize(window) ? kBelowMinCoverage : 0);
}

}  // namespace

void PoaWarnings::add(Span<const PoaWindow> windows, int threads,
                      const std::function<std::string(std::int64_t)>& name) {
  constexpr std::int64_t kAtOnce = 64;
  std::vector<std::uint8_t> problems(windows.size());
  const std::int64_t groups = (windows.size() + kAtOnce - 1) / kAtOnce;
  detail::parallel_for(std::max(threads, 1), groups, [&](int, std::int64_t group) {
    for (auto at = group * kAtOnce; at < std::min(windows.size(), (group + 1) * kAtOnce); ++at) {
      problems[at] = window_problems(windows[at], options_);
    }
  });
  for (std::int64_t index = 0; index < windows.size(); ++index, ++windows_) {
    for (unsigned bits = problems[index]; bits != 0; bits &= bits - 1) {
      Kind& kind = kinds_[std::countr_zero(bits)];
      if (kind.windows++ == 0)
        kind.first = name ? name(index) : "number " + std::to_string(windows_);
    }
  }
}

std::vector<std::string> PoaWarnings::texts() const {
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < std::size(kProblemTexts); ++index) {
    const Kind& kind = kinds_[index];
    // A few windows without reads are usual, and so is one group of one read.
    const std::int64_t usual = std::max<std::int64_t>(windows_ / 2, options_.plain ? 1 : 0);
    if (kind.windows <= (1 << index == kTooFewSequences ? usual : 0)) continue;
    texts.push_back(detail::concat(kind.windows, " of ", windows_,
                                   options_.plain ? " groups" : " windows", " (the first is ",
                                   kind.first, ") ", kProblemTexts[index]));
  }
  const PoaScores& scores = options_.scores;
  if (!options_.matrix && (scores.mismatch > 0 || scores.mismatch >= scores.match)) {
    texts.push_back(detail::concat("a mismatch scores ", scores.mismatch, " and a match ",
                                   scores.match,
                                   ", which rewards errors; a mismatch should score "
                                   "below 0 and below a match"));
  }
  return texts;
}

}  // namespace gbio
