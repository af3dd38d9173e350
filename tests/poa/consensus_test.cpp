// Global alignment with linear gaps, through racon's window step.

#include "host/io/windows.hpp"
#include "tests/poa/compare.hpp"
#include "tests/poa/random_windows.hpp"

namespace gbio::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class PoaConsensus : public BackendTest {
 protected:
  PoaResult solve(const PoaWindow& window, const PoaOptions& options = {}) {
    return poa_consensus(ctx(), {&window, 1}, options).at(0);
  }

  // Checks the first `limit` windows, or all if there are fewer.
  void expect_file(const std::string& name, std::size_t limit) {
    const auto input = find_data("poa/" + name + ".fq.gz");
    const auto answers = find_data("poa/" + name + ".expected.fa.gz");
    if (!input || !answers) return;
    std::vector<io::Window> windows = io::read_windows(*input);
    const bool in_part = limit < windows.size();
    if (in_part) windows.resize(limit);
    const std::vector<PoaResult> results = poa_consensus(ctx(), io::views(windows));
    io::SequenceReader expected{answers->string()};
    io::Record record;
    for (std::size_t i = 0; i < windows.size(); ++i) {
      ASSERT_TRUE(expected.next(record));
      ASSERT_EQ(windows[i].name(), record.name);
      ASSERT_EQ(results.at(i).consensus, record.bases) << name << ", window " << record.name;
    }
    EXPECT_EQ(expected.next(record), in_part);
    EXPECT_EQ(PoaCounts{}.add(results).cpu, on_gpu() ? 0 : std::ssize(windows));
  }
};
GBIO_TEST_ON_ALL_BACKENDS(PoaConsensus);

WindowLimits limits() { return is_emulated() ? WindowLimits{100, 8} : WindowLimits{}; }

TEST_P(PoaConsensus, MatchesRaconOnLambda) { expect_file("lambda", is_emulated() ? 1 : SIZE_MAX); }
TEST_P(PoaConsensus, MatchesRaconOnShortWindows) {
  expect_file("short-150x20", is_emulated() ? 2 : SIZE_MAX);
}

TEST_P(PoaConsensus, MatchesRaconOnTheOtherSets) {
  if (is_emulated()) GTEST_SKIP() << "too slow on the emulator";
  for (const char* name : {"hifi", "noisy-500x30", "accurate-500x30", "deep-500x200"}) {
    expect_file(name, SIZE_MAX);
  }
  // Each of these takes a CPU seconds.
  expect_file("long-10kx10", count_from_environment("GBIO_POA_LONG_WINDOWS", on_gpu() ? 16 : 2));
}

TEST_P(PoaConsensus, MatchesSpoaOnRandomWindows) {
  for (int seed = 0; seed < (is_emulated() ? 8 : 40); ++seed) {
    SCOPED_TRACE(seed);
    const PoaOptions options{random_scores(seed), seed % 3 == 0, seed % 7 == 6 ? seed / 7 + 1 : 0};
    expect_same_as_spoa(ctx(), random_windows(seed, is_emulated() ? 8 : 20, limits()).windows,
                        options);
  }
}

TEST_P(PoaConsensus, MatchesSpoaWithTheGreatestWeights) {
  const WindowSet set = random_windows(1, 20, {60, 12, false, kPoaMaxWeight});
  expect_same_as_spoa(ctx(), set.windows, {});
}

TEST_P(PoaConsensus, MatchesSpoaWhereFewBasesHaveAWeight) {
  for (int seed = 0; seed < (is_emulated() ? 4 : 60); ++seed) {
    SCOPED_TRACE(seed);
    WindowSet set = random_windows(seed, 12, {is_emulated() ? 60 : 200, 8});
    for (std::size_t count = 0; PoaWindow & window : set.windows) {
      for (PoaSequence& sequence : window) {
        std::string qualities(sequence.bases.size(), '!');
        for (char& quality : qualities) quality += ++count % (7 + 13 * seed) == 0 ? count % 3 : 0;
        sequence = {sequence.bases, set.keep(qualities), sequence.span};
      }
    }
    expect_same_as_spoa(ctx(), set.windows,
                        {.mode = seed % 2 == 0 ? PoaMode::global : PoaMode::local});
  }
}

