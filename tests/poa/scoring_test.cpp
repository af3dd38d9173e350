// Substitution matrices, scores beyond 8 bits, and the least coverage of each group.

#include <random>

#include "tests/poa/compare.hpp"
#include "tests/poa/random_windows.hpp"

namespace gbio::test {
namespace {

constexpr std::string_view kAminoAcids = "ARNDCQEGHILKMFPSTWYV";

// Related sequences, with substitutions and gaps.
WindowSet families(std::uint64_t seed, std::string_view letters, int count, int length, int depth) {
  std::mt19937_64 random(seed);
  const auto letter = [&] { return letters[random() % letters.size()]; };
  WindowSet set;
  for (int i = 0; i < count; ++i) {
    std::string ancestor(length / 2 + random() % length, ' ');
    std::ranges::generate(ancestor, letter);
    PoaWindow& family = set.windows.emplace_back();
    while (std::ssize(family) < depth) {
      std::string member(1, letter());
      for (const char own : ancestor) {
        const auto kind = random() % 20;
        if (kind > 0) member += kind < 4 ? letter() : own;
        if (kind == 1) member.append(1 + random() % 3, letter());
      }
      family.push_back({set.keep(member)});
    }
  }
  return set;
}

template <class Score>
ScoreMatrix matrix_of(std::string_view letters, const Score& score) {
  std::vector<int> scores;
  for (const char row : letters) {
    for (const char column : letters) scores.push_back(score(row == column));
  }
  return {letters, scores};
}

// It is not symmetric.
ScoreMatrix random_matrix(std::uint64_t seed, std::string_view letters) {
  std::mt19937_64 random(seed);
  const int most = seed % 5 == 0 ? 128 : 9;
  return matrix_of(letters, [&](bool is_same) {
    const auto drawn = static_cast<int>(random() % most);
    return is_same ? drawn : 2 - drawn;
  });
}

void expect_rows_of_spoa(const Context& ctx, const WindowSet& set, const PoaOptions& options,
                         const PoaOptions& for_spoa) {
  const std::vector<PoaResult> results = poa_consensus(ctx, set.windows, options);
  EXPECT_EQ(PoaCounts{}.add(results).cpu, ctx.backend() == Backend::gpu ? 0 : std::ssize(results));
  SpoaReference spoa(for_spoa);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const SpoaResult expected = spoa.solve(set.windows[i]);
    expect_same_consensus(results[i], expected);
    EXPECT_EQ(poa_msa(*results[i].graph, true), expected.msa);
  }
}

// Linear or affine gaps in global or local mode, where every engine of spoa agrees.
PoaOptions options_for_spoa(int seed) {
  return {.scores = random_scores(seed, static_cast<Gaps>(seed % 2)),
          .mode = seed / 2 % 2 == 0 ? PoaMode::global : PoaMode::local,
          .plain = true,
          .graph = true};
}

class PoaScoring : public BackendTest {
 protected:
  int rounds() const { return is_emulated() ? 8 : 48; }
  int length() const { return is_emulated() ? 50 : 300; }
  static std::string_view letters(int seed) { return seed / 4 % 2 == 0 ? "ACGT" : kAminoAcids; }
};
GBIO_TEST_ON_ALL_BACKENDS(PoaScoring);

TEST_P(PoaScoring, GivesSpoasBytesWithMatchAndMismatchAsAMatrix) {
  for (int seed = 0; seed < rounds(); ++seed) {
    SCOPED_TRACE(seed);
    const PoaOptions usual = options_for_spoa(seed);
    PoaOptions options = usual;
    options.matrix = matrix_of(letters(seed), [&](bool is_same) {
      return is_same ? usual.scores.match : usual.scores.mismatch;
    });
    options.scores.match = options.scores.mismatch = 0;
    expect_rows_of_spoa(ctx(), families(seed, letters(seed), 3, length(), 5), options, usual);
  }
}

TEST_P(PoaScoring, GivesSpoasBytesWithEveryScoreMultiplied) {
  for (int seed = 0; seed < rounds(); ++seed) {
    SCOPED_TRACE(seed);
    const PoaOptions usual = options_for_spoa(seed);
    const int factor = seed % 3 == 0 ? 256 : 43;
    PoaOptions options = usual;
    options.scores = {factor * usual.scores.match, factor * usual.scores.mismatch,
                      factor * usual.scores.gap,
                      factor * usual.scores.extend.value_or(usual.scores.gap)};
    expect_rows_of_spoa(ctx(), families(seed, letters(seed), 3, length(), 5), options, usual);
  }
}

int convex_gap(const PoaScores& scores, std::size_t length) {
  const int further = static_cast<int>(length) - 1;
  return std::max(scores.gap + further * *scores.extend, *scores.gap2 + further * *scores.extend2);
}

// Tries every length of gap in every cell.
int best_global_score(std::string_view first, std::string_view second, const PoaOptions& options) {
  std::vector best(first.size() + 1, std::vector<int>(second.size() + 1, INT32_MIN));
  best[0][0] = 0;
  for (std::size_t i = 0; i <= first.size(); ++i) {
    for (std::size_t j = 0; j <= second.size(); ++j) {
      const auto offer = [&](int score) { best[i][j] = std::max(best[i][j], score); };
      if (i * j > 0) offer(best[i - 1][j - 1] + options.matrix->score(second[j - 1], first[i - 1]));
      for (std::size_t k = 1; k <= i; ++k) offer(best[i - k][j] + convex_gap(options.scores, k));
      for (std::size_t k = 1; k <= j; ++k) offer(best[i][j - k] + convex_gap(options.scores, k));
    }
  }
  return best.back().back();
}

int score_of_rows(const std::string& first, const std::string& second, const PoaOptions& options) {
  int score = 0;
  for (std::size_t at = 0, next = 1; at < first.size(); at = next++) {
    const std::string& gapped = first[at] == '-' ? first : second;
    if (gapped[at] == '-') {
      next = std::min(gapped.find_first_not_of('-', at), gapped.size());
      score += convex_gap(options.scores, next - at);
    } else {
      score += options.matrix->score(second[at], first[at]);
    }
  }
  return score;
}

TEST_P(PoaScoring, AlignsTwoSequencesAtTheirBestScore) {
  for (int seed = 0; seed < rounds(); ++seed) {
    SCOPED_TRACE(seed);
    PoaOptions options{.scores = {0, 0, -11, -1, -11, -1}, .plain = true, .graph = true};
    options.matrix = random_matrix(seed, letters(seed));
    if (seed % 5 == 0) options.scores = {0, 0, -430, -30, -1201, -1};
    if (seed % 8 == 7) options.matrix = ScoreMatrix::named("BLOSUM62");
    const WindowSet set = families(seed, letters(seed), 1, 50, 2);
    const PoaWindow& pair = set.windows[0];
    const auto rows = poa_msa(*poa_consensus(ctx(), set.windows, options).at(0).graph);
    EXPECT_EQ(score_of_rows(rows.at(0), rows.at(1), options),
              best_global_score(pair[0].bases, pair[1].bases, options));
  }
}

TEST_P(PoaScoring, GivesTheSameAsTheCpuWithAnyMatrix) {
  if (!on_gpu()) GTEST_SKIP() << "it is the CPU";
  PoaCounts routes;
  for (int seed = 0; seed < (is_emulated() ? 18 : 180); ++seed) {
    SCOPED_TRACE(seed);
    PoaOptions options{.scores = random_scores(seed, static_cast<Gaps>(seed % 3)),
                       .mode = static_cast<PoaMode>(seed / 3 % 3),
                       .plain = true,
                       .either_strand = seed % 7 == 0,
                       .graph = true,
                       .matrix = random_matrix(seed, seed % 2 == 0 ? "ACGTN" : kAminoAcids)};
    if (seed % 5 == 0) options.scores = {0, 0, -430, -30, -1201, -1};
    const WindowLimits limits = is_emulated() ? WindowLimits{80, 5} : WindowLimits{700, 12};
    expect_same_as_cpu(ctx(), random_windows(seed, 4, limits).windows, options, routes);
  }
  expect_mostly_on_gpu(routes);
}

TEST_P(PoaScoring, FiltersEachGroupByItsOwnCoverage) {
  // From the left, 10, 9, 7, 3 and 1 of the reads agree with two bases each.
  PoaWindow steps{{"ACGTCAGCTG"}};
  for (const int length : {8, 8, 6, 6, 6, 6, 4, 4, 2})
    steps.push_back({steps[0].bases.substr(0, length)});
  const std::vector<PoaWindow> groups = {{steps[0], steps[1]}, steps, steps};
  const auto lengths = [&](double share, const std::vector<std::int64_t>& counts, int all = 0) {
    const PoaOptions options{.mode = PoaMode::local,
                             .plain = true,
                             .min_coverage = all,
                             .min_coverage_share = share,
                             .min_coverages = counts};
    std::vector<std::size_t> found;
    for (const auto& result : poa_consensus(ctx(), groups, options)) {
      found.push_back(result.consensus.size());
    }
    return found;
  };
  using testing::ElementsAre;
  EXPECT_THAT(lengths(0.1, {}), ElementsAre(10, 10, 10));
  EXPECT_THAT(lengths(0.3, {}), ElementsAre(10, 8, 8));
  EXPECT_THAT(lengths(0.31, {}), ElementsAre(10, 6, 6));
  EXPECT_THAT(lengths(0.9, {}), ElementsAre(8, 4, 4));
  EXPECT_THAT(lengths(1, {}), ElementsAre(8, 2, 2));
  EXPECT_THAT(lengths(0, {3, 0, 8}), ElementsAre(0, 10, 4));
  EXPECT_THAT(lengths(0.5, {0, 0, 10}, 2), ElementsAre(8, 6, 2));
}

TEST_P(PoaScoring, NamesTheOptionThatIsWrong) {
  const std::vector<PoaWindow> one = {{{"ACGT"}}};
  const auto refusal = [&](const PoaOptions& options) {
    return message_of([&] { poa_consensus(ctx(), one, options); });
  };
  using testing::HasSubstr;
  const std::vector<std::int64_t> two = {1, 2}, negative = {-1};
  EXPECT_THAT(refusal({.scores = {32768}, .plain = true}), HasSubstr("-32768 to 32767"));
  EXPECT_THAT(refusal({.banded = true, .matrix = ScoreMatrix::dna(1, -1)}), HasSubstr("matrix"));
  EXPECT_THAT(refusal({.min_coverage_share = 50}), HasSubstr("min_coverage_share is 50"));
  EXPECT_THAT(refusal({.min_coverages = two}), HasSubstr("2 entries for 1 windows"));
  EXPECT_THAT(refusal({.min_coverages = negative}), HasSubstr("min_coverages[0] is -1"));
  EXPECT_THAT(message_of([&] { PoaBatch(ctx().device(), 1 << 20, {.min_coverages = two}); }),
              HasSubstr("min_coverages"));
}

}  // namespace
}  // namespace gbio::test
