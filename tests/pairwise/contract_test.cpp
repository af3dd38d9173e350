// What align_pairs promises besides its results: sharing, statuses and refusals.
#include <gmock/gmock.h>

#include "tests/pairwise/references.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using PairwiseCall = BackendTest;
GBIO_TEST_ON_ALL_BACKENDS(PairwiseCall);

TEST_P(PairwiseCall, OneQueryServesEveryTarget) {
  TextPairs pairs = random_pairs(1, 9, 60);
  std::vector<std::string> lines;
  for (TextPair& pair : pairs) {
    pair.query = pairs[0].query;
    lines.push_back(by_the_rules(pair, {}));
  }
  PackedPairs packed{pairs};
  packed.query_ranges.resize(1);
  DeviceCall call{ctx(), packed};
  call.routine({}).run(ctx());
  expect_lines(pairs, lines_of(call.results()), lines);
}

TEST_P(PairwiseCall, ABadPairSpoilsNoOther) {
  PackedPairs packed{TextPairs(5, {"ACGT", "ACGT"})};
  packed.text.resize(kAlignMaxLength + 1, 'A');
  packed.query_ranges[1].offset = -1;
  packed.target_ranges[2].offset = kAlignMaxLength;
  packed.target_ranges[3] = {0, kAlignMaxLength + 1};
  DeviceCall call{ctx(), packed};
  call.routine({.memory_budget = 1 << 20}).run(ctx());
  const Alignments results = call.results();
  EXPECT_THAT(lines_of(results),
              ElementsAre("8 0-4 0-4 4=", "status -1", "status -1", "status -1", "8 0-4 0-4 4="));
  EXPECT_EQ(results.scores[1], DeviceCall::kUnwritten);
  EXPECT_THAT(results.cigar_offsets, ElementsAre(0, 1, 1, 1, 1, 2));
}

TEST_P(PairwiseCall, CigarsThatFindNoRoomAreReported) {
  PackedPairs packed{TextPairs(4, {"ACGTA", "ACCTA"})};
  packed.most_cigars = 8;
  DeviceCall call{ctx(), packed};
  call.routine({}).run(ctx());
  const Alignments results = call.results();
  EXPECT_THAT(lines_of(results), testing::UnorderedElementsAre("4 0-5 0-5 2=1X2=", "status 2",
                                                               "4 0-5 0-5 2=1X2=", "status 2"));
  EXPECT_THAT(results.scores, testing::Each(4));
  EXPECT_EQ(results.cigar_offsets.back(), 6);
}

