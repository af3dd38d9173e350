#include "host/poa/validate.hpp"

#include <algorithm>
#include <optional>

#include "host/poa/sequence.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail::poa {
namespace {

// How far a quality byte lies above '!'; those below it wrap around to large values.
std::uint8_t phred(char quality) { return static_cast<std::uint8_t>(quality - kPhredOffset); }

// The position of the first value whose `measure` exceeds `limit`. The usual answer, none, comes
// from a loop without branches, which the compiler vectorises.
template <class Values, class Limit, class Measure>
std::optional<std::int64_t> first_above(const Values& values, Limit limit, Measure measure) {
  Limit greatest = 0;
  for (const auto value : values) greatest = std::max(greatest, measure(value));
  if (greatest <= limit) return std::nullopt;
  const auto above = [&](auto value) { return measure(value) > limit; };
  return std::find_if(values.begin(), values.end(), above) - values.begin();
}

template <class Fail>
void check_sequence(const PoaSequence& sequence, bool checks_qualities, const Fail& fail) {
  const auto length = std::ssize(sequence.bases);
  if (length > kPoaMaxLength) fail("has ", length, " bases, but the limit is ", kPoaMaxLength);
  if (!sequence.qualities.empty() && std::ssize(sequence.qualities) != length) {
    fail("has ", length, " bases but ", sequence.qualities.size(), " qualities");
  }
  if (!sequence.weights.empty() && sequence.weights.size() != length) {
    fail("has ", length, " bases but ", sequence.weights.size(), " weights");
  }
  const std::string_view qualities = checks_qualities ? sequence.qualities : "";
  if (const auto at = first_above(qualities, kMaxPhred, [](char q) { return phred(q); })) {
    fail("has the quality byte ", int{static_cast<std::uint8_t>(sequence.qualities[*at])},
         " at position ", *at, ", outside 33 to 126");
  }
  if (const auto at = first_above(sequence.weights, kPoaMaxWeight, [](auto w) { return w; })) {
    fail("has the weight ", sequence.weights[*at], " at position ", *at, ", above ", kPoaMaxWeight);
  }
  if (sequence.weight > kPoaMaxWeight) {
    fail("has the weight ", sequence.weight, ", above ", kPoaMaxWeight);
  }
}

void check_window(std::string_view routine, const PoaWindow& window, std::int64_t index,
                  const PoaOptions& options, bool checks_qualities) {
  if (!options.plain && (window.empty() || window[0].bases.empty())) {
    refuse(routine, "window ", index, " has no backbone, or an empty one");
  }
  for (std::size_t i = 0; i < window.size(); ++i) {
    const auto fail = [&](const auto&... parts) {
      refuse(routine, "window ", index, ", sequence ", i, " ", parts...);
    };
    check_sequence(window[i], checks_qualities, fail);
    if (options.plain || i == 0 || window[i].bases.empty()) continue;
    const auto [begin, end] = window[i].span;
    const auto length = std::ssize(window[0].bases);
    if ((begin != 0 || end != 0) && (begin < 0 || begin >= end || end > length)) {
      fail("has the span ", begin, "-", end, ", which is empty or outside the backbone's ", length,
           " bases");
    }
  }
}

}  // namespace

void validate_options(std::string_view routine, const PoaOptions& options) {
  const int most = options.plain ? INT16_MAX : INT8_MAX;
  const auto check_score = [&](const char* name, std::optional<int> score, int highest) {
    if (score && (*score < -most - 1 || *score > highest)) {
      refuse(routine, "scores.", name, " is ", *score, ", outside ", -most - 1, " to ", highest);
    }
  };
  const PoaScores& scores = options.scores;
  check_score("match", scores.match, most);
  check_score("mismatch", scores.mismatch, most);
  check_score("gap", scores.gap, 0);
  check_score("extend", scores.extend, 0);
  check_score("gap2", scores.gap2, 0);
  check_score("extend2", scores.extend2, 0);
  if (options.mode < PoaMode::global || options.mode > PoaMode::semi_global) {
    refuse(routine, "mode is ", static_cast<int>(options.mode), ", which is no PoaMode");
  }
  if (options.banded && options.mode != PoaMode::global) {
    refuse(routine, "banded is set, but only global mode has a band");
  }
  // A band may lose the better strand's end, which would look like a poor score.
  if (options.banded && options.either_strand) {
    refuse(routine, "banded and either_strand are both set, but a band cannot compare strands");
  }
  if (options.banded && options.matrix) {
    refuse(routine, "banded and matrix are both set, but a band takes only match and mismatch");
  }
  if (!(options.min_coverage_share >= 0 && options.min_coverage_share <= 1)) {
    refuse(routine, "min_coverage_share is ", options.min_coverage_share, ", outside 0 to 1");
  }
  if (options.max_depth < 0) refuse(routine, "max_depth is ", options.max_depth, ", below 0");
  if (options.min_coverage < 0) {
    refuse(routine, "min_coverage is ", options.min_coverage, ", below 0");
  }
}

void validate_min_coverages(std::string_view routine, Span<const std::int64_t> counts,
                            std::int64_t windows) {
  if (!counts.empty() && counts.size() != windows) {
    refuse(routine, "min_coverages has ", counts.size(), " entries for ", windows, " windows");
  }
  for (std::int64_t at = 0; at < counts.size(); ++at) {
    if (counts[at] < 0) refuse(routine, "min_coverages[", at, "] is ", counts[at], ", below 0");
  }
}

void validate_window(std::string_view routine, const PoaWindow& window, std::int64_t index,
                     const PoaOptions& options) {
  check_window(routine, window, index, options, true);
}

void validate_shape(std::string_view routine, const PoaWindow& window, std::int64_t index,
                    const PoaOptions& options) {
  check_window(routine, window, index, options, false);
}

void select_sequences(const PoaWindow& window, const PoaOptions& options,
                      std::vector<const PoaSequence*>& used) {
  used.clear();
  for_each_used(window, options, [&](const PoaSequence& sequence) { used.push_back(&sequence); });
}

}  // namespace gbio::detail::poa