// Branch completion takes a round for each of these bases, so quadratic time would be many minutes.
TEST_P(PoaConsensus, CrossesALongStretchOfWeight0) {
  const WindowSet set = noisy_group(1, is_emulated() ? 2000 : 400000, 1, 0);
  const PoaSequence backbone{.bases = set.windows[0][0].bases, .weight = 0};
  const PoaSequence layer{.bases = backbone.bases.substr(0, 50), .span = {0, 50}};
  EXPECT_TRUE(solve({backbone, layer, layer}).consensus == backbone.bases);
  // With no weight at all, spoa's consensus is the last base.
  EXPECT_EQ(solve({backbone}, {.plain = true}).consensus, std::string(1, backbone.bases.back()));
}

TEST_P(PoaConsensus, TakesEveryByteForADifferentBase) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  std::string draft = bytes;
  draft['A'] = 'a';
  draft[0x80] = '\0';
  const PoaResult result = solve({{draft}, {bytes}, {bytes}});
  EXPECT_EQ(result.consensus, bytes);
  EXPECT_THAT(result.coverage, Each(3));
}

TEST_P(PoaConsensus, KeepsTheBackboneOfAWindowWithOneLayer) {
  const PoaResult result = solve({{.bases = "ACGT", .weight = 0}, {""}, {"TTTTT"}}, {.trim = true});
  EXPECT_EQ(result.consensus, "ACGT");
  EXPECT_THAT(result.coverage, ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(result.sequences_used, 1);
  EXPECT_EQ(result.cells, 0);
}

TEST_P(PoaConsensus, CountsOnlyLayersWithBasesAgainstTheDepthLimit) {
  const PoaWindow window = {{"AAGAA"}, {""}, {"AACAA"}, {"AACAA"}, {"AAGAA"}, {"AAGAA"}};
  EXPECT_EQ(solve(window).consensus, "AAGAA");
  const PoaResult limited = solve(window, {.max_depth = 2});
  EXPECT_EQ(limited.consensus, "AACAA");
  EXPECT_EQ(limited.sequences_used, 3);
  EXPECT_EQ(limited.cells, 5 * 5 + 6 * 5);
}

// A batch that fills the GPU travels with a base and its quality in one byte, where they fit.
TEST_P(PoaConsensus, TakesALargeBatchInWhichFewWindowsHaveOtherLettersOrHighQualities) {
  const int count = is_emulated() ? 120 : 6000;
  WindowSet set = tied_windows(1, count, {48, 3});
  for (int index = 0; index < count; ++index) {
    for (PoaSequence& layer : set.windows[index]) {
      std::string qualities(layer.bases.size(), ' ');
      for (std::size_t at = 0; at < qualities.size(); ++at) {
        qualities[at] = static_cast<char>('!' + (7 * at + 31 * set.texts.size()) % 64);
      }
      const std::string_view kept = set.keep(std::move(qualities));
      if (set.texts.size() % 5 != 0) layer.qualities = kept;
    }
  }
  set.windows[1] = {{"AAGAA", "+++++"}, {"AACAA", "aaaaa"}, {"AAGAA", "+++++"}};
  set.windows[2] = {{"AANAA", "+++++"}, {"AANAA"}, {"AAGAA"}};
  expect_same_as_spoa(ctx(), set.windows, {.graph = true});
}

TEST_P(PoaConsensus, TakesNoWindows) { EXPECT_TRUE(poa_consensus(ctx(), {}).empty()); }

TEST_P(PoaConsensus, NamesTheOptionThatIsWrong) {
  const auto refusal = [&](const PoaOptions& options) {
    return message_of([&] { solve({{"ACGT"}}, options); });
  };
  EXPECT_THAT(refusal({{200, -5, -4}}), HasSubstr("gbio::poa_consensus: scores.match is 200"));
  EXPECT_THAT(refusal({{3, -129, -4}}), HasSubstr("scores.mismatch is -129"));
  EXPECT_THAT(refusal({{3, -5, 1}}), HasSubstr("scores.gap is 1"));
  EXPECT_THAT(refusal({{3, -5, -4, 2}}), HasSubstr("scores.extend is 2"));
  EXPECT_THAT(refusal({{3, -5, -4, -2, 24}}), HasSubstr("scores.gap2 is 24"));
  EXPECT_THAT(refusal({{3, -5, -4, -2, -24, 1}}), HasSubstr("scores.extend2 is 1"));
  EXPECT_THAT(refusal({.max_depth = -1}), HasSubstr("max_depth is -1"));
  EXPECT_THAT(refusal({.mode = static_cast<PoaMode>(3)}), HasSubstr("mode is 3"));
  EXPECT_THAT(refusal({.min_coverage = -1}), HasSubstr("min_coverage is -1"));
}

TEST_P(PoaConsensus, NamesTheSequenceThatIsWrong) {
  const auto refusal = [&](const PoaWindow& window) {
    const std::vector<PoaWindow> windows = {{{"ACGT"}}, window};
    return message_of([&] { poa_consensus(ctx(), windows); });
  };
  const auto layer_refusal = [&](const PoaSequence& layer) {
    std::string message = refusal({{"ACGT"}, {"ACGT"}, layer});
    EXPECT_THAT(message, HasSubstr("window 1, sequence 2 "));
    return message;
  };
  const std::vector<std::uint32_t> weights = {1, kPoaMaxWeight + 1};
  EXPECT_THAT(refusal({}), HasSubstr("window 1 has no backbone"));
  EXPECT_THAT(refusal({{""}, {"AC"}}), HasSubstr("window 1 has no backbone"));
  EXPECT_THAT(layer_refusal({"AC", "I"}), HasSubstr("2 bases but 1 qualities"));
  EXPECT_THAT(layer_refusal({"AC", "I "}), HasSubstr("quality byte 32 at position 1"));
  EXPECT_THAT(layer_refusal({"AC", "\xC8I"}), HasSubstr("quality byte 200 at position 0"));
  EXPECT_THAT(layer_refusal({"A", {}, {}, weights}), HasSubstr("1 bases but 2 weights"));
  EXPECT_THAT(layer_refusal({"AC", {}, {}, weights}), HasSubstr("2147483648 at position 1"));
  EXPECT_THAT(layer_refusal({"AC", {}, {}, {}, weights[1]}), HasSubstr("weight 2147483648"));
  EXPECT_THAT(layer_refusal({"AC", {}, {2, 2}}), HasSubstr("span 2-2"));
  EXPECT_THAT(layer_refusal({"AC", {}, {-1, 2}}), HasSubstr("span -1-2"));
  EXPECT_THAT(layer_refusal({"AC", {}, {3, 5}}), HasSubstr("span 3-5"));
  EXPECT_THAT(layer_refusal({std::string(kPoaMaxLength + 1, 'A')}), HasSubstr("limit is 4194304"));
}

class PoaAgreement : public BackendTest {};
GBIO_TEST_ON_GPU(PoaAgreement);

TEST_P(PoaAgreement, OnRandomWindows) {
  const int total = count_from_environment("GBIO_POA_RANDOM_WINDOWS", is_emulated() ? 64 : 5000);
  const int at_once = std::clamp(total / 50, 8, 2000);
  PoaCounts routes;
  for (int seed = 1000; (seed - 1000) * at_once < total && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    expect_same_as_cpu(ctx(), random_windows(seed, at_once, limits()).windows,
                       {random_scores(seed), seed % 3 == 0}, routes);
  }
  expect_mostly_on_gpu(routes);
}

}  // namespace
}  // namespace gbio::test
