// Modes, gap models, strands and outputs, on plain groups as spoa's command takes them.

#include "host/runtime/vector_dispatch.hpp"
#include "tests/poa/compare.hpp"
#include "tests/poa/random_windows.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Rows = std::vector<std::string>;

constexpr PoaMode kModes[] = {PoaMode::global, PoaMode::local, PoaMode::semi_global};
constexpr PoaScores kLinear = {5, -4, -8};
constexpr PoaScores kAffine = {5, -4, -8, -6};
constexpr PoaScores kConvex = {5, -4, -8, -6, -10, -4};

constexpr std::string_view kA = "ACGTACGTAC";
constexpr std::string_view kB = "ACGTTCGTAC";
const PoaWindow kGroup = {{kA}, {kB}, {kA}};

PoaOptions plain(const PoaScores& scores = kConvex, PoaMode mode = PoaMode::global) {
  return {.scores = scores, .mode = mode, .plain = true, .graph = true};
}

std::string random_dna(std::uint64_t seed, int length) {
  return std::string(noisy_group(seed, length, 1, 0).windows[0][0].bases);
}

// Seeds that differ by less than nine give different pairs of a mode and a gap model.
PoaOptions random_options(int seed) {
  return {.scores = random_scores(seed, static_cast<Gaps>(seed % 3)),
          .trim = seed % 5 == 0,
          .mode = kModes[seed / 3 % 3],
          .plain = seed % 7 < 5,
          .either_strand = seed % 4 == 0,
          .min_coverage = seed % 11 < 8 ? 0 : seed % 11 - 6,
          .graph = seed % 13 < 9};
}

class PoaGroups : public BackendTest {
 protected:
  PoaResult solve(const PoaWindow& group, const PoaOptions& options = plain()) {
    return poa_consensus(ctx(), {&group, 1}, options).at(0);
  }
  Rows msa(const PoaWindow& group, const PoaOptions& options = plain()) {
    const PoaResult result = solve(group, options);
    return result.graph ? poa_msa(*result.graph) : Rows{};
  }
};
GBIO_TEST_ON_ALL_BACKENDS(PoaGroups);

TEST_P(PoaGroups, MatchSpoaWhereItsEnginesAgree) {
  const WindowLimits limits = is_emulated() ? WindowLimits{60, 6} : WindowLimits{400, 16};
  for (int seed = 0; seed < (is_emulated() ? 8 : 80); ++seed) {
    SCOPED_TRACE(seed);
    PoaOptions options =
        plain(random_scores(seed, static_cast<Gaps>(seed % 2)), kModes[seed / 2 % 2]);
    options.plain = seed % 3 != 0;
    expect_same_as_spoa(ctx(), random_windows(seed, 8, limits).windows, options);
  }
}

TEST_P(PoaGroups, LetOrderAndWeightsBreakTies) {
  EXPECT_EQ(solve(kGroup).consensus, kA);
  EXPECT_EQ(solve({{kA}, {kB}}).consensus, kB);
  EXPECT_EQ(solve({{kB}, {kA}}).consensus, kA);
  EXPECT_EQ(solve({{kA}, {.bases = kB, .weight = 5}, {kA}}).consensus, kB);
  EXPECT_EQ(solve({{kA, "##########"}, {kB, "@IIII@IIII"}, {kA, "##########"}}).consensus, kB);
}

TEST_P(PoaGroups, ReportColumnCoverageButFilterByNodeCoverage) {
  EXPECT_EQ(solve(kGroup).coverage, std::vector<std::uint32_t>(10, 3));
  PoaOptions options = plain();
  options.min_coverage = 3;
  const PoaResult result = solve(kGroup, options);
  EXPECT_EQ(result.consensus, "ACGTCGTAC");
  EXPECT_EQ(result.coverage, std::vector<std::uint32_t>(9, 3));
  EXPECT_EQ(poa_msa(*result.graph, true).back(), kA);
}

TEST_P(PoaGroups, IgnoreEmptySequencesAndSpans) {
  const PoaResult result = solve({{""}, {kA}, {""}, {kB, {}, {20, 30}}, {kA}});
  EXPECT_EQ(result.consensus, kA);
  EXPECT_EQ(result.sequences_used, 3);
  EXPECT_EQ(result.graph->paths.at(1).sequence, 3);
  for (const PoaWindow& nothing : {PoaWindow{}, PoaWindow{{""}}}) {
    const PoaResult empty = solve(nothing);
    EXPECT_EQ(empty.status, PoaStatus::ok);
    EXPECT_THAT(empty.consensus, IsEmpty());
    EXPECT_THAT(poa_msa(*empty.graph), IsEmpty());
  }
}

TEST_P(PoaGroups, KeepCaseAndAmbiguityCodes) {
  EXPECT_THAT(msa({{kA}, {"acgtacgtac"}}, plain(kConvex, PoaMode::local)),
              ElementsAre("ACGTACGTAC----------", "----------acgtacgtac"));
  EXPECT_EQ(solve({{"ACGTNCGRAC"}, {kA}, {"ACGTNCGRAC"}}).consensus, "ACGTNCGRAC");
}