TEST_P(PairwiseCall, KeepsToItsBudget) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no scratch memory";
  const TextPairs pairs{{std::string(9000, 'A'), std::string(9000, 'A')}, {"ACGT", "ACGT"}};
  DeviceCall call{ctx(), PackedPairs{pairs}};
  const AlignPairs routine = call.routine({.memory_budget = 50'000});
  EXPECT_LT(routine.scratch_bytes(ctx()), 60'000 + call.cigars.bytes());
  routine.run(ctx());
  EXPECT_THAT(lines_of(call.results()), ElementsAre("status 3", "8 0-4 0-4 4="));
}

TEST_P(PairwiseCall, FromHostMemoryGivesTheSameResults) {
  const TextPairs pairs = random_pairs(2, is_emulated() ? 200 : 5000, 40);
  PackedPairs packed{pairs};
  const AlignOptions options{.mode = AlignMode::local};
  std::vector<std::string> lines;
  for (const TextPair& pair : pairs) lines.push_back(by_the_rules(pair, options));
  packed.target_ranges[7].length = -1;
  lines[7] = "status -1";
  Alignments results = align_batch(ctx(), packed.queries(), packed.targets(), options);
  expect_lines(pairs, lines_of(results), lines);

  const Alignments scores =
      align_batch(ctx(), packed.queries(), packed.targets(), options, AlignOutput::scores);
  EXPECT_EQ(scores.scores, results.scores);
  EXPECT_TRUE(scores.intervals.empty() && scores.cigar_offsets.empty());

  packed.query_ranges.resize(2);
  EXPECT_THAT(message_of([&] { align_batch(ctx(), packed.queries(), packed.targets()); }),
              HasSubstr("targets has"));
}

// The pairs are in several blocks, which share the query's copy.
TEST_P(PairwiseCall, FromHostMemoryOneQueryServesEveryTarget) {
  TextPairs pairs = random_pairs(3, is_emulated() ? 400 : 3000, 12);
  std::vector<std::string> lines;
  for (TextPair& pair : pairs) {
    pair.query = "GATTACAGATT";
    lines.push_back(by_the_rules(pair, {}));
  }
  PackedPairs packed{pairs};
  packed.query_ranges.resize(1);
  expect_lines(pairs, lines_of(align_batch(ctx(), packed.queries(), packed.targets())), lines);
}

TEST_P(PairwiseCall, FromHostMemoryGivesUpOnlyWhatExceedsTheBudget) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no scratch memory";
  const std::string large(200'000, 'A');
  const PackedPairs packed{{{"ACGT", "ACGT"}, {large, large}, {"AC", "AC"}}};
  EXPECT_THAT(
      lines_of(align_batch(ctx(), packed.queries(), packed.targets(), {.memory_budget = 4 << 20})),
      ElementsAre("8 0-4 0-4 4=", "status 3", "4 0-2 0-2 2="));
}

TEST_P(PairwiseCall, TakesAnEmptyBatch) {
  EXPECT_THAT(align_batch(ctx(), {}, {}).cigar_offsets, ElementsAre(0));
  EXPECT_THAT(run_pairs(ctx(), {}, {}).cigar_offsets, ElementsAre(0));
}

TEST_P(PairwiseCall, RefusesOptionsThatDoNotGoTogether) {
  const auto message = [&](const AlignOptions& options) {
    return message_of([&] { run_pairs(ctx(), {{"A", "C"}}, options); });
  };
  using enum AlignMode;
  EXPECT_THAT(message({.mode = local, .band = 5}), HasSubstr("a band does not go with local mode"));
  EXPECT_THAT(message({.free_ends = {.target_end = true}, .zdrop = 5}),
              HasSubstr("a zdrop does not go with free ends"));
  EXPECT_THAT(message({extend, {true}}), HasSubstr("free ends are only for global mode"));
  EXPECT_THAT(message({.end_bonus = 1}), HasSubstr("only for extend mode"));
  EXPECT_THAT(message({.band = 0}), HasSubstr("band is 0"));
  EXPECT_THAT(message({.zdrop = -1}), HasSubstr("zdrop is -1"));
  EXPECT_THAT(message({.gap = 6}), HasSubstr("gap is 6, but must be from -128 to 0"));
  EXPECT_THAT(message({.gap2 = -9}), HasSubstr("both gap2 and extend2"));
  EXPECT_THAT(message({static_cast<AlignMode>(7)}), HasSubstr("mode is 7"));
}

TEST_P(PairwiseCall, RefusesViewsThatDoNotFit) {
  DeviceCall call{ctx(), PackedPairs{TextPairs(3, {"A", "C"})}};
  const SequenceBatch all{call.text, call.queries}, two{call.text, {call.queries.data(), 2}};
  const auto message = [&](const SequenceBatch& targets, const AlignViews& results) {
    return message_of([&] { align_pairs(ctx(), all, targets, {}, results); });
  };
  EXPECT_THAT(message(two, {call.scores, call.status}), HasSubstr("targets has 2 sequences"));
  EXPECT_THAT(message(all, {call.scores, call.scores}), HasSubstr("overlaps"));
  EXPECT_THAT(message(all, {call.scores}), HasSubstr("status"));
  EXPECT_THAT(message(all, {call.scores, call.status, {}, {}, call.cigars}),
              HasSubstr("cigar_offsets"));
}

TEST(PairwiseFormats, ShowACigarAsTextAndAsRows) {
  const std::vector<std::uint32_t> cigar{2 << 4 | 7, 1 << 4 | 8, 2 << 4 | 2, 1 << 4 | 7,
                                         1 << 4 | 1};
  EXPECT_EQ(cigar_text(cigar), "2=1X2D1=1I");
  EXPECT_EQ(cigar_text(cigar, true), "3M2D1M1I");
  const AlignedRows rows = aligned_rows("TACGTA", "ACCAAT", {1, 6, 0, 6}, cigar);
  EXPECT_EQ(rows.query + '/' + rows.marks + '/' + rows.target, "ACG--TA/||.  | /ACCAAT-");
  EXPECT_THAT(message_of([&] { aligned_rows("ACG", "ACCAAT", {}, cigar); }), HasSubstr("outside"));
  EXPECT_THAT(message_of([] { cigar_text(std::vector<std::uint32_t>{31}); }), HasSubstr("15"));
}

}  // namespace
}  // namespace gbio::test
