#include "tests/poa/random_windows.hpp"

#include <algorithm>
#include <bit>
#include <random>

namespace gbio::test {
namespace {

// The standard's distributions differ between libraries; its engines do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t below(std::uint64_t bound) { return engine_() % bound; }
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool percent(int chance) { return between(0, 99) < chance; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // From 1 to `high`, with every power of two as likely.
  int any_scale(int high) {
    const int low = 1 << below(std::bit_width(static_cast<unsigned>(high)));
    return between(low, std::min(2 * low - 1, high));
  }

  std::string text(std::string_view alphabet, int length) {
    std::string text;
    for (int i = 0; i < length; ++i) text += alphabet[below(alphabet.size())];
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

std::string random_alphabet(Dice& dice) {
  if (dice.percent(65)) return "ACGT";
  if (dice.percent(80)) {
    return dice.one_of({"A", "AT", "AAAAAAAC", "ACGTNacgtnURY", "ACDEFGHIKLMNPQRSTVWY"});
  }
  std::string bytes = {'\0', '\xFF'};
  for (int i = dice.between(0, 60); i > 0; --i) bytes += static_cast<char>(dice.below(256));
  return bytes;
}

std::string random_truth(Dice& dice, std::string_view alphabet, int length) {
  if (dice.percent(50)) return dice.text(alphabet, length);
  std::string truth;
  while (std::ssize(truth) < length) {
    const std::string unit = dice.text(alphabet, dice.between(1, 7));
    for (int copies = dice.any_scale(40); copies > 0; --copies) truth += unit;
  }
  return truth.substr(0, length);
}

std::string with_errors(Dice& dice, std::string_view truth, std::string_view alphabet,
                        int percent) {
  std::string read;
  for (const char base : truth) {
    const int error = dice.percent(percent) ? dice.between(1, 3) : 0;
    if (error == 1 || error == 2) read += dice.text(alphabet, 1);
    if (error == 0 || error == 2) read += base;
  }
  return read;
}

void add_long_gap(Dice& dice, std::string& read, std::string_view alphabet) {
  const std::size_t at = dice.below(read.size() + 1);
  const int length = dice.any_scale(static_cast<int>(read.size()) / 2 + 1);
  if (dice.percent(50)) {
    read.erase(at, length);
  } else {
    read.insert(at, dice.text(alphabet, length));
  }
}

void reverse_complement(std::string& read) {
  std::reverse(read.begin(), read.end());
  for (char& base : read) {
    if (const auto at = std::string_view("ACGT").find(base); at < 4) base = "TGCA"[at];
  }
}

// Half of the partial spans end near the margin within which a layer takes the whole graph.
PoaSpan random_span(Dice& dice, int length) {
  const int margin = dice.percent(50) ? std::min(length / 100 + 2, length - 1) : length - 1;
  const int begin = dice.between(0, margin);
  return {begin, dice.between(std::max(begin + 1, length - margin), length)};
}

enum class Weights { equal, by_read, qualities, by_base, mixed };

void add_weights(Dice& dice, PoaSequence& sequence, Weights kind, std::uint32_t max_weight,
                 WindowSet& set) {
  if (kind == Weights::mixed) kind = static_cast<Weights>(dice.below(4));
  const auto length = static_cast<int>(sequence.bases.size());
  const std::uint64_t bound = std::uint64_t{dice.one_of({2U, max_weight})} + 1;
  if (kind == Weights::by_read) {
    sequence.weight = dice.below(bound);
  } else if (kind == Weights::qualities) {
    sequence.qualities = set.keep(dice.text(dice.one_of({"!", "!\"#", "%+05:?DI", "!~"}), length));
  } else if (kind == Weights::by_base) {
    auto& weights = set.weights.emplace_back(length);
    for (std::uint32_t& weight : weights) weight = dice.below(bound);
    sequence.weights = weights;
  }
}

PoaWindow random_window(Dice& dice, const WindowLimits& limits, WindowSet& set) {
  const std::string alphabet = random_alphabet(dice);
  // Small windows find most faults, and large ones take most of the time.
  const int length =
      dice.any_scale(dice.percent(25) ? limits.max_length : std::min(limits.max_length, 255));
  const std::string truth = random_truth(dice, alphabet, length);
  const int errors = dice.one_of({0, 2, 10, 10, 20, 40});
  const int partial = dice.one_of({0, 20, 90});

  std::string backbone = with_errors(dice, truth, alphabet, errors / 2);
  backbone.resize(length, alphabet[0]);
  PoaWindow window = {{set.keep(backbone)}};
  const int depth =
      dice.between(0, dice.percent(50) ? limits.max_depth : (limits.max_depth + 3) / 4);
  for (int i = 0; i < depth; ++i) {
    const PoaSpan span = dice.percent(partial) ? random_span(dice, length) : PoaSpan{};
    const std::string part = truth.substr(span.begin, span.end ? span.end - span.begin : length);
    std::string read = with_errors(dice, part, alphabet, errors);
    if (dice.percent(15)) add_long_gap(dice, read, alphabet);
    if (dice.percent(3)) read = dice.text(alphabet, dice.between(0, length + 2));
    if (limits.both_strands && dice.percent(40)) reverse_complement(read);
    window.push_back({.bases = set.keep(read.substr(0, limits.max_length)), .span = span});
  }

  const auto weights = static_cast<Weights>(dice.below(5));
  for (PoaSequence& sequence : window) add_weights(dice, sequence, weights, limits.max_weight, set);
  // A draft without qualities weighs nothing in racon.
  if (dice.percent(40)) window[0] = {.bases = window[0].bases, .weight = 0};
  return window;
}

// Unique stretches between short tandem repeats.
std::string truth_with_repeats(Dice& dice, std::string_view alphabet, int length) {
  std::string truth;
  while (std::ssize(truth) < length) {
    truth += dice.text(alphabet, dice.any_scale(60));
    const std::string unit = dice.text(alphabet, dice.any_scale(9));
    for (int copies = dice.any_scale(7); copies > 0; --copies) truth += unit;
  }
  return truth.substr(0, length);
}

void add_tying_error(Dice& dice, std::string& read, std::string_view alphabet) {
  const std::size_t at = dice.below(read.size());
  const int length = dice.percent(60) ? 1 : dice.any_scale(dice.percent(85) ? 8 : 300);
  const int kind = dice.between(0, 9);
  if (kind < 3) read[at] = alphabet[dice.below(alphabet.size())];
  if (kind >= 3 && kind < 6 && std::ssize(read) > 2 * length) read.erase(at, length);
  if (kind >= 6 && kind < 8) read.insert(at, read.substr(at, length));
  if (kind == 8) read.insert(at, dice.text(alphabet, length));
  // Errors at the ends make several sources and sinks.
  if (kind == 9 && std::ssize(read) > 8) {
    const int cut = dice.between(0, 3);
    read.replace(dice.percent(50) ? 0 : read.size() - cut, cut,
                 dice.text(alphabet, dice.between(0, 3)));
  }
}

PoaWindow tied_window(Dice& dice, const WindowLimits& limits, WindowSet& set) {
  const std::string_view alphabet = dice.one_of({"ACGT", "ACGT", "ACGT", "ACT", "AG"});
  const int length = dice.between(limits.max_length / 4, limits.max_length);
  const int most_errors = dice.one_of({1, 2, 4}) * (length / 150 + 1);
  const auto with_few_errors = [&](std::string read) {
    for (int i = dice.between(0, most_errors); i > 0; --i) add_tying_error(dice, read, alphabet);
    return read;
  };
  std::vector<std::string> alleles = {truth_with_repeats(dice, alphabet, length)};
  PoaWindow window = {{set.keep(alleles[0])}};
  for (int depth = dice.between(2, limits.max_depth); depth > 0; --depth) {
    if (dice.percent(15)) {
      const PoaSpan span = random_span(dice, length);
      const std::string part = alleles[0].substr(span.begin, span.end - span.begin);
      window.push_back({.bases = set.keep(with_few_errors(part)), .span = span});
      continue;
    }
    const std::string read = with_few_errors(alleles[dice.below(alleles.size())]);
    if (dice.percent(25)) alleles.push_back(read);
    window.push_back({set.keep(read)});
    for (; depth > 1 && dice.percent(15); --depth) window.push_back(window.back());
  }
  return window;
}

}  // namespace

WindowSet tied_windows(std::uint64_t seed, int count, const WindowLimits& limits) {
  Dice dice(seed);
  WindowSet set;
  for (int i = 0; i < count; ++i) set.windows.push_back(tied_window(dice, limits, set));
  return set;
}

WindowSet random_windows(std::uint64_t seed, int count, const WindowLimits& limits) {
  Dice dice(seed);
  WindowSet set;
  for (int i = 0; i < count; ++i) set.windows.push_back(random_window(dice, limits, set));
  return set;
}

WindowSet noisy_group(std::uint64_t seed, int length, int depth, int error_percent) {
  Dice dice(seed);
  const std::string truth = dice.text("ACGT", length);
  WindowSet set;
  PoaWindow& group = set.windows.emplace_back();
  for (int i = 0; i < depth; ++i) {
    group.push_back({set.keep(with_errors(dice, truth, "ACGT", error_percent))});
  }
  return set;
}

PoaScores random_scores(std::uint64_t seed, Gaps gaps) {
  Dice dice(seed);
  if (dice.percent(25)) {
    if (gaps == Gaps::linear)
      return dice.one_of<PoaScores>({{3, -5, -4}, {8, -6, -8}, {5, -4, -8}});
    if (gaps == Gaps::affine) return {5, -4, -8, -6};
    return dice.one_of<PoaScores>(
        {{5, -4, -8, -6, -10, -4}, {2, -4, -4, -2, -24, -1}, {1, -4, -6, -2, -26, -1}});
  }
  const int top = dice.one_of({3, 3, 10, 10, 127});
  PoaScores scores{dice.between(1, top), -dice.between(0, top + 1), -dice.between(0, top + 1)};
  if (dice.percent(10)) scores.match = dice.between(-top - 1, top);
  if (dice.percent(10)) scores.mismatch = dice.between(-top - 1, top);
  if (gaps == Gaps::linear) return scores;
  // Convex gaps need gap2 < gap < extend < extend2 <= 0.
  const int room = gaps == Gaps::convex ? 1 : 0;
  scores.gap = -dice.between(1 + room, top);
  scores.extend = dice.between(scores.gap + 1, -room);
  if (gaps == Gaps::convex) {
    scores.gap2 = dice.between(std::max(-3 * top, -128), scores.gap - 1);
    scores.extend2 = dice.between(*scores.extend + 1, 0);
  }
  return scores;
}

}  // namespace gbio::test