TEST_P(PoaGroups, KeepAConvexGapInOnePiece) {
  EXPECT_THAT(msa({{"TCTGCACTCTAC"}, {"TCTGCAAACACCCTCTAC"}}),
              ElementsAre("TCTGCA------CTCTAC", "TCTGCAAACACCCTCTAC"));
}

// Here the best semi-global path has gaps alone, which spoa answers with an exception.
TEST_P(PoaGroups, LeaveASequenceUnconnectedIfNoBaseAligns) {
  EXPECT_THAT(msa({{"A"}, {"CC"}}, plain({1, -9, 0}, PoaMode::semi_global)),
              ElementsAre("A--", "-CC"));
}

TEST_P(PoaGroups, HaveScoresBeyond16Bits) {
  const auto expect_gapless = [&](int length, int match) {
    const std::string read = random_dna(length, length);
    for (const PoaMode mode : kModes) {
      for (PoaScores scores : {kLinear, kAffine, kConvex}) {
        scores.match = match;
        EXPECT_THAT(msa({{read}, {read}}, plain(scores, mode)), ElementsAre(read, read));
      }
    }
  };
  expect_gapless(300, 127);
  if (!is_emulated()) expect_gapless(7000, 5);
}

TEST_P(PoaGroups, FollowALongInsertion) {
  const std::string read = random_dna(1, 300);
  const std::string longer = std::string(read).insert(20, random_dna(2, 700));
  expect_same_as_spoa(ctx(), {{{read}, {longer}, {read}}}, plain(kLinear));
}

TEST_P(PoaGroups, UseEveryReadOfADeepGroup) {
  const WindowSet set = is_emulated() ? noisy_group(1, 10, 300, 10) : noisy_group(1, 300, 1500, 10);
  expect_same_as_spoa(ctx(), set.windows, plain(kLinear));
}

TEST_P(PoaGroups, OfAnySizeShareOneCall) {
  if (is_emulated()) GTEST_SKIP() << "too slow on the emulator";
  // libspoa takes 2 GB for reads of 20 kb, so they come with their answer.
  const std::string truth = random_dna(3, 20000);
  std::vector<std::string> reads(5, truth);
  for (int i = 0; i < 5; ++i) reads[i].erase(3000 * i + 1000, 3).insert(3000 * i + 2000, "GATTACA");
  const PoaWindow long_group = {{reads[0]}, {reads[1]}, {reads[2]}, {reads[3]}, {reads[4]}};
  WindowSet unrelated;
  PoaWindow& junk = unrelated.windows.emplace_back();
  for (int i = 0; i < 100; ++i) junk.push_back({unrelated.keep(random_dna(100 + i, 500))});

  const std::vector<PoaWindow> groups = {kGroup, long_group, junk};
  const std::vector<PoaResult> results = poa_consensus(ctx(), groups, plain(kLinear));
  EXPECT_EQ(results.at(0).consensus, kA);
  EXPECT_EQ(results.at(1).consensus, truth);
  expect_same_consensus(results.at(2), SpoaReference(plain(kLinear)).solve(junk));
  EXPECT_EQ(PoaCounts{}.add(results).cpu, on_gpu() ? 0 : 3);
}

TEST_P(PoaGroups, FinishBesideOneThatExceedsTheBudget) {
  constexpr std::size_t kBudget = 8 << 20;
  const std::string read = random_dna(4, 100000);
  const std::string other = random_dna(5, 100000);
  const std::vector<PoaWindow> groups = {kGroup, {{read}, {other}}, kGroup};
  const std::vector<PoaResult> results = poa_consensus(ctx(), groups, plain(), kBudget);
  EXPECT_EQ(results.at(0).consensus, kA);
  EXPECT_EQ(results.at(2).consensus, kA);
  EXPECT_EQ(results[1].status, PoaStatus::out_of_memory);
  EXPECT_GT(results[1].bytes_needed, kBudget);
  EXPECT_THAT(results[1].consensus, IsEmpty());
}

TEST_P(PoaGroups, TakeTheBetterStrand) {
  PoaOptions options = plain();
  options.either_strand = true;
  // The last is its own reverse complement, and a tie keeps the given strand.
  const PoaResult result = solve({{"aacrGU"}, {"ACYGTT", "!!!!!I"}, {"AACGTT"}}, options);
  EXPECT_THAT(poa_msa(*result.graph), ElementsAre("AACRGT", "AACRGT", "AACGTT"));
  EXPECT_TRUE(result.graph->paths.at(1).reversed);
  EXPECT_FALSE(result.graph->paths.at(2).reversed);
  EXPECT_EQ(result.graph->edges.at(0).weight, 2 + 40 + 2);

  std::ostringstream gfa;
  write_gfa(gfa, *result.graph, Rows{"a", "b", "c"});
  EXPECT_THAT(gfa.str(), HasSubstr("P\tb\t6-,5-,4-,3-,2-,1-\t*\n"));
}

