// Scores, intervals and CIGARs against parasail, ksw2, the plain rules and stored results.
#include <zlib.h>

#include <fstream>
#include <sstream>

#include "host/runtime/parallel.hpp"
#include "host/runtime/vector_dispatch.hpp"
#include "host/simulate/noise.hpp"
#include "tests/pairwise/references.hpp"

namespace gbio::test {
namespace {

class PairwiseResults : public BackendTest {
 protected:
  // A number of pairs or cases for the emulator, the CPU and a real GPU.
  int scaled(int emulated, int cpu, int gpu) const {
    return !on_gpu() ? cpu : is_emulated() ? emulated : gpu;
  }

  static std::vector<std::string> expected(const TextPairs& pairs, const AlignOptions& options,
                                           decltype(by_the_rules) reference = by_the_rules) {
    std::vector<std::string> lines(pairs.size());
    detail::parallel_for(Device::cpu().threads(), std::ssize(pairs),
                         [&](int, std::int64_t at) { lines[at] = reference(pairs[at], options); });
    return lines;
  }

  // With one warp on each multiprocessor, even a small batch has several pairs in a warp.
  static Params few_warps(int lanes = 0) { return {{"warps", 1}, {"lanes", lanes}}; }
};
GBIO_TEST_ON_ALL_BACKENDS(PairwiseResults);

FreeEnds free_ends_of(std::int64_t bits) {
  return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
}

// Any mix that is allowed. A `scale` above 1 makes scores outgrow 16 bits quickly.
AlignOptions random_options(int seed, int scale) {
  simulate::Random random{77, static_cast<std::uint64_t>(seed)};
  const auto up_to = [&](int most) { return static_cast<int>(random.below(most + 1)); };
  const auto score = [&](int most) {
    return std::min(127, up_to(most) * scale + up_to(scale - 1));
  };
  AlignOptions options{.mode = static_cast<AlignMode>(seed % 4 % 3),
                       .ties = static_cast<AlignTies>(up_to(2)),
                       .matrix = ScoreMatrix::dna(std::max(1, score(3)), -1 - score(4), -score(1)),
                       .gap = -1 - score(6),
                       .extend = -score(3)};
  if (seed / 4 % 2 == 1) {
    options.extend = std::min(options.extend, -1);
    options.gap = std::max(-127, std::min(options.gap, options.extend - 1));
    options.gap2 = std::max(-128, options.gap - 1 - score(12));
    options.extend2 = options.extend + 1 + up_to(-options.extend - 1);
  }
  if (seed % 4 == 3) {
    options.free_ends = free_ends_of(1 + up_to(14));
  } else if (options.mode != AlignMode::local) {
    if (random.chance(0.6)) options.band = 1 + up_to(random.chance(0.4) ? 8 : 150);
    if (random.chance(0.4)) options.zdrop = up_to(40) * scale;
    if (options.mode == AlignMode::extend) options.end_bonus = score(9);
  }
  return options;
}

TEST_P(PairwiseResults, AreThoseOfTheWorkedExamples) {
  const auto line = [&](const TextPair& pair, AlignOptions options, int gap = -2) {
    options.matrix = ScoreMatrix::dna(1, -1);
    options.gap = gap;
    options.extend = -1;
    return lines_of(run_pairs(ctx(), {pair}, options)).at(0);
  };
  using enum AlignTies;
  using enum AlignMode;
  EXPECT_EQ(line({"GAAT", "GAAAT"}, {.ties = left}), "2 0-4 0-5 1=1D3=");
  EXPECT_EQ(line({"GAAT", "GAAAT"}, {.ties = right}), "2 0-4 0-5 3=1D1=");
  EXPECT_EQ(line({"ACA", "CAC"}, {}), "-2 0-3 0-3 1D2=1I");
  EXPECT_EQ(line({"ACA", "CAC"}, {.ties = left}), "-2 0-3 0-3 1I2=1D");
  EXPECT_EQ(line({"A", "AAC"}, {.ties = left}, -1), "-1 0-1 0-3 1D1=1D");
  EXPECT_EQ(line({"ACGT", "GTAC"}, {local}), "2 2-4 0-2 2=");
  EXPECT_EQ(line({"AA", "CC"}, {global, free_ends_of(15)}), "-1 1-2 0-1 1X");
  EXPECT_EQ(line({"ACAC", "CACA"}, {extend, {}, left}), "1 0-3 0-4 1D3=");
  EXPECT_EQ(line({"ACGT", "ACGAA"}, {.mode = extend, .ties = left, .end_bonus = 2}),
            "2 0-4 0-4 3=1X");
  EXPECT_EQ(line({"ACTTTGCAG", "ACAAAGCAG"}, {.mode = extend, .ties = left, .zdrop = 2}),
            "2 0-2 0-2 2= stopped");
  EXPECT_EQ(line({"CAC", "CC"}, {.ties = left, .band = 1}), "0 0-3 0-2 1=1I1=");
}

TEST_P(PairwiseResults, AreThoseOfParasail) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const bool protein = seed % 5 == 3;
    const AlignOptions options{.mode = seed < 16 ? AlignMode::global : AlignMode::local,
                               .free_ends = free_ends_of(seed < 16 ? seed : 0),
                               .matrix = protein ? ScoreMatrix::named("BLOSUM62")
                                                 : ScoreMatrix::dna(1 + seed % 2, -1 - seed % 3),
                               .gap = protein ? -11 : -1 - seed % 4,
                               .extend = -1};
    const TextPairs pairs = random_pairs(seed, scaled(16, 150, 3000), 120, protein);
    const Alignments results = run_pairs(ctx(), pairs, options, AlignOutput::cigars, few_warps());
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      const ParasailCigar own =
          parasail_cigar(options.mode, results.intervals[at], results.cigar(at),
                         std::ssize(pairs[at].query), std::ssize(pairs[at].target));
      lines.push_back(line_of(results.scores[at],
                              {own.query_begin, own.query_end, own.target_begin, own.target_end},
                              own.text));
    }
    expect_lines(pairs, lines, expected(pairs, options, by_parasail));
  }
}

