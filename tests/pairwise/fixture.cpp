#include "tests/pairwise/fixture.hpp"

#include "host/runtime/message.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::test {
namespace {

std::string repetitive(simulate::Random& random, std::string_view letters, std::size_t length) {
  std::string text;
  while (text.size() < length) {
    std::string unit;
    for (auto left = random.below(4); left >= 0; --left) {
      unit += letters[random.below(std::ssize(letters))];
    }
    for (auto left = random.chance(0.3) ? random.below(7) : 0; left >= 0; --left) text += unit;
  }
  return text.substr(0, length);
}

std::string mutated(simulate::Random& random, std::string_view letters, const std::string& text) {
  const double rate = 0.02 * static_cast<double>(random.below(12));
  std::string copy;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::int64_t length = 1 + random.below(random.chance(0.1) ? 40 : 3);
    if (!random.chance(rate)) {
      copy += text[at];
    } else if (random.chance(0.4)) {
      copy += letters[random.below(std::ssize(letters))];
    } else if (random.chance(0.5)) {
      copy += repetitive(random, letters, length) + text[at];
    } else {
      at += length - 1;
    }
  }
  return copy;
}

}  // namespace

TextPairs random_pairs(std::uint64_t seed, int count, int longest, bool protein) {
  TextPairs pairs;
  for (int index = 0; index < count; ++index) {
    simulate::Random random{seed, static_cast<std::uint64_t>(index)};
    const std::string_view letters = protein              ? "ARNDCQEGHILKMFPSTWYVXaw"
                                     : random.chance(0.3) ? "ACGTACGTacgtN"
                                     : random.chance(0.3) ? "AC"
                                                          : "ACGT";
    const auto any = [&](int most) { return repetitive(random, letters, 1 + random.below(most)); };
    TextPair pair{any(random.chance(0.15) ? 6 : longest)};
    pair.target = random.chance(0.1) ? any(longest) : mutated(random, letters, pair.query);
    if (pair.target.empty() || random.chance(0.2)) pair.target += any(longest / 3);
    if (random.chance(0.2)) pair.query += any(longest / 3);
    if (random.chance(0.15)) pair.target.insert(0, any(longest / 3));
    if (random.chance(0.5)) std::swap(pair.query, pair.target);
    pairs.push_back(pair);
  }
  return pairs;
}

std::string line_of(int score, const AlignIntervals& intervals, const std::string& cigar,
                    bool stopped) {
  return detail::concat(score, " ", intervals.query_begin, "-", intervals.query_end, " ",
                        intervals.target_begin, "-", intervals.target_end, " ",
                        cigar.empty() ? "*" : cigar, stopped ? " stopped" : "");
}

std::vector<std::string> lines_of(const Alignments& results, bool merge) {
  std::vector<std::string> lines;
  for (std::size_t pair = 0; pair < results.scores.size(); ++pair) {
    const std::int32_t status = results.status[pair];
    lines.push_back(status != kEntryOk && status != kAlignStopped
                        ? detail::concat("status ", status)
                        : line_of(results.scores[pair], results.intervals[pair],
                                  cigar_text(results.cigar(pair), merge), status == kAlignStopped));
  }
  return lines;
}

PackedPairs::PackedPairs(const TextPairs& pairs) {
  for (const auto& [query, target] : pairs) {
    query_ranges.push_back({std::ssize(text), std::ssize(query)});
    target_ranges.push_back({std::ssize(text) + std::ssize(query), std::ssize(target)});
    text.append(query).append(target);
    most_cigars += max_cigar_size(std::ssize(query), std::ssize(target));
  }
}

DeviceCall::DeviceCall(const Context& ctx, const PackedPairs& pairs, AlignOutput output)
    : text(ctx, Span<const char>{pairs.text}),
      queries(ctx, pairs.query_ranges),
      targets(ctx, pairs.target_ranges),
      scores(ctx, std::max(queries.size(), targets.size())),
      status(ctx, scores.size()),
      intervals(ctx, output >= AlignOutput::intervals ? scores.size() : 0),
      offsets(ctx, output == AlignOutput::cigars ? scores.size() + 1 : 0),
      cigars(ctx, output == AlignOutput::cigars ? pairs.most_cigars : 0) {
  const auto spoil = [&](auto&... buffers) {
    (ctx.fill_bytes(buffers.data(), kUnwritten & 0xFF, buffers.bytes()), ...);
  };
  spoil(scores, status, intervals, offsets, cigars);
}

AlignPairs DeviceCall::routine(const AlignOptions& options) {
  return {{text, queries}, {text, targets}, options, {scores, status, intervals, offsets, cigars}};
}

Alignments DeviceCall::results() const {
  return {scores.to_host(), status.to_host(), intervals.to_host(), offsets.to_host(),
          cigars.to_host()};
}

Alignments run_pairs(const Context& ctx, const TextPairs& pairs, const AlignOptions& options,
                     AlignOutput output, const std::optional<Params>& params) {
  DeviceCall call{ctx, PackedPairs{pairs}, output};
  params ? call.routine(options).run(ctx, *params) : call.routine(options).run(ctx);
  return call.results();
}

void expect_lines(const TextPairs& pairs, const std::vector<std::string>& actual,
                  const std::vector<std::string>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  int wrong = 0;
  for (std::size_t pair = 0; pair < actual.size() && wrong < 2; ++pair) {
    if (actual[pair] == expected[pair]) continue;
    ++wrong;
    ADD_FAILURE() << "pair " << pair << " of " << pairs[pair].query.size() << " x "
                  << pairs[pair].target.size() << ": " << pairs[pair].query.substr(0, 80) << " "
                  << pairs[pair].target.substr(0, 80) << "\n  got      "
                  << actual[pair].substr(0, 300) << "\n  expected "
                  << expected[pair].substr(0, 300);
  }
}

}  // namespace gbio::test