TEST_P(PoaGroups, PrintAsGfaAndDot) {
  const PoaResult result = solve({{"ACT"}, {"AGT"}, {"AGT"}});
  std::ostringstream gfa;
  write_gfa(gfa, *result.graph, Rows{"x", "y", "z"}, true);
  EXPECT_EQ(gfa.str(),
            "H\tVN:Z:1.0\n"
            "S\t1\tA\tic:Z:true\nL\t1\t+\t2\t+\tOM\tew:f:2\nL\t1\t+\t4\t+\tOM\tew:f:4\tic:Z:true\n"
            "S\t2\tC\nL\t2\t+\t3\t+\tOM\tew:f:2\n"
            "S\t3\tT\tic:Z:true\n"
            "S\t4\tG\tic:Z:true\nL\t4\t+\t3\t+\tOM\tew:f:4\tic:Z:true\n"
            "P\tx\t1+,2+,3+\t*\nP\ty\t1+,4+,3+\t*\nP\tz\t1+,4+,3+\t*\nP\tConsensus\t1+,4+,3+\t*\n");
  std::ostringstream dot;
  write_dot(dot, *result.graph);
  EXPECT_EQ(dot.str(), R"(digraph 3 {
  graph [rankdir = LR]
  0[label = "0 - A", style = filled, fillcolor = goldenrod1]
  0 -> 1 [label = "2"]
  0 -> 3 [label = "4", color = goldenrod1]
  1[label = "1 - C"]
  1 -> 2 [label = "2"]
  1 -> 3 [style = dotted, arrowhead = none]
  2[label = "2 - T", style = filled, fillcolor = goldenrod1]
  3[label = "3 - G", style = filled, fillcolor = goldenrod1]
  3 -> 2 [label = "4", color = goldenrod1]
}
)");
}

TEST_P(PoaGroups, KeepTheirTextFromBreakingAFormat) {
  const PoaResult result = solve({{"\"\\"}});
  std::ostringstream out;
  const auto refusal = [&](const Rows& names) {
    return message_of([&] { write_gfa(out, *result.graph, names); });
  };
  EXPECT_THAT(refusal({}), HasSubstr("none for sequence 0"));
  EXPECT_THAT(refusal({"a\nS"}), HasSubstr("names[0]"));
  EXPECT_THAT(out.str(), IsEmpty());
  write_dot(out, *result.graph);
  EXPECT_THAT(out.str(), testing::AllOf(HasSubstr(R"("0 - \"")"), HasSubstr(R"("1 - \\")")));
}

class PoaModesAgreement : public BackendTest {};
GBIO_TEST_ON_GPU(PoaModesAgreement);

TEST_P(PoaModesAgreement, OnRandomGroups) {
  const int total = count_from_environment("GBIO_POA_RANDOM_GROUPS", is_emulated() ? 108 : 3600);
  const int at_once = std::clamp(total / 90, 4, 500);
  WindowLimits limits = is_emulated() ? WindowLimits{100, 6} : WindowLimits{1200, 30};
  PoaCounts routes;
  for (int seed = 0; seed * at_once < total && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const PoaOptions options = random_options(seed);
    limits.both_strands = options.either_strand;
    expect_same_as_cpu(ctx(), random_windows(seed, at_once, limits).windows, options, routes);
  }
  expect_mostly_on_gpu(routes);
}

// Runs `check` with each instruction set that both the build and this processor have.
template <class Check>
void on_each_instruction_set(const Check& check) {
  for (int set = 0; set <= static_cast<int>(detail::widest_vector_set()); ++set) {
    SCOPED_TRACE(set);
    detail::vector_set_in_use() = static_cast<detail::VectorSet>(set);
    check();
  }
}

TEST(PoaOnCpu, GivesTheSameWithEveryInstructionSet) {
  const Context cpu{Device::cpu(1)};
  for (int seed = 0; seed < 90 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const WindowSet set = random_windows(seed, 4, {400, 8});
    const PoaOptions options = random_options(seed);
    const auto expected = poa_consensus(cpu, set.windows, options);
    on_each_instruction_set(
        [&] { expect_same_results(poa_consensus(cpu, set.windows, options), expected, options); });
  }
}

TEST(PoaOnCpu, GivesTheSameInTheBytesThatItAsksFor) {
  const Context cpu{Device::cpu(2)};
  for (int seed = 0; seed < 27 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    WindowSet set = noisy_group(seed, 300, 4, 20);
    set.windows.push_back(set.windows[0]);
    const PoaOptions options = random_options(seed);
    std::size_t budget = 1;
    std::vector<PoaResult> results = poa_consensus(cpu, set.windows, options, budget);
    while (results[0].status == PoaStatus::out_of_memory) {
      ASSERT_GT(results[0].bytes_needed, budget);
      budget = results[0].bytes_needed;
      results = poa_consensus(cpu, set.windows, options, budget);
    }
    EXPECT_GT(budget, 1);
    expect_same_results(results, poa_consensus(cpu, set.windows, options), options);
  }
}

}  // namespace
}  // namespace gbio::test