TEST_P(PairwiseResults, AreThoseOfKsw2) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    AlignOptions options{.mode = (seed & 1) != 0 ? AlignMode::extend : AlignMode::global,
                         .ties = (seed & 2) != 0 ? AlignTies::right : AlignTies::left,
                         .matrix = ScoreMatrix::dna(1 + seed % 3 / 2, -1 - seed % 3, -1),
                         .gap = -3,
                         .extend = -2,
                         .end_bonus = (seed & 1) * seed / 2};
    if ((seed & 4) != 0) options.gap2 = -5, options.extend2 = -1;
    if ((seed & 8) != 0) options.zdrop = seed;
    const TextPairs pairs = random_pairs(100 + seed, scaled(16, 150, 3000), 120);
    expect_lines(pairs,
                 lines_of(run_pairs(ctx(), pairs, options, AlignOutput::cigars, few_warps()), true),
                 expected(pairs, options, by_ksw2));
  }
}

TEST_P(PairwiseResults, FollowTheRulesInEveryMixAndOutput) {
  for (int seed = 0; seed < scaled(16, 96, 96); ++seed) {
    SCOPED_TRACE(seed);
    const AlignOptions options = random_options(seed, seed % 3 == 2 ? 25 : 1);
    TextPairs pairs = random_pairs(200 + seed, scaled(8, 16, 400), scaled(120, 180, 180));
    pairs.insert(pairs.end(), {{"", ""}, {"ACG", ""}, {"", "ACGTT"}});
    const std::vector<std::string> lines = expected(pairs, options);
    Alignments results = run_pairs(ctx(), pairs, options, AlignOutput::cigars, few_warps());
    expect_lines(pairs, lines_of(results), lines);
    results.scores = run_pairs(ctx(), pairs, options, AlignOutput::scores, few_warps()).scores;
    results.intervals =
        run_pairs(ctx(), pairs, options, AlignOutput::intervals, few_warps()).intervals;
    expect_lines(pairs, lines_of(results), lines);
  }
}

TEST_P(PairwiseResults, AreTheSameWithGroupsOfEverySize) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no groups of lanes";
  int seed = 0;
  for (const int lanes : {1, 2, 3, 4, 5, 6, 8, 10, 16, 32}) {
    for (int round = 0; round < scaled(1, 0, 2); ++round, ++seed) {
      SCOPED_TRACE(seed);
      const AlignOptions options = random_options(seed, 1);
      const int for_several_groups = lanes == 32 ? 16 : std::max(150, 1200 / lanes);
      const TextPairs pairs =
          random_pairs(300 + seed, scaled(3, 0, for_several_groups), 100 + 50 * lanes);
      expect_lines(
          pairs, lines_of(run_pairs(ctx(), pairs, options, AlignOutput::cigars, few_warps(lanes))),
          expected(pairs, options));
    }
  }
}

// The budget holds a few strips, so tracebacks recompute in several levels.
TEST_P(PairwiseResults, AreTheSameWithLargeScoresAndLittleMemory) {
  for (int seed = 0; seed < scaled(8, 16, 32); ++seed) {
    SCOPED_TRACE(seed);
    AlignOptions options = random_options(seed, seed % 3 == 0 ? 4 : 40);
    options.memory_budget = on_gpu() ? scaled(70'000, 0, 160'000) * (1 + seed / 16 * 500) : 8'000;
    const TextPairs pairs = random_pairs(400 + seed, scaled(2, 3, 12), scaled(450, 900, 900));
    expect_lines(pairs, lines_of(run_pairs(ctx(), pairs, options)), expected(pairs, options));
  }
}

TEST_P(PairwiseResults, AreRightForLongPairsInABand) {
  simulate::Random random{5, 0};
  const std::string target = simulate::random_bases(random, scaled(3'000, 100'000, 1'000'000));
  std::string query = target;
  for (std::size_t at = 50; at + 200 < query.size(); at += 100 + random.below(100)) {
    query.erase(at, 2).insert(at + 20 + random.below(60), "GA");
  }
  const TextPairs pairs{{query, target}, {"ACGT", "ACT"}};
  for (const AlignMode mode : {AlignMode::global, AlignMode::extend}) {
    const AlignOptions options{.mode = mode,
                               .matrix = ScoreMatrix::dna(is_emulated() ? 12 : 2, -4),
                               .gap2 = -25,
                               .extend2 = -1,
                               .band = 6};
    const Alignments results = run_pairs(ctx(), pairs, options);
    EXPECT_GT(results.scores[0], INT16_MAX);
    expect_lines(pairs, lines_of(results), expected(pairs, options));
  }
}

TEST(PairwiseVectors, GiveTheSameResultsAtEveryWidth) {
  const auto widest = static_cast<int>(detail::widest_vector_set());
  for (int seed = 0; seed < 16; ++seed) {
    const AlignOptions options = random_options(seed, seed < 8 ? 1 : 60);
    const TextPairs pairs = random_pairs(500 + seed, 6, 300);
    std::vector<std::string> lines;
    for (const TextPair& pair : pairs) lines.push_back(by_the_rules(pair, options));
    for (int set = 0; set <= widest; ++set) {
      detail::vector_set_in_use() = static_cast<detail::VectorSet>(set);
      expect_lines(pairs, lines_of(run_pairs(Context{Device::cpu(1)}, pairs, options)), lines);
    }
  }
}

std::istringstream unpacked(const std::filesystem::path& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  std::string text;
  char bytes[1 << 16];
  for (int count = 0; (count = gzread(file, bytes, sizeof bytes)) > 0;) text.append(bytes, count);
  gzclose(file);
  return std::istringstream{text};
}

std::vector<std::string> sequences_in(const std::filesystem::path& path) {
  std::vector<std::string> sequences;
  std::istringstream text = unpacked(path);
  for (std::string line; std::getline(text, line);) {
    line.starts_with('>') ? sequences.emplace_back() : sequences.back().append(line);
  }
  return sequences;
}

AlignOptions options_of_case(const std::vector<std::string>& fields) {
  const auto number = [&](int field) {
    return fields[field] == "-" ? std::optional<int>{} : std::stoi(fields[field]);
  };
  const auto is_free = [&](const char* end) { return fields[3].find(end) != std::string::npos; };
  int match = 0, mismatch = 0, other = 0;
  char comma = 0;
  const bool is_dna =
      !(std::istringstream{fields[5]} >> match >> comma >> mismatch >> comma >> other).fail();
  return {fields[2] == "global"  ? AlignMode::global
          : fields[2] == "local" ? AlignMode::local
                                 : AlignMode::extend,
          {is_free("qb"), is_free("qe"), is_free("tb"), is_free("te")},
          fields[4] == "left"    ? AlignTies::left
          : fields[4] == "right" ? AlignTies::right
                                 : AlignTies::parasail,
          is_dna ? ScoreMatrix::dna(match, mismatch, other) : ScoreMatrix::named(fields[5]),
          *number(6),
          *number(7),
          number(8),
          number(9),
          number(10),
          number(11),
          number(12).value_or(0)};
}

TEST_P(PairwiseResults, AreTheStoredOnesOfRealPairs) {
  const auto folder = find_data("align");
  if (!folder) return;
  std::ifstream cases{*folder / "cases.tsv"};
  std::string line;
  std::getline(cases, line);
  int case_count = 0;
  for (; std::getline(cases, line); ++case_count) {
    std::istringstream words{line};
    const std::vector<std::string> fields{std::istream_iterator<std::string>{words}, {}};
    SCOPED_TRACE(fields[0]);
    if (on_gpu() && is_emulated() && fields[1] == "hifi") continue;  // One pair takes seconds.
    const auto queries = sequences_in(*folder / (fields[1] + ".query.fa.gz"));
    const auto targets = sequences_in(*folder / (fields[1] + ".target.fa.gz"));
    std::istringstream stored = unpacked(*folder / "expected" / (fields[0] + ".tsv.gz"));
    TextPairs pairs;
    std::vector<std::string> lines;
    std::string name, cigar;
    AlignIntervals at;
    std::int64_t bases_left = scaled(300, 1 << 30, 1 << 30);
    for (int score = 0; bases_left > 0 && stored >> name >> score >> at.query_begin >>
                                              at.query_end >> at.target_begin >> at.target_end >>
                                              cigar;) {
      pairs.push_back({queries.at(pairs.size()), targets.at(pairs.size())});
      lines.push_back(line_of(score, at, cigar));
      bases_left -= std::ssize(pairs.back().query);
    }
    ASSERT_TRUE(bases_left <= 0 || pairs.size() == queries.size());
    Alignments results = run_pairs(ctx(), pairs, options_of_case(fields));
    std::ranges::replace(results.status, kAlignStopped, kEntryOk);
    expect_lines(pairs, lines_of(results, fields[13].starts_with("ksw")), lines);
  }
  EXPECT_EQ(case_count, 26);
}

}  // namespace
}  // namespace gbio::test
